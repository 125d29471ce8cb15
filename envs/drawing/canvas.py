"""A green table to put cards, marks and words on."""

import functools

import numpy as np
from PIL import Image, ImageDraw

from ..core.arrays import Array
from ..core.cards import NO_SUIT, Card, rank_colours
from . import faces
from .faces import FINE, HEIGHT, RADIUS, WIDTH

FELT, DARK, WHITE, PALE = "#1f6b4a", "#123d2c", "#ffffff", "#c4ded1"
MARK = "#ffc53d"  # kept for the last move
CAPTION = 56  # the height of the strip under the table
TILE = 34  # the side of a card that has no suit

_BLOCK = 16  # video codecs want sizes that are multiples of this
_MARGIN = 16
_TYPE, _LINE = 16, 24  # the size of the letters, and the height of their line


class Canvas:
    """At least as large as asked for. Places are the top left corners of what is drawn."""

    def __init__(self, width: int, height: int) -> None:
        self.width, self.height = (-(-size // _BLOCK) * _BLOCK for size in (width, height))
        self._image = Image.new("RGB", (self.width, self.height), FELT)

    def box(
        self,
        x: int,
        y: int,
        size: tuple[int, int],
        radius: int,
        fill: str | None = None,
        edge: str | None = None,
        thickness: float = 1,
    ) -> None:
        self._paste(_rounded(size, radius, fill, edge, thickness), x, y)

    def card(self, x: int, y: int, card: Card | None, shadow: bool = True) -> None:
        """A card's face, or for None a card face down."""
        if card and card.suit == NO_SUIT:
            paper, ink = rank_colours(card.rank)
            self.box(x, y, (TILE, TILE), RADIUS, paper, WHITE)
            self.text(x + TILE // 2, y + TILE // 2, str(card.rank), ink, centred=True)
            return
        if shadow:
            self.box(x - 1, y, (WIDTH + 2, HEIGHT + 2), RADIUS + 1, "#00000030")
        self._paste(faces.back() if card is None else faces.face(card), x, y)

    def space(self, x: int, y: int, size: tuple[int, int] = (WIDTH, HEIGHT)) -> None:
        self.box(x, y, size, RADIUS, "#00000018", "#ffffff48")

    def mark_arrived(self, x: int, y: int, size: tuple[int, int] = (WIDTH, HEIGHT)) -> None:
        """A ring round the cards that have just moved."""
        self.box(x - 2, y - 3, (size[0] + 5, size[1] + 6), RADIUS + 2, None, MARK, 3.5)

    def mark_left(self, x: int, y: int, size: tuple[int, int] = (WIDTH, HEIGHT)) -> None:
        """The outline of where cards lay before the last move."""
        self.box(x, y, size, RADIUS, f"{MARK}38", MARK, 1.5)

    def text(self, x: int, y: int, words: str, ink: str = WHITE, centred: bool = False) -> None:
        """A line whose middle is at height `y`."""
        letters = _lettering(words)
        self._image.paste(ink, (x - centred * (letters.width // 2), y - _LINE // 2), letters)

    def badge(self, x: int, y: int, words: str, fill: str = DARK, ink: str = WHITE) -> None:
        """A few letters on a pill, centred on the place."""
        half, edge = _width(words) // 2 + 8, "#ffffff90" if fill == DARK else None
        self.box(x - half, y - _LINE // 2, (2 * half, _LINE), _LINE // 2, fill, edge)
        self.text(x, y, words, ink, centred=True)

    def caption(self, first: str, second: str) -> None:
        """Two lines on a dark strip at the foot."""
        self.strip(self.height - CAPTION, CAPTION, first, second, PALE)

    def strip(self, top: int, height: int, first: str, second: str, second_ink: str) -> None:
        """Two lines on a dark strip. A line that is too long loses its middle."""
        self._image.paste(DARK, (0, top, self.width, top + height))
        for offset, line, ink in ((-11, first, WHITE), (11, second, second_ink)):
            shown = _shortened(line, self.width - 2 * _MARGIN)
            self.text(_MARGIN, top + height // 2 + offset, shown, ink)

    def picture(self, x: int, y: int, pixels: Array) -> None:
        self._image.paste(Image.fromarray(pixels), (x, y))

    def pixels(self) -> Array:
        return np.array(self._image)

    def _paste(self, sprite: Image.Image, x: int, y: int) -> None:
        self._image.paste(sprite, (x, y), sprite)


@functools.lru_cache(maxsize=128)
def _rounded(
    size: tuple[int, int], radius: int, fill: str | None, edge: str | None, thickness: float
) -> Image.Image:
    image = Image.new("RGBA", (size[0] * FINE, size[1] * FINE))
    box = (0, 0, image.width - 1, image.height - 1)
    ImageDraw.Draw(image).rounded_rectangle(box, radius * FINE, fill, edge, round(thickness * FINE))
    return image.reduce(FINE)


@functools.lru_cache(maxsize=256)
def _lettering(words: str) -> Image.Image:
    # At its final size, the font would round each letter's width and space them unevenly.
    image = Image.new("L", (_width(words) * FINE, _LINE * FINE))
    middle = (image.width / 2, image.height / 2)
    ImageDraw.Draw(image).text(middle, words, 255, faces.font(_TYPE * FINE), "mm")
    return image.reduce(FINE)


def _width(words: str) -> int:
    return int(faces.font(_TYPE * FINE).getlength(words)) // FINE + 2


def _shortened(line: str, width: int) -> str:
    shown, kept = line, min(len(line) // 2, 100)
    while _width(shown) > width:
        kept -= 1
        shown = f"{line[:kept]}...{line[-kept:]}"
    return shown
