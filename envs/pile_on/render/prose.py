"""Pile-On in sentences, and its moves read from words. See `pilegym.envs.text`."""

import re
from itertools import takewhile

import numpy as np

from ...core.arrays import Array, Masks
from ...core.cards import RANK_LETTERS, counted
from ..rules import PILE, decode, encode

_MOVE = re.compile(
    r"(?:from )?(?:pile )?([0-9]{1,2}) to (?:pile )?([0-9]{1,2})(?: \(([1-4]) cards?\))?"
)


def rules(observation: Array) -> str:
    return (
        "You are playing Pile-On, a patience. Suits play no part, and T is a Ten. A move takes one "
        "or more cards of one rank off the top of a pile, and puts them on a top card of that rank "
        f"or on an empty pile. A pile holds at most {PILE} cards. A move that names no number of "
        f"cards takes as many as it can. You win when the {PILE} cards of every rank lie together "
        "in one pile. You lose when cards can only be shifted to and fro, or when your moves run "
        "out."
    )


def table(observation: Array) -> str:
    piles = [" ".join(RANK_LETTERS[rank] for rank in pile) for pile in _piles(observation)]
    lines = [f"Pile {place}: {pile or 'empty'}" for place, pile in enumerate(piles)]
    return "\n".join(["The piles, from the bottom card to the top card:", *lines])


def moves(observation: Array, mask: Masks) -> list[str]:
    places, actions = len(observation) // PILE, np.flatnonzero(mask).tolist()
    if _is_compact(places, mask):
        return ["from {} to {}".format(*divmod(action, places)) for action in actions]
    return [move(places, action) for action in actions]


def move(places: int, action: int) -> str:
    source, target, count = decode(places, action)
    return f"from {source} to {target} ({counted(count, 'card')})"


def read_move(words: str, observation: Array, mask: Masks) -> int | None:
    places, found = len(observation) // PILE, _MOVE.fullmatch(words)
    if not found or max(source := int(found[1]), target := int(found[2])) >= places:
        return None
    piles = _piles(observation)
    run = len(list(takewhile(lambda rank: rank == piles[source][-1], piles[source][::-1])))
    most = max(min(run, PILE - len(piles[target])), 1)
    count = int(found[3] or most)
    if _is_compact(places, mask):
        return source * places + target if count == most else None
    return encode(places, source, target, count)


def _piles(observation: Array) -> list[list[int]]:
    return [[rank for rank in pile if rank] for pile in observation.reshape(-1, PILE).tolist()]


def _is_compact(places: int, mask: Masks) -> bool:
    return len(mask) == places * places
