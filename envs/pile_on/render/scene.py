"""What a drawing of Pile-On shows beyond the ranks: suits, and the last move."""

from typing import NamedTuple

from ...core.arrays import State
from ...drawing.card import Card
from .. import rules
from ..rules import PILE, RANK_BITS

FANS_IN_A_ROW = 4


class Move(NamedTuple):
    source: int
    target: int
    cards: int


def cards_of(game: State) -> list[list[Card]]:
    """Each place's cards, bottom first."""
    slots = game["cards"].reshape(-1, PILE)[: game["places"]].tolist()
    return [[Card(card & RANK_BITS, card >> 4) for card in pile if card] for pile in slots]


def last_move(game: State) -> Move | None:
    """The move of the last step, if that step moved anything."""
    if game["last_action"] < 0 or game["illegal"]:
        return None
    return Move(*rules.decode(int(game["places"]), int(game["last_action"])))
