"""The batch engine of Pile-On, which puts its kernels in order."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
from gymnasium.spaces import MultiDiscrete

from ..core.arrays import Array, Ints, Masks, raw
from ..core.engine import BLOCK, Engine, Outputs
from ..kernels.threads import for_blocks
from . import compact, rules, stepping, validity
from .deals import numbered_games, observation_of, piles_of
from .options import PileOnOptions
from .pool import make_pool
from .render import render, text
from .states import PileOnStates

_SOLVED_TOGETHER = 32  # deals at once: few, so that threads end together and Ctrl-C is heard


class PileOnEngine(Engine):
    states_type = PileOnStates
    info_types: ClassVar = {"is_success": np.bool_, "illegal": np.bool_, "deal": np.int64}
    reset_options: ClassVar = {"deal": 0, "piles": 2}
    shared_methods = ("set_deals",)

    def __init__(self, num_games: int = 1, *, restart: bool = True, **given: Any) -> None:
        self.options = options = PileOnOptions(**given)
        self.table = table = options.table
        self.ranks, self.spaces, self.capacity = table
        self.places, self.compact = table.places, bool(options.compact)
        self.useful, self.progress_reward = options.mask == "useful", options.reward == "progress"
        kinds = np.full(table.slots, self.ranks + 1)
        cards = MultiDiscrete(kinds, np.int8 if self.compact else np.int64)
        cards.nvec = kinds  # SB3 adds these up in their own type, and int8 would overflow
        super().__init__(
            num_games,
            cards,
            table.actions(self.compact),
            sizes=table.sizes,
            raise_on_illegal=options.illegal == "raise",
            max_steps=options.max_episode_steps,
            threads=options.threads,
            restart=restart,
        )
        self.games = table.new_games(self.num_games)
        self.set_deals(options.deals)

    def set_deals(self, deals: Any, weights: Any = None) -> None:
        self.pool = make_pool(deals, weights, self.options)

    def explain_illegal(self, row: int, action: int) -> str:
        move = rules.decode(self.places, self._in_plain_format(action), self.capacity)
        return text.explain_illegal(piles_of(self.games[row]), *move)

    def render(self, row: int, mode: str) -> str | Array:
        return render(self.games[row], mode, self.options.layout)

    def _deal(self, games: Array, options: Mapping[str, Sequence[Any]]) -> None:
        games["ended"] = True
        for option, values in options.items():
            rows = np.arange(len(games))
            if not isinstance(values, range | np.ndarray) or getattr(values, "dtype", 0) == "O":
                rows = np.flatnonzero([each is not None for each in values])
                values = [each for each in values if each is not None]
            if not games["ended"][rows].all():
                raise ValueError("give the reset option 'deal' or 'piles', not both")
            if option == "deal":
                given = numbered_games(values, *self.table)
            else:
                given = self._positions(values)
            for game in given[given["won"] | given["lost"]][:1]:
                name = f"deal {game['deal']}" if game["deal"] else "the given position"
                raise ValueError(f"{name} is already {'won' if game['won'] else 'lost'}")
            given["key"] = games["key"][rows]
            raw(games)[rows] = raw(given)
        if self.threads == 1 and self.table.classic:
            self._deal_ended(games)
            return
        block = _SOLVED_TOGETHER if self.options.solvable_only else BLOCK
        for_blocks(lambda rows: self._deal_ended(games[rows]), len(games), block, self.threads)

    def _positions(self, each_piles: Any) -> Array:
        shape = (len(each_piles), self.places, self.capacity)
        if getattr(each_piles, "shape", ()) != shape or each_piles.dtype.kind not in "iu":
            listed = list(each_piles)  # one value for all games is checked once
            distinct = {id(piles): piles for piles in listed}
            padded = {key: self._padded(piles) for key, piles in distinct.items()}
            each_piles = np.array([padded[id(piles)] for piles in listed], np.int64)
        return validity.games_from(each_piles.reshape(-1, self.table.slots), self.table)

    def _padded(self, piles: Any) -> Ints:
        padded = observation_of(piles)
        if (places := len(piles)) != self.places:
            raise ValueError(
                f"this env has {self.places} places, spaces included, but the piles have {places}"
            )
        if (capacity := len(padded) // self.places) != self.capacity:
            raise ValueError(f"this env has {self.capacity} cards a rank, but the piles {capacity}")
        return padded

    def _deal_ended(self, games: Array) -> None:
        if self.pool is not None:
            self.pool.deal_ended(games)
        else:
            stepping.deal_ended(games)

    def _first_illegal(self, actions: Ints) -> int:
        return stepping.first_illegal(self.games, self._in_plain_format(actions))

    def _in_plain_format(self, actions: Any) -> Any:
        # A compact action is legal exactly if it is so to move one card.
        return actions * self.capacity if self.compact else actions

    def _advance(self, games: Array, actions: Ints) -> None:
        stepping.advance(games, actions, self.compact, self.progress_reward)
        if self.restart:
            self._deal_ended(games)

    def _observe(self, games: Array, observations: Array, masks: Masks) -> None:
        (compact if self.compact else stepping).observe(games, self.useful, observations, masks)

    def _score(self, games: Array, outputs: Outputs) -> None:
        flags, infos = (outputs.terminated, outputs.truncated), outputs.infos.values()
        stepping.score(games, self.max_steps, outputs.rewards, *flags, *infos)


class WithPool:
    """For the envs and the simulator."""

    engine: PileOnEngine

    def set_deals(self, deals: Sequence[int] | None, weights: Any = None) -> None:
        """Change the pool that resets draw from. Games under way go on.

        Args:
            deals: A range or a list of deal numbers, or None for fresh shuffles.
            weights: How likely each is, in any scale. By default all are equally likely.
        """
        self.engine.set_deals(deals, weights)
