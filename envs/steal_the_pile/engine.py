"""The batch engine of Steal the Pile, in which the caller plays every seat."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
from gymnasium.spaces import Box

from ..core.arrays import Array, Ints, Masks
from ..core.cards import SUITS
from ..core.engine import Engine, Outputs
from ..core.states import Sizes
from . import hidden, history, stepping
from .options import StealThePileOptions, Table
from .render import render, text
from .states import StealThePileStates


class AllSeatsEngine(Engine):
    """A batch of games in which a step is one move, by whichever seat is on turn.

    Observations and masks are that seat's. Rewards, and infos but `seat`, have a column a seat.
    `mixed` lists numbers of players that the games have in turn, in place of the option `players`.
    All outputs are then padded with zeros to the largest table.
    """

    states_type = StealThePileStates
    info_types: ClassVar[dict[str, type[np.generic]]] = {
        "seat": np.int64,
        "cards": np.int64,
        "win_share": np.float64,
        "illegal": np.bool_,
    }
    reset_options: ClassVar[dict[str, int]] = {"deck": 1}
    _report_kernel: ClassVar[Callable[..., None]] = staticmethod(stepping.report_all)
    opponents: Sequence[object] = ()  # that a subclass draws the other seats from

    def __init__(
        self, num_games: int = 1, *, mixed: Sequence[int] = (), restart: bool = True, **given: Any
    ) -> None:
        self.options = options = StealThePileOptions(**given)
        self.tables = [Table.of(given | {"players": each}) for each in mixed or [options.players]]
        self.table = max(self.tables, key=lambda table: table.players)
        # Of an observation without the history, and with it. A smaller table's may be the wider.
        self.widths = [max(t.observation_size(each) for t in self.tables) for each in (False, True)]
        self.history, self.reward_cards = bool(options.history), options.reward == "cards"
        super().__init__(
            num_games,
            Box(0.0, 1.0, (self.widths[self.history],), np.float32),
            self.table.num_actions,
            sizes=self.table.sizes,
            raise_on_illegal=options.illegal == "raise",
            max_steps=options.max_episode_steps,
            threads=options.threads,
            restart=restart,
        )
        self.state_space = Box(0.0, 1.0, (max(map(hidden.state_size, self.tables)),), np.float32)
        self.games["row"] = np.arange(self.num_games)
        for index, table in enumerate(self.tables):
            table.lay(self.games[index :: len(self.tables)])

    def unpack(self, stored: Mapping[str, Array], sizes: Sizes | None = None) -> Array:
        games, stride = np.zeros(len(stored.get("key", ())), self.games.dtype), len(self.tables)
        for index, table in enumerate(self.tables):
            part = {name: each[index::stride] for name, each in stored.items()}
            part["version"] = np.asarray(stored.get("version", 0))
            games[index::stride] = super().unpack(part, table.sizes)
        return games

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
        return render(self.games[row], mode, None)

    def _deal(self, games: Array, options: Mapping[str, Sequence[Any]]) -> None:
        stepping.draw(games, len(self.opponents))
        decks: Any = options.get("deck", ())
        if self._are_decks(decks):
            games["deck"][:, : self.table.deck_size] = decks
        else:
            for row, deck in enumerate(decks):
                if deck is not None:
                    checked = Table.of_game(games[row]).check_deck(deck)
                    games["deck"][row, : len(checked)] = checked
        stepping.begin(games)

    def _are_decks(self, decks: Any) -> bool:
        """Whether this is an array of valid decks, which needs no check of each one."""
        if not isinstance(decks, np.ndarray) or decks.dtype.kind not in "iu" or self.tables[1:]:
            return False
        in_order = np.arange(self.table.deck_size) // (self.table.decks * SUITS) + 1
        return decks.shape[1:] == in_order.shape and bool((np.sort(decks) == in_order).all())

    def _take_over(self, games: Array) -> None:
        if self.history:
            hidden.require_past(games)
        stepping.take_over(games, len(self.opponents))

    def _first_illegal(self, actions: Ints) -> int:
        return stepping.first_illegal(self.games, actions)

    def _advance(self, games: Array, actions: Ints) -> None:
        stepping.advance(games, actions, len(self.opponents), self.restart)

    def _new_outputs(self, observed: bool = True) -> Outputs:
        outputs, by_seat = super()._new_outputs(observed), (self.num_games, self.table.players)
        for key in ("cards", "win_share", "illegal"):
            outputs.infos[key] = np.empty(by_seat, self.info_types[key])
        return outputs._replace(rewards=np.empty(by_seat))

    def _observe(self, games: Array, observations: Array, masks: Masks) -> None:
        if self.history:
            hidden.require_past(games)
        rows, seats = np.arange(len(games)), games["turn"].astype(np.int64)
        stepping.observe(games, rows, seats, self.history, observations, masks)

    def _score(self, games: Array, outputs: Outputs) -> None:
        arrays = *outputs[:-1], *outputs.infos.values()
        self._report_kernel(games, self.reward_cards, self.max_steps, *arrays)

    def _report(self, games: Array, outputs: Outputs) -> None:
        self._score(games, outputs)  # whose kernel fills the observations in the same pass
        if self.history:
            rows = np.arange(len(games))
            history.append(games, rows, outputs.infos["seat"], outputs.observations)
