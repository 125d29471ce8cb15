"""Playing cards as small images, drawn from shapes so that no font needs to have the suits."""

import functools
import math
from collections.abc import Iterable

from PIL import Image, ImageDraw, ImageFont

from ..core.cards import RANK_LETTERS, SUIT_LETTERS, Card

WIDTH, HEIGHT, RADIUS = 72, 100, 6
FINE = 4  # Pillow draws hard edges, so shapes are drawn this much larger and then reduced

Point = tuple[float, float]

_PAPER, _EDGE = "#fffefa", "#7d8580"
_RED, _BLACK, _BLUE, _GOLD, _SKIN = "#c41e2f", "#1a1c22", "#27498c", "#e3ac2d", "#f7dcba"
_MIDDLE, _CENTRE = WIDTH / 2, (WIDTH / 2, HEIGHT / 2)
_JACK, _QUEEN, _KING = 11, 12, 13

# Pips as (column, row), each from -1 to 1
_CORNERS = [(column, row) for column in (-1, 1) for row in (-1.0, 1.0)]
_SIX = [*_CORNERS, (-1, 0.0), (1, 0.0)]
_EIGHT = [*_CORNERS, *((column, row / 3) for column, row in _CORNERS)]
_PIPS = {
    2: [(0, -1.0), (0, 1.0)],
    3: [(0, -1.0), (0, 0.0), (0, 1.0)],
    4: _CORNERS,
    5: [*_CORNERS, (0, 0.0)],
    6: _SIX,
    7: [*_SIX, (0, -0.5)],
    8: [*_SIX, (0, -0.5), (0, 0.5)],
    9: [*_EIGHT, (0, 0.0)],
    10: [*_EIGHT, (0, -2 / 3), (0, 2 / 3)],
}
# The right half of a court card's headwear, from the brow up, with x counted from the middle
_HEADWEAR: dict[int, list[Point]] = {
    _JACK: [(5.5, 25), (8.5, 20), (5, 18), (0, 17.5)],
    _QUEEN: [(5, 24), (7, 19), (3, 21), (0, 16.5)],
    _KING: [(5.5, 24.5), (8, 15.5), (4.6, 19.5), (3, 15), (1.4, 19), (0, 14.5)],
}


@functools.cache
def font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    """The font inside Pillow, which is the same on every system."""
    return ImageFont.load_default(size)


class _Sheet:
    """A card being drawn, addressed in the pixels of the finished image."""

    def __init__(self) -> None:
        self.image = Image.new("RGBA", (WIDTH * FINE, HEIGHT * FINE))
        self.pen = ImageDraw.Draw(self.image)

    def polygon(self, points: Iterable[Point], fill: str) -> None:
        self.pen.polygon([(x * FINE, y * FINE) for x, y in points], fill)

    def symmetric(self, right_half: list[Point], fill: str) -> None:
        outline = [*right_half, *((-x, y) for x, y in reversed(right_half))]
        self.polygon(((_MIDDLE + x, y) for x, y in outline), fill)

    def oval(self, x: float, y: float, across: float, down: float, fill: str) -> None:
        self.pen.ellipse([v * FINE for v in (x - across, y - down, x + across, y + down)], fill)

    def frame(self, inset: Point, radius: float, fill: str | None, edge: str | None) -> None:
        x, y = inset
        box = (x * FINE, y * FINE, (WIDTH - x) * FINE - 1, (HEIGHT - y) * FINE - 1)
        self.pen.rounded_rectangle(box, radius * FINE, fill, edge, FINE - 1)

    def pip(self, suit: int, at: Point, size: float, fill: str, upright: bool = True) -> None:
        down = size / 2 if upright else -size / 2
        for shape in _suit_shapes(SUIT_LETTERS[suit]):
            self.polygon(((at[0] + x * size / 2, at[1] + y * down) for x, y in shape), fill)

    def turn(self) -> None:
        self.image = self.image.transpose(Image.Transpose.ROTATE_180)
        self.pen = ImageDraw.Draw(self.image)


@functools.cache
def face(card: Card) -> Image.Image:
    sheet, ink = _Sheet(), _RED if card.red else _BLACK
    sheet.frame((0, 0), RADIUS, _PAPER, _EDGE)
    if card.rank >= _JACK:
        sheet.frame((21, 11), 1.5, "#fbf1d5", None)
    for _ in range(2):  # a card reads the same from both ends
        _index(sheet, card, ink)
        if card.rank >= _JACK:
            _figure(sheet, card)
        sheet.turn()
    if card.rank >= _JACK:
        sheet.frame((21, 11), 1.5, None, _BLUE)
        sheet.oval(*_CENTRE, 7, 7, _GOLD)
        sheet.oval(*_CENTRE, 6, 6, _PAPER)
        sheet.pip(card.suit, _CENTRE, 8.5, ink)
    elif card.rank == 1:
        sheet.pip(card.suit, _CENTRE, 31, ink)
    for column, row in _PIPS.get(card.rank, ()):
        at = (_MIDDLE + 9 * column, HEIGHT / 2 + 30 * row)
        sheet.pip(card.suit, at, 11 if card.rank >= 9 else 12, ink, upright=row <= 0)
    return sheet.image.reduce(FINE)


@functools.cache
def back() -> Image.Image:
    sheet = _Sheet()
    sheet.frame((0, 0), RADIUS, _PAPER, _EDGE)
    sheet.frame((4, 4), 3, _BLUE, None)
    for column in range(-3, 4):
        for row in range(-4, 5):
            x, y = _MIDDLE + 8 * column, HEIGHT / 2 + 9.4 * row
            sheet.polygon([(x - 3.2, y), (x, y - 3.9), (x + 3.2, y), (x, y + 3.9)], "#5f7fbd")
    return sheet.image.reduce(FINE)


def _index(sheet: _Sheet, card: Card, ink: str) -> None:
    # The digits of a 10 are set one by one, closer than the font would.
    letters = [("1", 6.5), ("0", 14.4)] if card.rank == 10 else [(RANK_LETTERS[card.rank], 11)]
    size = 17 if card.rank == 10 else 18
    for letter, x in letters:
        sheet.pen.text((x * FINE, 18 * FINE), letter, ink, font(size * FINE), "ms", stroke_width=2)
    sheet.pip(card.suit, (11, 27.5), 11, ink)


def _figure(sheet: _Sheet, card: Card) -> None:
    """The upper half of a Jack, Queen or King."""
    robe, trim = (_RED, _BLUE) if card.red else (_BLUE, _RED)
    hair = {_JACK: "#8a5a2b", _QUEEN: "#b9722a", _KING: "#a9adb5"}[card.rank]
    sheet.oval(_MIDDLE, 30, 7.5, 9.5 if card.rank == _QUEEN else 6.5, hair)
    sheet.symmetric([(4, 35), (11.5, 38), (14.5, 43), (14.5, 50)], robe)
    sheet.symmetric([(4, 35), (8.5, 36.7), (4, 50)], _GOLD)
    sheet.symmetric([(4, 35), (5.5, 36), (2, 50)], trim)
    if card.rank == _KING:
        sheet.symmetric([(5.5, 29), (4.5, 36), (0, 41)], hair)
    sheet.oval(_MIDDLE, 28.5, 5, 5.5 if card.rank == _KING else 6.8, _SKIN)
    for side in (-1, 1):
        sheet.oval(_MIDDLE + 2.1 * side, 28, 0.6, 0.6, _BLACK)
    sheet.oval(_MIDDLE, 32, 1.3, 0.45, _RED)
    sheet.symmetric(_HEADWEAR[card.rank], trim if card.rank == _JACK else _GOLD)


@functools.cache
def _suit_shapes(letter: str) -> list[list[Point]]:
    """Polygons between -1 and 1 that together make a suit's symbol."""
    turns = [math.tau * step / 72 for step in range(72)]
    if letter == "D":
        return [[(0.8 * _pinched(math.cos(t)), 1.05 * _pinched(math.sin(t))) for t in turns]]
    heart = [(0.92 * math.sin(t) ** 3, _heart_height(t)) for t in turns]
    if letter == "H":
        return [heart]
    stem = [(0.05, 0.0), (0.1, 0.6), (0.36, 1.0), (-0.36, 1.0), (-0.1, 0.6), (-0.05, 0.0)]
    if letter == "S":
        return [[(0.95 * x, -0.82 * y - 0.2) for x, y in heart], stem]
    leaves = [(0.0, -0.55, 0.44), (-0.5, 0.18, 0.44), (0.5, 0.18, 0.44), (0.0, 0.0, 0.22)]
    discs = [[(x + r * math.cos(t), y + r * math.sin(t)) for t in turns] for x, y, r in leaves]
    return [*discs, stem]


def _pinched(value: float) -> float:
    return math.copysign(abs(value) ** 2.3, value)


def _heart_height(t: float) -> float:
    curve = 13 * math.cos(t) - 5 * math.cos(2 * t) - 2 * math.cos(3 * t) - math.cos(4 * t)
    return -(curve + 2.5) / 14.5
