"""Steal the Pile as a picture. Its size depends only on the number of players."""

from ...core.arrays import Array
from ...core.cards import Card
from ...drawing.canvas import CAPTION, DARK, PALE, WHITE, Canvas
from ...drawing.faces import HEIGHT, WIDTH
from ..rules import MAX_HAND
from . import text
from .scene import Scene

_FAN = 21  # from a card in a hand to the next
_PADDING = 14
_HAND = _PADDING + WIDTH + 20  # from a seat's left edge
_HEADER = 40
_SEAT = (_HAND + WIDTH + (MAX_HAND - 1) * _FAN + _PADDING, _HEADER + HEIGHT + 19)
_GAP = 12
_CENTRE = 600  # the width of the deck and the open cards
_BESIDE_DECK = 32


def draw(scene: Scene, nearest: int) -> Array:
    """The table with the seat `nearest` at the bottom. Play goes clockwise."""
    players = len(scene.seats)
    sides = players >= 4  # whether a seat stands at each end of the table
    bottom = 1 if players <= 6 else 3 if players <= 10 else 5
    top = players - bottom - 2 * sides
    across, down = _SEAT[0] + _GAP, _SEAT[1] + _GAP
    width = max(max(top, bottom) * across + _GAP, _CENTRE + 2 * (sides * across + 2 * _GAP))
    canvas = Canvas(width, 3 * down + _GAP + CAPTION)
    y = (canvas.height - CAPTION - 3 * down + _GAP) // 2

    def row(seats: int, level: int) -> list[tuple[int, int]]:
        left = (canvas.width - seats * across + _GAP) // 2
        return [(left + index * across, y + level * down) for index in range(seats)]

    end = (canvas.width - width) // 2 + _GAP
    left, right = [(end, y + down)] * sides, [(canvas.width - end - _SEAT[0], y + down)] * sides
    places = row(bottom, 2)[::-1] + left + row(top, 0) + right
    for index, place in enumerate(places):
        _seat(canvas, *place, scene, (nearest + index - bottom // 2) % players)
    _centre(canvas, (canvas.width - _CENTRE) // 2, y + down + _HEADER, scene)
    canvas.caption(*text.caption(scene))
    return canvas.pixels()


def _seat(canvas: Canvas, x: int, y: int, scene: Scene, number: int) -> None:
    seat, move = scene.seats[number], scene.last
    state = "to play" if number == scene.turn else "wins" if seat.won else ""
    canvas.box(x, y, _SEAT, 12, "#00000030", WHITE if state else None, 2)
    canvas.text(x + _PADDING, y + 21, f"player_{number}")
    if number == scene.dealer:
        canvas.badge(x + _HAND + 26, y + 21, "dealer")
    if state or number == scene.offender:
        canvas.badge(x + _SEAT[0] - _PADDING - 30, y + 21, state or "forfeits", WHITE, DARK)
    pile = (x + _PADDING, y + _HEADER)
    if move and move.victim == number and seat.top is None:
        canvas.mark_left(*pile)
    else:
        _stack(canvas, *pile, seat.top, seat.pile)
    if move and move.seat == number and (move.stolen or move.victim is not None):
        canvas.mark_arrived(*pile)
    size = f"{seat.pile} + {seat.leftovers}" if seat.leftovers else str(seat.pile)
    canvas.badge(pile[0] + WIDTH // 2, pile[1] + HEIGHT, size)
    for slot, card in enumerate(seat.hand):
        canvas.card(x + _HAND + slot * _FAN, y + _HEADER, card)


def _centre(canvas: Canvas, x: int, y: int, scene: Scene) -> None:
    """The deck, and the open cards by rank. They overlap when they must."""
    cards: list[Card | None] = list(scene.open_cards)
    move, marked = scene.last, None
    if move and move.victim is None and move.stolen:  # a gap shows where the card lay
        marked = sum(card.rank <= move.card.rank for card in scene.open_cards)
        cards.insert(marked, None)
    elif move and move.victim is None:
        marked = cards.index(move.card)
    room, steps = _CENTRE - 2 * WIDTH - _BESIDE_DECK, max(len(cards) - 1, 0)
    step = min(WIDTH + 8, room // max(steps, 1))
    first = x + WIDTH + _BESIDE_DECK + (room - steps * step) // 2
    canvas.text(x + WIDTH // 2, y - 17, "deck", PALE, centred=True)
    _stack(canvas, x, y, None, scene.deck)
    canvas.badge(x + WIDTH // 2, y + HEIGHT, str(scene.deck))
    canvas.text(first, y - 17, "open cards" if scene.open_cards else "no open cards", PALE)
    for index, card in enumerate(cards):
        if card is None:
            canvas.mark_left(first + index * step, y)
            continue
        canvas.card(first + index * step, y, card)
        if index == marked:
            canvas.mark_arrived(first + index * step, y)


def _stack(canvas: Canvas, x: int, y: int, top: Card | None, size: int) -> None:
    """A pile that looks thicker as it grows. Without a top card it lies face down."""
    if not size:
        canvas.space(x, y)
        return
    thickness = min((size + 6) // 8, 4)
    for depth in range(thickness, -1, -1):
        canvas.card(x + 2 * depth, y + depth, top, shadow=depth == thickness)
