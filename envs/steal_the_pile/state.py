"""The whole table of Steal the Pile, hidden cards included, for centralised critics."""

import numpy as np

from ..core.arrays import Array, Record
from ..core.cards import RANKS, SUITS
from .options import Table
from .rules import DECK, MAX_HAND

_ONE_HOT = np.eye(RANKS + 1, dtype=np.float32)[:, 1:]  # rank 0 is all zeros


def state_size(table: Table) -> int:
    return table.players * (2 * RANKS + 3) + 2 * RANKS + table.decks * DECK * RANKS


def full_state(game: Record) -> Array:
    """Hands, pile tops, pile sizes, dealer, turn, open piles, played cards and the deck to come."""
    players, size = int(game["players"]), int(game["decks"]) * DECK
    seats = np.arange(players)
    held = np.arange(MAX_HAND) < game["hand_size"][:players, None]
    to_come = np.zeros(size, np.int8)
    to_come[: size - game["dealt"]] = game["deck"][game["dealt"] : size]
    parts = [
        _ONE_HOT[game["hand"][:players] * held].sum(1) / MAX_HAND,
        _ONE_HOT[game["top"][:players]],
        game["pile"][:players] / size,
        seats == game["dealer"],
        (seats == game["turn"]) & ~game["over"],
        game["open"][1 : RANKS + 1] / 4,
        game["played"][1 : RANKS + 1] / (game["decks"] * SUITS),
        _ONE_HOT[to_come],
    ]
    return np.concatenate([part.ravel() for part in parts], dtype=np.float32)
