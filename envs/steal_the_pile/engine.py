"""The batch engine of Steal the Pile, in which the caller plays every seat."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
from gymnasium.spaces import Box

from ..core import checks
from ..core.arrays import Array, Ints
from ..core.cards import RANKS
from ..core.engine import Engine, Outputs
from . import hidden, history, rules, stepping
from .options import Room, Table
from .render import text, view
from .states import StealThePileStates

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
    opponents: Sequence[object] = ()  # that a subclass draws the other seats from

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


def __getattr__(name: str) -> Any:  # TEMP
    if name != "StealThePileEngine":
        raise AttributeError(name)
    return __import__("pilegym.envs.steal_the_pile.one_seat", fromlist=[name]).StealThePileEngine
