"""The batch engine of Pile-On: its options, and the kernels put in order."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
from gymnasium.spaces import MultiDiscrete

from ..core import checks
from ..core.arrays import Array, Ints
from ..core.cards import RANK_LETTERS, RANKS
from ..core.engine import Engine, Outputs
from . import deals, rules, solvability, stepping, streaming
from .render import text, view
from .rules import PILE


class PileOnEngine(Engine):
    info_types: ClassVar = {"is_success": np.bool_, "illegal": np.bool_}
    reset_options: ClassVar = {"deal": 0, "piles": 2}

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
        max_episode_steps: int | None = 200,
        threads: int = 1,
    ) -> None:
        self.ranks, self.spaces = deals.check_size(ranks, spaces)
        self.places = self.ranks + self.spaces
        self.useful = checks.one_of("mask", mask, ("legal", "useful")) == "useful"
        self.progress_reward = checks.one_of("reward", reward, ("progress", "sparse")) == "progress"
        self.solvable_only = checks.flag("solvable_only", solvable_only)
        self.layout = checks.one_of("layout", layout, ("fans", "columns"))
        super().__init__(
            num_games,
            rules.STATE,
            MultiDiscrete(np.full(self.places * PILE, self.ranks + 1)),
            self.places * self.places * PILE,
            raise_on_illegal=checks.one_of("illegal", illegal, ("ignore", "raise")) == "raise",
            max_steps=max_episode_steps,
            threads=threads,
        )
        self.games["ranks"], self.games["places"] = self.ranks, self.places
        output_bytes = self.num_games * (self.num_actions + 8 * self._observation_size)
        self._large = output_bytes >= streaming.LARGE

    def explain_illegal(self, row: int, action: int) -> str:
        return text.explain_illegal(deals.piles_of(self.games[row]), *self.decode(action))

    def decode(self, action: int) -> tuple[int, int, int]:
        return rules.decode(self.places, action)

    def render(self, row: int, mode: str) -> str | Array:
        return view.render(self.games[row], mode, self.layout)

    def _deal(self, games: Array, options: Mapping[str, Sequence[Any]]) -> None:
        keys = games["key"].copy()
        numbered = {row: n for row, n in enumerate(options.get("deal", ())) if n is not None}
        given = {row: p for row, p in enumerate(options.get("piles", ())) if p is not None}
        if numbered.keys() & given.keys():
            raise ValueError("give the reset option 'deal' or 'piles', not both")
        games["ended"] = True
        if numbered:
            games[list(numbered)] = deals.numbered_games(numbered.values(), self.ranks, self.spaces)
        for row, piles in given.items():
            games[row] = self._position(piles)[0]
        games["key"] = keys
        for row in np.flatnonzero(~games["ended"] & (games["won"] | games["lost"])).tolist():
            name = f"deal {numbered[row]}" if row in numbered else "the given position"
            raise ValueError(f"{name} is already {'won' if games['won'][row] else 'lost'}")
        self._deal_ended(games)

    def _position(self, piles: Any) -> Array:
        games = deals.game_from_piles(piles)
        highest = int((games["cards"] & rules.RANK_BITS).max())
        if highest > self.ranks:
            raise ValueError(
                f"the piles hold rank {RANK_LETTERS[highest]}, but this env has {self.ranks} ranks"
            )
        if (games["ranks"][0], games["places"][0]) != (self.ranks, self.places):
            raise ValueError(
                f"this env has {self.ranks} ranks in {self.places} places, spaces included, but "
                f"the piles have {games['ranks'][0]} ranks in {games['places'][0]} places"
            )
        return games

    def _deal_ended(self, games: Array) -> None:
        (solvability.deal_ended_solvable if self.solvable_only else stepping.deal_ended)(games)

    def _first_illegal(self, actions: Ints) -> int:
        return stepping.first_illegal(self.games, actions)

    def _advance(self, games: Array, actions: Ints) -> None:
        stepping.advance(games, actions, self.progress_reward)
        self._deal_ended(games)

    def _report(self, games: Array, outputs: Outputs) -> None:
        streams = self._large and streaming.can_write(outputs.observations)
        write = streaming.write if streams else stepping.observe
        write(games, self.useful, outputs.observations, outputs.masks)
        ends = outputs.terminated, outputs.truncated
        won, illegal = outputs.infos["is_success"], outputs.infos["illegal"]
        stepping.report(games, self.max_steps, outputs.rewards, *ends, won, illegal)
