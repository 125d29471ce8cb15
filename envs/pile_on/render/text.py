"""Pile-On as text, and what a picture of it shows."""

import math
from collections.abc import Iterator
from itertools import chain, takewhile
from typing import NamedTuple

from ...core.arrays import State
from ...core.cards import NO_SUIT, RANKS, Card, counted, rank_in_words, rank_names
from ..deals import Piles, piles_of, suits_of
from ..rules import decode
from ..table import Table

FANS_IN_A_ROW = 4
_COLUMNS_IN_A_ROW = 20
_LINE = 80  # characters
_MOST_SPACED_ROWS = 10  # more rows of fans get no blank lines, so that they fit on a screen

Cells = list[list[str]]  # each place's label, and then its slots


class Move(NamedTuple):
    source: int
    target: int
    cards: int


def cards_of(game: State) -> list[list[Card]]:
    """Each place's cards, bottom first."""
    piles = piles_of(game)
    if _highest(piles) > RANKS:
        return [[Card(rank, NO_SUIT) for rank in pile] for pile in piles]
    return [list(map(Card, *pile)) for pile in zip(piles, suits_of(game), strict=True)]


def last_move(game: State) -> Move | None:
    """The move of the last step, if that step moved anything."""
    if game["last_action"] < 0 or game["illegal"]:
        return None
    return Move(*decode(int(game["places"]), int(game["last_action"]), int(game["capacity"])))


def compact(piles: Piles) -> str:
    """A position on one line, each pile bottom first: `JQT7 2KQ6 -`, or `1 14 3 | 5 6 7 | -`."""
    names = rank_names(highest := _highest(piles))
    within, between = ("", " ") if highest <= RANKS else (" ", " | ")
    return between.join(within.join(names[rank] for rank in pile) or "-" for pile in piles)


def columns_in_a_row(places: int) -> int:
    """As many as make the rows about equally long."""
    return math.ceil(places / math.ceil(places / _COLUMNS_IN_A_ROW))


def draw(game: State, layout: str) -> str:
    """The table as plain text. Places are numbered from 0, as in actions."""
    piles, capacity = piles_of(game), int(game["capacity"])
    names, numbered = rank_names(_highest(piles)), _highest(piles) > RANKS
    width = 2 if numbered or layout == "columns" else 1
    slots = [[names[rank] for rank in pile] + ["."] * (capacity - len(pile)) for pile in piles]
    cells = [[slot.rjust(width) for slot in pile] for pile in slots]
    if layout == "fans":
        fans = [[f"{place:>2}:", *pile] for place, pile in enumerate(cells)]
        table = "\n".join(_fans(fans, len(" ".join(fans[0])), "   "))
    else:
        columns = [[f"{place:>2}", *pile] for place, pile in enumerate(cells)]
        table = _columns(columns, " ", underlined=numbered)
    ending = ", won" if game["won"] else ", lost" if game["lost"] else ""
    return f"{table}\nstep {game['steps']}, {game['breaks']} breaks{ending}\n"


def draw_in_colour(game: State, layout: str) -> str:
    """The table for a terminal of 80 columns."""
    from ...core import colour

    move, capacity, places = last_move(game), int(game["capacity"]), []
    numbered = _highest(piles_of(game)) > RANKS  # then a place's number must not look like a card
    colon = ":" * (numbered and layout == "fans")
    for place, pile in enumerate(cards_of(game)):
        moved = move is not None and place in (move.source, move.target)
        label = colour.paint(f"{place:>2}{colon}", "bold reverse" if moved else "bold")
        unmoved = len(pile) - (move.cards if move and place == move.target else 0)
        faces = [colour.face(card, level >= unmoved) for level, card in enumerate(pile)]
        places.append([label, *faces] + [colour.space()] * (capacity - len(pile)))
    if layout == "fans":
        rows = _fans(places, 2 + len(colon) + 4 * capacity, "  ")
        table = ("\n\n" if len(rows) <= _MOST_SPACED_ROWS else "\n").join(rows)
    else:
        table = _columns(places, "  ", underlined=numbered)
    return "\n".join([table, "", *caption(game)])


def _fans(places: Cells, width: int, gap: str) -> list[str]:
    """Lines with as many places as fit, where each takes `width` characters."""
    in_a_row = min((_LINE + len(gap)) // (width + len(gap)), FANS_IN_A_ROW)
    return [gap.join(map(" ".join, row)) for row in _rows(places, in_a_row)]


def _columns(places: Cells, gap: str, underlined: bool) -> str:
    blocks = []
    for row in _rows(places, columns_in_a_row(len(places))):
        labels, *levels = zip(*row, strict=True)
        rule = [gap.join(["--"] * len(row))] * underlined
        blocks.append("\n".join([gap.join(labels), *rule, *map(" ".join, levels)]))
    return "\n\n".join(blocks)


def _rows(places: Cells, in_a_row: int) -> Iterator[Cells]:
    return (places[start : start + in_a_row] for start in range(0, len(places), in_a_row))


def _highest(piles: Piles) -> int:
    return max(chain(*piles))


def describe_move(piles: Piles, top: int, move: Move) -> str:
    """A move whose cards lie on top of the place `top`."""
    rank, (source, target, count) = piles[top][-1], move
    if _highest(piles) > RANKS:
        return f"{counted(count, 'card')} of rank {rank} from {source} to {target}"
    return f"{rank_in_words(rank, count)} from {source} to {target}"


def caption(game: State) -> tuple[str, str]:
    """What has just happened, and how the game stands."""
    move = last_move(game)
    if game["illegal"]:
        happened = f"Move {game['steps']}: illegal, so nothing moved"
    elif move is None:
        happened = "The deal"
    else:
        happened = f"Move {game['steps']}: {describe_move(piles_of(game), move.target, move)}"
    if game["won"]:
        return happened, "Won: every rank lies in one pile"
    if game["lost"]:
        return happened, "Lost: no useful move is left"
    finished = int((game["run"] == game["capacity"]).sum())
    breaks = counted(game["breaks"], "break")
    return happened, f"{finished} of {game['ranks']} piles finished, {breaks} left"


def run_of(pile: list[int]) -> int:
    """How many cards of one rank lie on top."""
    return len(list(takewhile(lambda rank: rank == pile[-1], reversed(pile))))


def explain_illegal(piles: Piles, source: int, target: int, count: int) -> str:
    """The rule that an illegal move breaks."""
    giving, taking = piles[source], piles[target]
    if source == target:
        return f"cards cannot move from pile {source} onto itself"
    if not giving:
        return f"pile {source} is empty"
    names = rank_names(_highest(piles))
    if count > (run := run_of(giving)):
        return f"only cards of one rank move together, and pile {source} has {run} on top"
    if taking and taking[-1] != giving[-1]:
        rank, shown = names[giving[-1]], names[taking[-1]]
        return f"{rank} goes only onto {rank} or into a space, and pile {target} shows {shown}"
    capacity = Table.of_piles(piles).capacity
    return f"a pile holds at most {capacity} cards, and pile {target} has {len(taking)}"
