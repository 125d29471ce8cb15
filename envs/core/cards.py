"""Ranks, suits and their names. Ranks count from 1 (Ace) to 13 (King); 0 means no card."""

import colorsys
from collections.abc import Sequence
from typing import NamedTuple

RANKS = 13
SUITS = 4
RANK_LETTERS = "-A23456789TJQK"
SUIT_LETTERS = "CDHS"
SUIT_SYMBOLS = "♣♦♥♠"
_LOW_NAMES = ("Ace", "Two", "Three", "Four", "Five", "Six", "Seven", "Eight", "Nine", "Ten")
RANK_NAMES = ("", *_LOW_NAMES, "Jack", "Queen", "King")
RANK_SPELLINGS = {
    spelling.lower(): rank
    for rank in range(1, RANKS + 1)
    for spelling in (RANK_LETTERS[rank], RANK_NAMES[rank], str(rank))
}
NO_SUIT = -1  # on a table with more than 13 ranks, where a card shows a number and a colour
_HUES = (0, 212, 56, 115, 305, 178, 28, 265)  # in degrees
_LIGHTNESS = (0.5, 0.82, 0.27, 0.6, 0.38, 0.68, 0.16, 0.88)  # of each shade
_SATURATION = (0.9, 0.95, 0.9, 0.3, 0.25, 0.9, 0.5, 0.3)


class Card(NamedTuple):
    """A card as it is shown. The rules know only its rank."""

    rank: int
    suit: int  # an index into SUIT_LETTERS, or NO_SUIT

    @property
    def red(self) -> bool:
        return SUIT_LETTERS[self.suit] in "DH"

    def __str__(self) -> str:
        return RANK_LETTERS[self.rank] + SUIT_SYMBOLS[self.suit]


def rank_names(highest: int) -> Sequence[str]:
    """The short name of each rank on a table: letters, or numbers if there is a rank past King."""
    return RANK_LETTERS if highest <= RANKS else ["-", *map(str, range(1, highest + 1))]


def rank_colours(rank: int) -> tuple[str, str]:
    """The paper and ink of a card with no suit: eight hues, each in eight shades."""
    shade, hue = divmod(rank - 1, len(_HUES))
    red, green, blue = colorsys.hls_to_rgb(_HUES[hue] / 360, _LIGHTNESS[shade], _SATURATION[shade])
    paper = bytes(round(255 * part) for part in (red, green, blue)).hex()
    return f"#{paper}", "#000000" if 0.3 * red + 0.6 * green + 0.1 * blue > 0.48 else "#ffffff"


def rank_in_words(rank: int, count: int = 1) -> str:
    """`an Ace`, `a Ten`, `two Kings`."""
    name = RANK_NAMES[rank]
    if count == 1:
        return f"an {name}" if name[0] in "AE" else f"a {name}"
    return f"{RANK_NAMES[count].lower()} {'Sixes' if name == 'Six' else f'{name}s'}"


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count} {noun}s"
