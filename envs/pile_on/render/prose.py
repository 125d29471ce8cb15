"""Pile-On in sentences, and its moves read from words. See `pilegym.envs.text`."""

import re

import numpy as np

from ...core.arrays import Array, Masks
from ...core.cards import RANKS, counted, rank_names
from ..rules import decode, encode
from ..table import Table
from .text import run_of

_MOVE = re.compile(
    r"(?:from )?(?:pile )?([0-9]{1,2}) to (?:pile )?([0-9]{1,2})(?: \(([1-9]) cards?\))?"
)


def rules(observation: Array) -> str:
    capacity, numbered = Table.of_observation(observation).capacity, observation.max() > RANKS
    cards = "A card's number is its rank" if numbered else "Suits play no part, and T is a Ten"
    return (
        f"You are playing Pile-On, a patience. {cards}. A move takes one or more cards of one rank "
        "off the top of a pile, and puts them on a top card of that rank or on an empty pile. A "
        f"pile holds at most {capacity} cards. A move that names no number of cards takes as many "
        f"as it can. You win when the {capacity} cards of every rank lie together in one pile. You "
        "lose when cards can only be shifted to and fro, or when your moves run out."
    )


def table(observation: Array) -> str:
    names = rank_names(observation.max())
    piles = [" ".join(names[rank] for rank in pile) for pile in _piles(observation)]
    lines = [f"Pile {place}: {pile or 'empty'}" for place, pile in enumerate(piles)]
    return "\n".join(["The piles, from the bottom card to the top card:", *lines])


def moves(observation: Array, mask: Masks) -> list[str]:
    size, actions = Table.of_observation(observation), np.flatnonzero(mask).tolist()
    if len(mask) == size.actions(compact=True):
        return ["from {} to {}".format(*divmod(action, size.places)) for action in actions]
    return [move(size, action) for action in actions]


def move(size: Table, action: int) -> str:
    source, target, count = decode(size.places, action, size.capacity)
    return f"from {source} to {target} ({counted(count, 'card')})"


def read_move(words: str, observation: Array, mask: Masks) -> int | None:
    size, found = Table.of_observation(observation), _MOVE.fullmatch(words)
    if not found or max(source := int(found[1]), target := int(found[2])) >= size.places:
        return None
    piles = _piles(observation)
    most = max(min(run_of(piles[source]), size.capacity - len(piles[target])), 1)
    count = int(found[3] or most)
    if len(mask) == size.actions(compact=True):
        return source * size.places + target if count == most else None
    fits = count <= size.capacity
    return encode(size.places, source, target, count, size.capacity) if fits else None


def _piles(observation: Array) -> list[list[int]]:
    slots = observation.reshape(-1, Table.of_observation(observation).capacity)
    return [[rank for rank in pile if rank] for pile in slots.tolist()]
