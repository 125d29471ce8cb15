"""Steal the Pile in colour, for a terminal of 80 columns."""

from ...drawing import colour
from . import text
from .scene import Scene


def draw(scene: Scene) -> str:
    move = scene.last
    laid = move.card if move and move.victim is None and not move.stolen else None
    open_cards = " ".join(colour.face(card, card == laid) for card in scene.open_cards)
    lines = [f"  deck {scene.deck:<3} open {open_cards or '-'}", ""]
    for number, seat in enumerate(scene.seats):
        name = f"player_{number:<2}"
        name = colour.paint(f"> {name}", "bold") if number == scene.turn else f"  {name}"
        played = move is not None and move.seat == number and laid is None
        top = colour.face(seat.top, played) if seat.top else colour.space()
        hand = " ".join(colour.face(card) if card else colour.back() for card in seat.hand)
        notes = ["dealer"] * (number == scene.dealer) + ["wins"] * seat.won
        if seat.leftovers:
            notes.insert(0, f"gets {seat.leftovers} of the open cards")
        after = f"  ({', '.join(notes)})" if notes else ""
        lines.append(f"{name}  pile {top} {seat.pile:<3}  hand {hand or '-'}{after}")
    return "\n".join([*lines, "", *text.caption(scene)])
