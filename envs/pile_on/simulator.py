"""Pile-On on games as values."""

import secrets
from typing import Any

import numpy as np

from ..core import checks
from ..core.arrays import Array, Ints, Masks
from ..core.options import names_its_options
from ..core.simulator import Simulator
from ..core.states import States
from ..kernels.prng import keys_from_seed
from . import validity
from .engine import PileOnEngine, WithPool


class PileOnSimulator(WithPool, Simulator):
    """The simulator of Pile-On's ids. Its rewards are one number a game.

    Args:
        **options: Those of the batch env.
    """

    engine: PileOnEngine

    @names_its_options(PileOnEngine, hidden=("num_games",))
    def __init__(self, **options: Any) -> None:
        super().__init__(PileOnEngine(**options))

    def determinize(self, observations: Any, seed: int | None = None) -> States:
        """Games that begin at these positions, won and lost ones too.

        An observation shows no history, so steps and the reward for progress count from here.

        Args:
            observations: One observation, or a row for each game.
            seed: Decides only the deals that follow, if the games are put into an env.
        """
        seed = secrets.randbits(64) if seed is None else checks.whole_number("seed", seed, 0)
        games = validity.games_from(np.atleast_2d(observations), **self.engine.sizes)
        games["key"] = keys_from_seed(seed, len(games))
        return self._states(games)

    def won(self, states: States) -> Array:
        """Whether each game is won.

        Args:
            states: The games.
        """
        return np.array(self._games(states)["won"])

    def lost(self, states: States) -> Array:
        """Whether each game has ended in a loss. One that ran out of steps has not.

        Args:
            states: The games.
        """
        return np.array(self._games(states)["lost"])

    def _observe(self, games: Array, observations: Array, masks: Masks) -> None:
        self.engine.write(games, observations, masks)

    def _play(self, games: Array, actions: Ints, rewards: Array) -> None:
        self.engine.play(games, actions)
        np.multiply(games["reward"], ~games["ended"], out=rewards)

    def _ended(self, games: Array) -> Array:
        ended: Array = games["won"] | games["lost"] | (games["steps"] >= self.engine.max_steps)
        return ended


SIMULATOR = PileOnSimulator
