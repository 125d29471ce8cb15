"""Coloured text for the terminal, and the one place that prints it."""

import sys
import time

from rich.console import Console
from rich.style import Style
from rich.text import Text

from .cards import NO_SUIT, SUIT_LETTERS, SUIT_SYMBOLS, Card, rank_colours

_AS_LETTERS = str.maketrans(SUIT_SYMBOLS, SUIT_LETTERS.lower())


def paint(text: str, style: str) -> str:
    return Style.parse(style).render(text)


def face(card: Card, marked: bool = False) -> str:
    """A card, three columns wide. It has its own background, so it reads in any colour scheme."""
    if card.suit == NO_SUIT:
        paper, ink = rank_colours(card.rank)
        return paint(f"{card.rank:>2}{'*' if marked else ' '}", f"{ink} on {paper}")
    ink, paper = "red3" if card.red else "grey0", "gold1" if marked else "grey100"
    return paint(f"{card} ", f"{ink} on {paper}")


def back() -> str:
    return paint("?? ", "sky_blue2 on dodger_blue3")


def space() -> str:
    return paint(" . ", "dim")


class _Console(Console):
    def on_broken_pipe(self) -> None:
        raise BrokenPipeError  # in place of Rich's own exit


def show(text: str) -> None:
    """Print painted text, with as much colour and as many symbols as the output can take."""
    console = _Console(soft_wrap=True, force_jupyter=False)
    if not SUIT_SYMBOLS.encode(console.encoding, "ignore"):
        text = text.translate(_AS_LETTERS)
    console.print(Text.from_ansi(text.encode(console.encoding, "replace").decode(console.encoding)))


def pause(seconds: float) -> None:
    """Give a person time to see a move, if the output goes to a terminal."""
    if sys.stdout is not None and sys.stdout.isatty():
        time.sleep(seconds)
