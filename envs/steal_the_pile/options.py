"""The options that size a table of Steal the Pile, and their checks."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium.spaces import Box

from ..core import checks
from ..core.arrays import Array
from ..core.cards import RANK_LETTERS, RANKS, SUITS
from . import rules
from .observation import observation_size
from .rules import DECK, MAX_PLAYERS, MIN_PLAYERS


@dataclass(frozen=True)
class Table:
    players: int
    decks: int

    @classmethod
    def checked(cls, players: Any, decks: Any = None) -> "Table":
        players = checks.whole_number("players", players, MIN_PLAYERS, MAX_PLAYERS)
        if decks is None:
            decks = rules.usual_decks(players)
        return cls(players, checks.whole_number("decks", decks, 1, 2))

    @property
    def num_actions(self) -> int:
        return rules.num_actions(self.players)

    def observation_space(self) -> Box:
        return Box(0.0, 1.0, (observation_size(self.players),), np.float32)

    def check_deck(self, deck: Any) -> Array:
        if not checks.is_list(deck):
            raise ValueError(f"deck must be a list of ranks, not {type(deck).__name__}")
        if len(deck) != self.decks * DECK:
            raise ValueError(f"deck must have {self.decks * DECK} cards, not {len(deck)}")
        ranks = checks.whole_numbers("a rank in the deck", deck, 1, RANKS)
        counts, copies = np.bincount(ranks, minlength=RANKS + 1).tolist(), self.decks * SUITS
        wrong = [
            f"{counts[rank]} of rank {RANK_LETTERS[rank]}"
            for rank in range(1, RANKS + 1)
            if counts[rank] != copies
        ]
        if wrong:
            raise ValueError(f"each rank needs {copies} cards, but the deck has {', '.join(wrong)}")
        return ranks
