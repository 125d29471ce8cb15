"""Pile-On as a picture. Its size depends only on the layout and the number of places."""

from ...core.arrays import Array, State
from ...core.cards import Card
from ...drawing.canvas import CAPTION, DARK, MARK, PALE, Canvas
from ...drawing.faces import HEIGHT, WIDTH
from ..rules import PILE
from .text import FANS_IN_A_ROW, Move, caption, cards_of, last_move

_STEPS = {"fans": (21, 0), "columns": (0, 36)}  # from a card to the one on top of it
_GAPS = {"fans": 28, "columns": 10}  # between places side by side
_LABEL = 34  # the height of a place's number
_MARGIN = 20
_LEAST_WIDTH = 512  # for the caption


def draw(game: State, layout: str) -> Array:
    piles, move = cards_of(game), last_move(game)
    in_a_row = min(len(piles), FANS_IN_A_ROW) if layout == "fans" else len(piles)
    width, height = _extent(_STEPS[layout], PILE)
    across, down = width + _GAPS[layout], height + _LABEL + 4
    table_width = in_a_row * across - _GAPS[layout]
    table_height = -(-len(piles) // in_a_row) * down
    canvas = Canvas(max(table_width + 2 * _MARGIN, _LEAST_WIDTH), table_height + 16 + CAPTION)
    left = (canvas.width - table_width) // 2
    top = (canvas.height - CAPTION - table_height) // 2 + _LABEL - 4
    for place, pile in enumerate(piles):
        row, column = divmod(place, in_a_row)
        _place(canvas, left + column * across, top + row * down, _STEPS[layout], place, pile, move)
    canvas.caption(*caption(game))
    return canvas.pixels()


def _place(
    canvas: Canvas,
    x: int,
    y: int,
    step: tuple[int, int],
    place: int,
    pile: list[Card],
    move: Move | None,
) -> None:
    slots = [(x + level * step[0], y + level * step[1]) for level in range(PILE)]
    size = _extent(step, PILE)
    canvas.space(x, y, size)
    if move and place == move.source:
        canvas.mark_left(*slots[len(pile)], _extent(step, move.cards))
    for slot, card in zip(slots, pile, strict=False):
        canvas.card(*slot, card)
    if move and place == move.target:
        canvas.mark_arrived(*slots[len(pile) - move.cards], _extent(step, move.cards))
    label = (x + size[0] // 2, y - 17)
    if move and place in (move.source, move.target):
        canvas.badge(*label, str(place), MARK, DARK)
    else:
        canvas.text(*label, str(place), PALE, centred=True)


def _extent(step: tuple[int, int], cards: int) -> tuple[int, int]:
    return WIDTH + (cards - 1) * step[0], HEIGHT + (cards - 1) * step[1]
