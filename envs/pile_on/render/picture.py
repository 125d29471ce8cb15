"""Pile-On as a picture. Its size depends only on the layout and the size of the table."""

import math

from ...core.arrays import Array, State
from ...core.cards import NO_SUIT
from ...drawing.canvas import CAPTION, DARK, MARK, PALE, TILE, Canvas
from ...drawing.faces import HEIGHT, WIDTH
from .text import FANS_IN_A_ROW, caption, cards_of, columns_in_a_row, last_move

# From a card to the one on top of it. Tiles are small, so that large tables fit.
_CARD_STEPS = {"fans": (21, 0), "columns": (0, 36)}
_TILE_STEPS = {"fans": (TILE + 1, 0), "columns": (0, TILE + 1)}
_GAPS = {"fans": 28, "columns": 10}  # between places side by side
_MOST_ROWS = 15  # of fans
_LABEL = 34  # the height of a place's number
_MARGIN = 20
_LEAST_WIDTH = 512  # for the caption


def draw(game: State, layout: str) -> Array:
    piles, move, capacity = cards_of(game), last_move(game), int(game["capacity"])
    tiles = max(piles)[0].suit == NO_SUIT
    size, step = ((TILE, TILE), _TILE_STEPS) if tiles else ((WIDTH, HEIGHT), _CARD_STEPS)
    right, lower = step[layout]

    def extent(cards: int) -> tuple[int, int]:
        return size[0] + (cards - 1) * right, size[1] + (cards - 1) * lower

    fans = min(len(piles), max(FANS_IN_A_ROW, math.ceil(len(piles) / _MOST_ROWS)))
    in_a_row = fans if layout == "fans" else columns_in_a_row(len(piles))
    width, height = extent(capacity)
    across, down = width + _GAPS[layout], height + _LABEL + (12 if tiles else 4)
    table_width = in_a_row * across - _GAPS[layout]
    table_height = math.ceil(len(piles) / in_a_row) * down
    canvas = Canvas(max(table_width + 2 * _MARGIN, _LEAST_WIDTH), table_height + 16 + CAPTION)
    left = (canvas.width - table_width) // 2
    top = (canvas.height - CAPTION - table_height) // 2 + _LABEL - 4
    for place, pile in enumerate(piles):
        x, y = left + place % in_a_row * across, top + place // in_a_row * down
        slots = [(x + level * right, y + level * lower) for level in range(capacity)]
        canvas.space(x, y, (width, height))
        if move and place == move.source:
            canvas.mark_left(*slots[len(pile)], extent(move.cards))
        for slot, card in zip(slots, pile, strict=False):
            canvas.card(*slot, card)
        if move and place == move.target:
            canvas.mark_arrived(*slots[len(pile) - move.cards], extent(move.cards))
        if move and place in (move.source, move.target):
            canvas.badge(x + width // 2, y - 17, str(place), MARK, DARK)
        else:
            canvas.text(x + width // 2, y - 17, str(place), PALE, centred=True)
    canvas.caption(*caption(game))
    return canvas.pixels()
