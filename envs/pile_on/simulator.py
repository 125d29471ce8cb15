"""Pile-On on games as values."""

from typing import Any, Unpack

import numpy as np

from ..core import checks
from ..core.arrays import Array
from ..core.options import by_name
from ..core.simulator import Simulator
from ..core.states import States
from ..kernels.prng import keys_from_seed
from . import holdout, validity
from .engine import PileOnEngine, WithPool
from .options import BatchKeywords, PileOnOptions


class PileOnSimulator(WithPool, Simulator):
    """The simulator of Pile-On. It takes the fields of `PileOnOptions`."""

    engine: PileOnEngine

    def __init__(self, **options: Unpack[BatchKeywords]) -> None:
        super().__init__(PileOnEngine(**by_name(PileOnOptions, (), options)))

    def determinize(self, observations: Any, seed: int | None = None) -> States:
        """Games that begin at these positions, won and lost ones too.

        An observation shows no history, so steps and the reward for progress count from here. The
        seed decides only the deals that follow, if the games are put into an env.
        """
        games = validity.games_from(np.atleast_2d(observations), self.engine.table)
        games["key"] = keys_from_seed(checks.seed(seed), len(games))
        return self._states(games)

    def won(self, states: States) -> Array:
        """Whether each game is won."""
        return np.array(self._games(states)["won"])

    def lost(self, states: States) -> Array:
        """Whether each game has ended in a loss. One that ran out of steps has not."""
        return np.array(self._games(states)["lost"])

    def is_test_deal(self, states: States) -> Array:
        """Whether each position is one of the table's test deals, which training must not meet.

        The order of the piles and the names of the ranks do not matter.
        """
        return holdout.is_test_deal(self._games(states))
