"""The batch engine of Pile-On: its options, and the kernels put in order."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
from gymnasium.spaces import MultiDiscrete

from ..core import checks
from ..core.arrays import Array, Ints, Masks
from ..core.cards import RANKS
from ..core.engine import Engine, Outputs
from ..core.states import raw
from . import compact as compact_form
from . import rules, stepping, validity
from .deals import check_piles, check_size, numbered_games, piles_of
from .pool import make_pool
from .render import text, view
from .rules import PILE
from .states import PileOnStates


class PileOnEngine(Engine):
    info_types: ClassVar = {"is_success": np.bool_, "illegal": np.bool_, "deal": np.int64}
    reset_options: ClassVar = {"deal": 0, "piles": 2}
    shared_methods = ("set_deals",)
    states_type = PileOnStates

    def __init__(
        self,
        num_games: int = 1,
        *,
        spaces: int = 2,
        ranks: int = RANKS,
        mask: str = "legal",
        reward: str = "progress",
        solvable_only: bool = False,
        illegal: str = "ignore",
        layout: str = "fans",
        compact: bool = False,
        deals: Sequence[int] | Ints | None = None,
        hold_out: bool = False,
        allow_test_deals: bool = False,
        max_episode_steps: int | None = 200,
        threads: int = 1,
    ) -> None:
        self.ranks, self.spaces = check_size(ranks, spaces)
        self.places = self.ranks + self.spaces
        self.useful = checks.one_of("mask", mask, ("legal", "useful")) == "useful"
        self.progress_reward = checks.one_of("reward", reward, ("progress", "sparse")) == "progress"
        self.solvable_only = checks.flag("solvable_only", solvable_only)
        self.layout = checks.one_of("layout", layout, ("fans", "columns"))
        self.compact = checks.flag("compact", compact)
        self.sizes = {"ranks": self.ranks, "spaces": self.spaces}
        kinds = np.full(self.places * PILE, self.ranks + 1)
        cards = MultiDiscrete(kinds, np.int8 if self.compact else np.int64)
        cards.nvec = kinds  # SB3 adds these up in their own type, and int8 would overflow
        super().__init__(
            num_games,
            rules.STATE,
            cards,
            self.places**2 * (1 if self.compact else PILE),
            raise_on_illegal=checks.one_of("illegal", illegal, ("ignore", "raise")) == "raise",
            max_steps=max_episode_steps,
            threads=threads,
        )
        self.games["ranks"], self.games["places"] = self.ranks, self.places
        self.hold_out = checks.flag("hold_out", hold_out)
        self.allow_test_deals = checks.flag("allow_test_deals", allow_test_deals)
        self.set_deals(deals)

    def set_deals(self, deals: Any, weights: Any = None) -> None:
        self.pool = make_pool(
            deals,
            weights,
            self.ranks,
            self.spaces,
            solvable_only=self.solvable_only,
            hold_out=self.hold_out,
            allow_test_deals=self.allow_test_deals,
        )

    def explain_illegal(self, row: int, action: int) -> str:
        return text.explain_illegal(piles_of(self.games[row]), *self.decode(action))

    def decode(self, action: int) -> tuple[int, int, int]:
        """Source, target and count. A compact action names no count, so it gets 1."""
        return rules.decode(self.places, action * PILE if self.compact else action)

    def render(self, row: int, mode: str) -> str | Array:
        return view.render(self.games[row], mode, self.layout)

    def play(self, games: Array, actions: Ints) -> None:
        """Play one action in each game that has not ended."""
        (compact_form if self.compact else stepping).advance(games, actions, self.progress_reward)

    def write(self, games: Array, observations: Array, masks: Masks) -> None:
        write = compact_form.observe if self.compact else stepping.observe
        write(games, self.useful, observations, masks)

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
                given = numbered_games(values, self.ranks, self.spaces)
            else:
                given = self._positions(values)
            for game in given[given["won"] | given["lost"]][:1]:
                name = f"deal {game['deal']}" if game["deal"] else "the given position"
                raise ValueError(f"{name} is already {'won' if game['won'] else 'lost'}")
            given["key"] = games["key"][rows]
            raw(games)[rows] = raw(given)
        self._deal_ended(games)

    def _positions(self, each_piles: Any) -> Array:
        shape = (len(each_piles), self.places, PILE)
        if getattr(each_piles, "shape", ()) != shape or each_piles.dtype.kind not in "iu":
            listed = list(each_piles)  # one value for all games is checked once
            distinct = {id(piles): piles for piles in listed}
            padded = {key: self._padded(piles) for key, piles in distinct.items()}
            each_piles = np.array([padded[id(piles)] for piles in listed], np.int64)
        return validity.games_from(each_piles.reshape(-1, self.places * PILE), **self.sizes)

    def _padded(self, piles: Any) -> Ints:
        checked = check_piles(piles)
        if len(checked) != self.places:
            raise ValueError(
                f"this env has {self.places} places, spaces included, "
                f"but the piles have {len(checked)}"
            )
        return np.array([pile + [0] * (PILE - len(pile)) for pile in checked])

    def _deal_ended(self, games: Array) -> None:
        if self.pool is not None:
            self.pool.deal_ended(games)
        else:
            stepping.deal_ended(games)

    def _first_illegal(self, actions: Ints) -> int:
        # A compact action is legal exactly if it is so to move one card.
        return stepping.first_illegal(self.games, actions * PILE if self.compact else actions)

    def _advance(self, games: Array, actions: Ints) -> None:
        self.play(games, actions)
        self._deal_ended(games)

    def _report(self, games: Array, outputs: Outputs) -> None:
        self.write(games, outputs.observations, outputs.masks)
        ends, infos = (outputs.terminated, outputs.truncated), outputs.infos
        notes = infos["is_success"], infos["illegal"], infos["deal"]
        stepping.report(games, self.max_steps, outputs.rewards, *ends, *notes)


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
