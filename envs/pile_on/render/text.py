"""Pile-On as text, and what a picture of it shows."""

from itertools import chain, takewhile
from typing import NamedTuple

from ...core.arrays import State
from ...core.cards import RANK_LETTERS, RANKS, Card, counted, rank_in_words, rank_names
from ..deals import Piles, piles_of
from ..rules import PILE, RANK_BITS, decode

FANS_IN_A_ROW = 4


class Move(NamedTuple):
    source: int
    target: int
    cards: int


def cards_of(game: State) -> list[list[Card]]:
    """Each place's cards, bottom first."""
    slots = game["cards"].reshape(-1, PILE)[: game["places"]].tolist()
    return [[Card(card & RANK_BITS, card >> 4) for card in pile if card] for pile in slots]


def last_move(game: State) -> Move | None:
    """The move of the last step, if that step moved anything."""
    if game["last_action"] < 0 or game["illegal"]:
        return None
    return Move(*decode(int(game["places"]), int(game["last_action"])))


def compact(piles: Piles) -> str:
    """A position on one line, each pile bottom first: `JQT7 2KQ6 -`, or `1 14 3 | 5 6 7 | -`."""
    names = rank_names(highest := max(chain(*piles)))
    within, between = ("", " ") if highest <= RANKS else (" ", " | ")
    return between.join(within.join(names[rank] for rank in pile) or "-" for pile in piles)


def draw(game: State, layout: str) -> str:
    """The table as plain text. Places are numbered from 0, as in actions."""
    piles = piles_of(game)
    slots = [[RANK_LETTERS[rank] for rank in pile] + ["."] * (PILE - len(pile)) for pile in piles]
    if layout == "fans":
        fans = [f"{place:>2}: {' '.join(pile)}" for place, pile in enumerate(slots)]
        starts = range(0, len(fans), FANS_IN_A_ROW)
        lines = ["   ".join(fans[start : start + FANS_IN_A_ROW]) for start in starts]
    else:
        lines = [" ".join(f"{place:>2}" for place in range(len(piles)))]
        lines += [" ".join(f"{pile[level]:>2}" for pile in slots) for level in range(PILE)]
    ending = ", won" if game["won"] else ", lost" if game["lost"] else ""
    return "\n".join([*lines, f"step {game['steps']}, {game['breaks']} breaks{ending}"]) + "\n"


def draw_in_colour(game: State, layout: str) -> str:
    """The table for a terminal of 80 columns."""
    from ...core import colour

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
    return "\n".join([table, "", *caption(game)])


def describe_move(piles: Piles, source: int, target: int, count: int) -> str:
    """A move that is yet to be made."""
    return _moving(piles[source][-1], source, target, count)


def caption(game: State) -> tuple[str, str]:
    """What has just happened, and how the game stands."""
    move = last_move(game)
    if game["illegal"]:
        happened = f"Move {game['steps']}: illegal, so nothing moved"
    elif move is None:
        happened = "The deal"
    else:
        happened = f"Move {game['steps']}: {_moving(int(game['top'][move.target]), *move)}"
    if game["won"]:
        return happened, "Won: every rank lies in one pile"
    if game["lost"]:
        return happened, "Lost: no useful move is left"
    finished = int((game["run"] == PILE).sum())
    breaks = counted(game["breaks"], "break")
    return happened, f"{finished} of {game['ranks']} piles finished, {breaks} left"


def _moving(rank: int, source: int, target: int, count: int) -> str:
    return f"{rank_in_words(rank, count)} from {source} to {target}"


def explain_illegal(piles: Piles, source: int, target: int, count: int) -> str:
    """The rule that an illegal move breaks."""
    giving, taking = piles[source], piles[target]
    if source == target:
        return f"cards cannot move from pile {source} onto itself"
    if not giving:
        return f"pile {source} is empty"
    rank = RANK_LETTERS[giving[-1]]
    run = len(list(takewhile(lambda card: card == giving[-1], reversed(giving))))
    if count > run:
        return f"only cards of one rank move together, and pile {source} has {run} on top"
    if taking and taking[-1] != giving[-1]:
        shown = RANK_LETTERS[taking[-1]]
        return f"{rank} goes only onto {rank} or into a space, and pile {target} shows {shown}"
    return f"a pile holds at most {PILE} cards, and pile {target} has {len(taking)}"
