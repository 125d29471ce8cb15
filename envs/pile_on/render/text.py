"""Pile-On in words and letters."""

from itertools import takewhile

from ...core.arrays import State
from ...core.cards import RANK_LETTERS
from ...drawing.card import counted, rank_in_words
from ..deals import Piles, piles_of
from ..rules import PILE
from .scene import FANS_IN_A_ROW, last_move


def compact(piles: Piles) -> str:
    """A position on one line, each pile bottom first: `JQT7 2KQ6 ... - -`."""
    return " ".join("".join(RANK_LETTERS[rank] for rank in pile) or "-" for pile in piles)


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
    verdict = ", won" if game["won"] else ", lost" if game["lost"] else ""
    return "\n".join([*lines, f"step {game['steps']}, {game['breaks']} breaks{verdict}"]) + "\n"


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
