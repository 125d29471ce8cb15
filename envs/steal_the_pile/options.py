"""The options of Steal the Pile's envs, and the table that they give."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core import checks
from ..core.arrays import Array, State
from ..core.cards import RANK_LETTERS, RANKS, SUITS
from ..core.display import check_render_mode
from . import observation as layout
from . import rules
from .rules import MAX_HAND, MAX_PLAYERS, MIN_PLAYERS

MIN_RANKS = 2
SIZE_OPTIONS = ("players", "decks", "ranks", "hand")


@dataclass(frozen=True)
class Table:
    """The size of a game."""

    players: int
    decks: int
    ranks: int
    hand: int  # the cards in a full one

    @classmethod
    def checked(
        cls, players: Any = 2, decks: Any = None, ranks: Any = RANKS, hand: Any = None
    ) -> "Table":
        players = checks.whole_number("players", players, MIN_PLAYERS, MAX_PLAYERS)
        decks = rules.usual_decks(players) if decks is None else decks
        hand = rules.cards_a_hand(players) if hand is None else hand
        table = cls(
            players,
            checks.whole_number("decks", decks, 1, 2),
            checks.whole_number("ranks", ranks, MIN_RANKS, RANKS),
            checks.whole_number("hand", hand, 1, MAX_HAND),
        )
        open_cards = rules.first_open_cards(players)
        if players * table.hand + open_cards > table.deck_size:
            raise ValueError(
                f"{table.ranks} ranks make a deck of {table.deck_size} cards, too few for "
                f"{players} hands of {table.hand} and {open_cards} open cards: "
                "raise ranks or decks, or lower players or hand"
            )
        return table

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> "Table":
        """The table that an env with these options has."""
        return cls.checked(**{key: options[key] for key in SIZE_OPTIONS if key in options})

    @classmethod
    def of_game(cls, game: State) -> "Table":
        players, ranks = int(game["players"]), RANKS - int(game["missing_ranks"])
        hand = int(game["other_hand"]) or rules.cards_a_hand(players)
        return cls(players, int(game["decks"]), ranks, hand)

    @property
    def sizes(self) -> dict[str, int]:
        """The options that give this table."""
        return dict(vars(self))

    @property
    def deck_size(self) -> int:
        return self.decks * SUITS * self.ranks

    @property
    def num_actions(self) -> int:
        return self.ranks * (self.players + 1)

    @property
    def is_small(self) -> bool:
        return (self.ranks, self.hand) != (RANKS, rules.cards_a_hand(self.players))

    def observation_size(self, history: bool = False) -> int:
        size = layout.end_of_fields(self.players) + layout.SIZES * (history or self.is_small)
        fields = layout.history_fields(**self.sizes) if history else []
        return size + sum(math.prod(shape) for _, shape, _ in fields)

    def lay(self, games: Array) -> None:
        """Give these games the table's size."""
        games["players"], games["decks"] = self.players, self.decks
        games["missing_ranks"] = RANKS - self.ranks
        games["other_hand"] = 0 if self.hand == rules.cards_a_hand(self.players) else self.hand

    def new_games(self, count: int) -> Array:
        """States of this size, with no cards yet."""
        games = np.zeros(count, rules.STATE)
        self.lay(games)
        return games

    def check_deck(self, deck: Any) -> Array:
        if not checks.is_list(deck):
            raise ValueError(f"deck must be a list of ranks, not {type(deck).__name__}")
        if len(deck) != self.deck_size:
            raise ValueError(f"deck must have {self.deck_size} cards, not {len(deck)}")
        ranks = checks.whole_numbers("a rank in the deck", deck, 1, self.ranks)
        counts, copies = np.bincount(ranks, minlength=RANKS + 1).tolist(), self.decks * SUITS
        wrong = [
            f"{counts[rank]} of rank {RANK_LETTERS[rank]}"
            for rank in range(1, self.ranks + 1)
            if counts[rank] != copies
        ]
        if wrong:
            raise ValueError(f"each rank needs {copies} cards, but the deck has {', '.join(wrong)}")
        return ranks


@dataclass(frozen=True)
class StealThePileOptions:
    """The options that every env and simulator of Steal the Pile takes.

    Args:
        players: 2 to 12.
        decks: 1 or 2. By default one, and two from seven players on.
        reward: `"win"` pays `(players * win_share - 1) / (players - 1)`. `"cards"` pays the seat's
            cards less the table's mean, divided by the size of the deck.
        illegal: `"forfeit"` ends the game with -1 for the offender. `"raise"` gives a `ValueError`.
        render_mode: `"ansi"`, `"human"`, `"rgb_array"` or None.
        viewer: For the PettingZoo envs, the seat whose view is drawn, by number or name. By default
            all hands are shown.
        ranks: 2 to 13. A small game has only the ranks from the Ace up to this.
        hand: 1 to 4 cards a hand. By default four, and three for five or six players.
        history: Whether an observation goes on with all that its seat has seen, in order.
        max_episode_steps: For batches and simulators, the step limit or None.
        threads: For batches and simulators, the cores to step on. It changes no result.
    """

    players: int = 2
    decks: int | None = None
    reward: str = "win"
    illegal: str = "forfeit"
    render_mode: str | None = None
    viewer: int | str | None = None
    ranks: int = RANKS
    hand: int | None = None
    history: bool = False
    max_episode_steps: int | None = None
    threads: int = 1

    def __post_init__(self) -> None:
        checks.one_of("reward", self.reward, ("win", "cards"))
        checks.one_of("illegal", self.illegal, ("forfeit", "raise"))
        check_render_mode(self.render_mode)
        checks.flag("history", self.history)


def check_options(options: Mapping[str, Any]) -> None:
    Table.of(options)
    StealThePileOptions(**{name: each for name, each in options.items() if name != "opponents"})
