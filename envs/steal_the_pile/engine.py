"""The engines of Steal the Pile: one for all seats, and on it one for a learner's seat alone."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, Protocol

import numpy as np

from ..core import checks
from ..core.arrays import Array, Ints, Masks
from ..core.engine import BLOCK, Engine, Outputs
from ..kernels.threads import for_blocks
from . import rules, stepping
from .options import Table
from .render import text, view

MAX_OPPONENTS = 62


class Opponent(Protocol):
    """What the engine needs from the holder of a seat. Every `pilegym.agents.Agent` is one."""

    thread_safe: bool

    def choose(self, observations: Array, masks: Masks, keys: Ints) -> Ints:
        """An action for each row. Any randomness in it should come from that row's key."""

    def reset(self, seed: int | None = None) -> None: ...


class AllSeatsEngine(Engine):
    """A batch of games in which a step is one move, by whichever seat is on turn."""

    info_types: ClassVar[dict[str, type[np.generic]]] = {
        "seat": np.int64,
        "cards": np.int64,
        "win_share": np.float64,
        "is_success": np.bool_,
        "illegal": np.bool_,
    }
    reset_options: ClassVar[dict[str, int]] = {"deck": 1}
    opponents: Sequence[Opponent] = ()

    def __init__(
        self,
        num_games: int = 1,
        *,
        players: int = 2,
        decks: int | None = None,
        reward: str = "win",
        illegal: str = "forfeit",
        threads: int = 1,
    ) -> None:
        self.table = Table.checked(players, decks)
        self.reward_cards = checks.one_of("reward", reward, ("win", "cards")) == "cards"
        super().__init__(
            num_games,
            rules.STATE,
            self.table.observation_space(),
            self.table.num_actions,
            raise_on_illegal=checks.one_of("illegal", illegal, ("forfeit", "raise")) == "raise",
            threads=threads,
        )
        self.games["players"], self.games["decks"] = self.table.players, self.table.decks

    def start(self, seed: int | None, deck: Array | None) -> None:
        """`reset` in place and without outputs, for one game whose seats observe for themselves."""
        self.games["key"] = self._keys(seed)
        self._deal(self.games, {"deck": [deck]})
        self.started = True

    def explain_illegal(self, row: int, action: int) -> str:
        return text.explain_illegal(self.games[row], action)

    def render(self, row: int, mode: str) -> str | Array:
        return view.render(self.games[row], mode, None)

    def _deal(self, games: Array, options: Mapping[str, Sequence[Any]]) -> None:
        stepping.draw(games, len(self.opponents))
        for row, deck in enumerate(options.get("deck", ())):
            if deck is not None:
                checked = self.table.check_deck(deck)
                games["deck"][row, : len(checked)] = checked
        stepping.begin(games)

    def _first_illegal(self, actions: Ints) -> int:
        return stepping.first_illegal(self.games, actions)

    def _advance(self, games: Array, actions: Ints) -> None:
        stepping.advance(games, actions, len(self.opponents))

    def _report(self, games: Array, outputs: Outputs) -> None:
        stepping.report(games, self.reward_cards, *outputs[:-1], *outputs.infos.values())


class StealThePileEngine(AllSeatsEngine):
    """A learner holds one seat of each game, and a step plays on until it is on turn again."""

    reset_options: ClassVar = {"deck": 1, "seat": 0}

    def __init__(
        self, num_games: int = 1, *, opponents: Sequence[Opponent], **options: Any
    ) -> None:
        super().__init__(num_games, **options)
        self.opponents = list(opponents)
        checks.whole_number("the number of opponents", len(self.opponents), 1, MAX_OPPONENTS)
        # An opponent that is listed twice is drawn twice as often, but asked in one batch.
        self._distinct_opponents = [
            (opponent, sum(1 << i for i, each in enumerate(self.opponents) if each is opponent))
            for opponent in {id(each): each for each in self.opponents}.values()
        ]

    def reset(
        self,
        seed: int | Sequence[int | None] | None = None,
        options: Mapping[str, Any] | None = None,
        only: Array | None = None,
    ) -> Outputs:
        if isinstance(seed, int | np.integer) and seed >= 0:
            for index, opponent in enumerate(self.opponents):  # for those with chance of their own
                opponent.reset(seed=int(seed) + index)
        return super().reset(seed, options, only)

    def render(self, row: int, mode: str) -> str | Array:
        return view.render(self.games[row], mode, int(self.games["seat"][row]))

    def _for_blocks(self, work: Callable[[slice], None]) -> None:
        threaded = self.threads > 1 and all(each.thread_safe for each in self.opponents)
        for_blocks(work, self.num_games, BLOCK, self.threads if threaded else 1)

    def _deal(self, games: Array, options: Mapping[str, Sequence[Any]]) -> None:
        super()._deal(games, options)
        for row, seat in enumerate(options.get("seat", ())):
            if seat is not None:
                games["seat"][row] = checks.whole_number("seat", seat, 0, self.table.players - 1)
        for start in range(0, len(games), BLOCK):
            self._play_opponents(games[start : start + BLOCK])

    def _advance(self, games: Array, actions: Ints) -> None:
        super()._advance(games, actions)
        self._play_opponents(games)

    def _play_opponents(self, games: Array) -> None:
        """Play on until the learner is on turn in every game that is not over."""
        rows, keys = np.empty(len(games), np.int64), np.empty(len(games), np.int64)
        observations = np.empty((len(games), self._observation_size), np.float32)
        masks = np.empty((len(games), self.num_actions), np.int8)
        waiting = True
        while waiting:
            waiting = False
            for opponent, entries in self._distinct_opponents:
                count = stepping.ask(games, entries, rows, observations, masks, keys)
                if count:
                    chosen = opponent.choose(observations[:count], masks[:count], keys[:count])
                    actions = checks.action_array(chosen, count)
                    self._check_opponent(games, rows[:count], actions)
                    waiting |= stepping.answer(games, rows, actions)

    def _check_opponent(self, games: Array, rows: Ints, actions: Ints) -> None:
        worst = actions[actions.view(np.uint64).argmax()]  # negative actions turn into huge ones
        checks.whole_number("an opponent's action", worst, 0, self.num_actions - 1)
        if self.raise_on_illegal and (index := stepping.first_illegal(games[rows], actions)) >= 0:
            reason = text.explain_illegal(games[rows[index]], int(actions[index]))
            raise ValueError(f"an opponent's action {actions[index]} is illegal: {reason}")
