"""The engines of Steal the Pile: one for all seats, and on it one for a learner's seat alone."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
from gymnasium.spaces import Box

from ..core import checks
from ..core.arrays import Array, Ints
from ..core.cards import RANKS
from ..core.engine import BLOCK, Engine, Outputs
from ..kernels.threads import for_blocks
from . import hidden, history, rules, stepping
from .opponents import Lineup, Opponent
from .options import Room, Table
from .render import text, view
from .states import StealThePileStates

__all__ = ["AllSeatsEngine", "Opponent", "StealThePileEngine"]

INNER_OPTIONS = ("num_games", "mixed", "restart")  # of the engines, which no env takes


class AllSeatsEngine(Engine):
    """A batch of games in which a step is one move, by whichever seat is on turn.

    Observations and masks are that seat's. Rewards, and infos but `seat`, have a column a seat.
    It takes the options of `steal_the_pile_v0.vector_env`, and these.

    Args:
        mixed: Numbers of players that the games have in turn, in place of `players`. All outputs
            are padded with zeros to the largest table.
        restart: Whether a step deals an ended game anew. If not, the game stays as it is and gives
            its last outputs again.
    """

    info_types: ClassVar[dict[str, type[np.generic]]] = {
        "seat": np.int64,
        "cards": np.int64,
        "win_share": np.float64,
        "illegal": np.bool_,
    }
    reset_options: ClassVar[dict[str, int]] = {"deck": 1}
    states_type: ClassVar = StealThePileStates
    _report_kernel: ClassVar[Callable[..., None]] = staticmethod(stepping.report_all)
    opponents: Sequence[Opponent] = ()

    def __init__(
        self,
        num_games: int = 1,
        *,
        players: int = 2,
        decks: int | None = None,
        ranks: int = RANKS,
        hand: int | None = None,
        history: bool = False,
        reward: str = "win",
        illegal: str = "forfeit",
        max_episode_steps: int | None = None,
        threads: int = 1,
        mixed: Sequence[int] = (),
        restart: bool = True,
    ) -> None:
        tables = [Table.checked(each, decks, ranks, hand) for each in mixed or [players]]
        self.table = max(tables, key=lambda table: table.players)
        self.room = Room.of(tables)
        self.sizes = self.table.sizes
        self.history = checks.flag("history", history)
        self.reward_cards = checks.one_of("reward", reward, ("win", "cards")) == "cards"
        self.restart = restart
        super().__init__(
            num_games,
            rules.STATE,
            Box(0.0, 1.0, (self.room.observation_sizes[self.history],), np.float32),
            self.room.num_actions,
            raise_on_illegal=checks.one_of("illegal", illegal, ("forfeit", "raise")) == "raise",
            max_steps=max_episode_steps,
            threads=threads,
        )
        self.state_space = Box(0.0, 1.0, (max(map(hidden.state_size, tables)),), np.float32)
        self.games["row"] = np.arange(self.num_games)
        for index, table in enumerate(tables):
            table.lay(self.games[index :: len(tables)])

    def adopt(self, released: Array) -> None:
        """Go on from games that the first release pickled, whose state had other fields."""
        for field in set(released.dtype.names or ()) - {"stepped"}:
            self.games[field] = released[field]
        self.games["steps"], self.started = released["stepped"], True

    def start(self, seed: int | None, deck: Array | None) -> None:
        """`reset` in place and without outputs, for one game whose seats observe for themselves."""
        self.games["key"] = self._keys(seed)
        self._deal(self.games, {"deck": [deck]})
        self.started = True

    def state(self) -> Array:
        """The whole table of each game, hidden cards included."""
        self.require_started()
        return hidden.full_states(self.games, self.state_space.shape[0])

    def explain_illegal(self, row: int, action: int) -> str:
        return text.explain_illegal(self.games[row], action)

    def render(self, row: int, mode: str) -> str | Array:
        return view.render(self.games[row], mode, None)

    def _deal(self, games: Array, options: Mapping[str, Sequence[Any]]) -> None:
        stepping.draw(games, len(self.opponents))
        for row, deck in enumerate(options.get("deck", ())):
            if deck is not None:
                checked = Table.of_game(games[row]).check_deck(deck)
                games["deck"][row, : len(checked)] = checked
        stepping.begin(games)

    def _take_over(self, games: Array) -> None:
        if self.history:
            hidden.require_past(games)
        stepping.take_over(games, len(self.opponents))

    def _first_illegal(self, actions: Ints) -> int:
        return stepping.first_illegal(self.games, actions)

    def _advance(self, games: Array, actions: Ints) -> None:
        stepping.advance(games, actions, len(self.opponents), self.restart)

    def _new_outputs(self) -> Outputs:
        outputs, by_seat = super()._new_outputs(), (self.num_games, self.room.players)
        for key in ("cards", "win_share", "illegal"):
            outputs.infos[key] = np.empty(by_seat, self.info_types[key])
        return outputs._replace(rewards=np.empty(by_seat))

    def _report(self, games: Array, outputs: Outputs) -> None:
        arrays = *outputs[:-1], *outputs.infos.values()
        self._report_kernel(games, self.reward_cards, self.max_steps, *arrays)
        if self.history:
            rows = np.arange(len(games))
            history.append(games, rows, outputs.infos["seat"], outputs.observations)


class StealThePileEngine(AllSeatsEngine):
    """A learner holds one seat of each game, and a step plays on until it is on turn again.

    Args:
        num_games: The size of the batch.
        opponents: Each other seat is drawn from these when a game is dealt.
        options: Those of `AllSeatsEngine`.
    """

    info_types: ClassVar = {
        "seat": np.int64,
        "cards": np.int64,
        "win_share": np.float64,
        "is_success": np.bool_,
        "illegal": np.bool_,
        "opponent_illegal": np.bool_,
    }
    reset_options: ClassVar = {"deck": 1, "seat": 0}
    _new_outputs = Engine._new_outputs  # one column, the learner's
    _report_kernel = staticmethod(stepping.report_learner)

    def __init__(
        self, num_games: int = 1, *, opponents: Sequence[Opponent], **options: Any
    ) -> None:
        super().__init__(num_games, **options)
        self.opponents = list(opponents)
        self.lineup = Lineup(
            self.opponents, self.num_games, self.room, self.history, self.raise_on_illegal
        )
        self._failure: str | None = None  # what cut the opponents' moves short

    def __setstate__(self, stored: dict[str, Any]) -> None:
        if "lineup" in stored:
            self.__dict__ = stored.copy()
            return
        table = stored["table"]  # pickled by the first release
        StealThePileEngine.__init__(
            self,
            stored["num_games"],
            opponents=stored["opponents"],
            players=table.players,
            decks=table.decks,
            reward="cards" if stored["reward_cards"] else "win",
            illegal="raise" if stored["raise_on_illegal"] else "forfeit",
            threads=stored["threads"],
        )
        if stored["started"]:
            self.adopt(stored["games"])
            self._seat_opponents(self.games)

    def reset(
        self,
        seed: int | Sequence[int | None] | None = None,
        options: Mapping[str, Any] | None = None,
        only: Array | None = None,
    ) -> Outputs:
        if isinstance(seed, int | np.integer) and seed >= 0:
            self.lineup.reseed(int(seed))
        return super().reset(seed, options, only)

    def require_started(self) -> None:
        if self._failure:
            raise RuntimeError(
                f"the opponents' moves were cut short by {self._failure}, so the games stand in "
                "mid-step: call reset()"
            )
        super().require_started()

    def render(self, row: int, mode: str) -> str | Array:
        return view.render(self.games[row], mode, int(self.games["seat"][row]))

    def _for_blocks(self, work: Callable[[slice], None]) -> None:
        for_blocks(work, self.num_games, BLOCK, self.threads if self.lineup.thread_safe else 1)

    def _deal(self, games: Array, options: Mapping[str, Sequence[Any]]) -> None:
        super()._deal(games, options)
        for row, seat in enumerate(options.get("seat", ())):
            if seat is not None:
                last = int(games["players"][row]) - 1
                games["seat"][row] = checks.whole_number("seat", seat, 0, last)
        self._seat_opponents(games)

    def _take_over(self, games: Array) -> None:
        super()._take_over(games)
        self._seat_opponents(games)

    def _seat_opponents(self, games: Array) -> None:
        """Start the opponents in all these games, and let them play up to the learner's turn."""
        for start in range(0, len(games), BLOCK):
            block = games[start : start + BLOCK]
            self._play_opponents(block, np.arange(len(block)))
        if len(games) == self.num_games:
            self._failure = None

    def _advance(self, games: Array, actions: Ints) -> None:
        restarts = self.restart and self.lineup.remembers
        new = np.flatnonzero(games["ended"]) if restarts else None
        self._play_opponents(games, new, actions)

    def _play_opponents(self, games: Array, new: Ints | None, actions: Ints | None = None) -> None:
        """Play the learner's `actions`, start the memories of the `new` rows, and play on."""
        try:
            if actions is not None:
                super()._advance(games, actions)
            if new is not None:
                self.lineup.start(games, new)
            self.lineup.play(games)
        except BaseException as error:  # Ctrl-C too
            self._failure = type(error).__name__
            raise
