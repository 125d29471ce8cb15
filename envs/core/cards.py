"""Ranks, suits and their names. Ranks count from 1 (Ace) to 13 (King); 0 means no card."""

from collections.abc import Sequence
from typing import NamedTuple

RANKS = 13
SUITS = 4
RANK_LETTERS = "-A23456789TJQK"
SUIT_LETTERS = "CDHS"
SUIT_SYMBOLS = "♣♦♥♠"
_LOW_NAMES = ("Ace", "Two", "Three", "Four", "Five", "Six", "Seven", "Eight", "Nine", "Ten")
RANK_NAMES = ("", *_LOW_NAMES, "Jack", "Queen", "King")


class Card(NamedTuple):
    """A card as it is shown. The rules know only its rank."""

    rank: int
    suit: int  # an index into SUIT_LETTERS

    @property
    def red(self) -> bool:
        return SUIT_LETTERS[self.suit] in "DH"

    def __str__(self) -> str:
        return RANK_LETTERS[self.rank] + SUIT_SYMBOLS[self.suit]


def rank_names(highest: int) -> Sequence[str]:
    """The short name of each rank on a table: letters, or numbers if there is a rank past King."""
    return RANK_LETTERS if highest <= RANKS else ["-", *map(str, range(1, highest + 1))]


def rank_in_words(rank: int, count: int = 1) -> str:
    """`an Ace`, `a Ten`, `two Kings`."""
    name = RANK_NAMES[rank]
    if count == 1:
        return f"an {name}" if name[0] in "AE" else f"a {name}"
    return f"{RANK_NAMES[count].lower()} {'Sixes' if name == 'Six' else f'{name}s'}"


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count} {noun}s"
