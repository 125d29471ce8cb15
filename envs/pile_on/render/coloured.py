"""Pile-On in colour, for a terminal of 80 columns."""

from ...core.arrays import State
from ...drawing import colour
from ..rules import PILE
from . import text
from .scene import FANS_IN_A_ROW, cards_of, last_move


def draw(game: State, layout: str) -> str:
    move = last_move(game)
    labels, slots = [], []
    for place, pile in enumerate(cards_of(game)):
        moved = move is not None and place in (move.source, move.target)
        labels.append(colour.paint(f"{place:>2}", "bold reverse" if moved else "bold"))
        unmoved = len(pile) - (move.cards if move and place == move.target else 0)
        faces = [colour.face(card, level >= unmoved) for level, card in enumerate(pile)]
        slots.append(faces + [colour.space()] * (PILE - len(pile)))
    if layout == "fans":
        fans = [" ".join([label, *pile]) for label, pile in zip(labels, slots, strict=True)]
        starts = range(0, len(fans), FANS_IN_A_ROW)
        table = "\n\n".join("  ".join(fans[start : start + FANS_IN_A_ROW]) for start in starts)
    else:
        table = "\n".join(["  ".join(labels), *map(" ".join, zip(*slots, strict=True))])
    return "\n".join([table, "", *text.caption(game)])
