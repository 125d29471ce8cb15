"""Whether games of Pile-On can be won: `digs.search` on their records, and a search that labels
many digs of one classic deal, whose state is the bases' heights, two bits a place.
"""

import numpy as np

from ..core.arrays import Array, Ints, State
from ..core.cards import RANKS
from ..kernels.jit import allocating_kernel, inline, kernel
from . import digs, rules
from .deals import MOST_CARDS, slots_of
from .rules import PILE, as_counts, needs_place

MAX_BREAKS = RANKS * (PILE - 1)
WINS = 63  # what `digs_left` gives for a game that can be won
MEMO = 1 << 14  # entries, each a position's number, a search state, and its digs left
STACK = (MAX_BREAKS + 1, 6)


class SearchLimitError(ValueError):
    """A search needs more work than is allowed."""


@allocating_kernel
def search(games: Array, row: int, order: Ints, limit: int) -> tuple[int, int]:
    """`digs.search` for game `row`."""
    game = games[row]
    piles = np.empty((np.int64(game.places), rules.capacity(game)), np.int8)
    for place in range(game.places):
        for level in range(rules.capacity(game)):
            piles[place, level] = rules.rank_at(game, place, level)
    return digs.search(piles, order, limit)


@allocating_kernel
def find_digs(games: Array, row: int, order: Ints) -> bool:
    """Whether game `row`, on a classic table, can be won. If so, `order` gets the places to dig."""
    return search(games, row, order, digs.LIMIT)[0] == digs.WINNABLE


@allocating_kernel
def _label(slots: Array, limit: int, labels: Array) -> None:
    order = np.empty(MOST_CARDS, np.int64)
    for row in range(len(slots)):
        labels[row] = digs.search(slots[row], order, limit)[0]


def solvability(games: Array, limit: int = digs.LIMIT) -> Array:
    """For each game `digs.WINNABLE`, `UNWINNABLE`, or `UNDECIDED` after `limit` states."""
    slots, labels = slots_of(games), np.empty(len(games), np.int8)
    size = 10_000 if games.dtype == rules.STATE else 1  # so that Ctrl-C is soon heard
    for at in range(0, len(games), size):
        _label(slots[at : at + size], limit, labels[at : at + size])
    return labels


def solvable(games: Array) -> Array:
    """For each game, whether it can be won. The first undecided one raises `SearchLimitError`."""
    if games.dtype == rules.STATE and digs.UNDECIDED not in (labels := solvability(games)):
        return np.asarray(labels == digs.WINNABLE)
    return np.array([winning_digs(piles) is not None for piles in slots_of(games)], np.bool_)


def winning_digs(piles: Array, limit: int = digs.LIMIT) -> Ints | None:
    """The place to dig for each break, or None if it is proved that there is no win."""
    order = np.empty(MOST_CARDS, np.int64)
    if (label := digs.search(piles, order, limit)[0]) == digs.UNDECIDED:
        raise SearchLimitError(
            f"the game is undecided: the search found neither a win nor a proof that there is "
            f"none within its limit of {limit:,} states"
        )
    return order if label == digs.WINNABLE else None


@inline
def dig(
    game: State, place: int, below: int, free: int, room: int, slack: int
) -> tuple[int, int, int, int]:
    """Clear the run off a base of `below` cards. Gives the new base, free cards, room and slack."""
    cleared = rules.rank_at(game, place, below)
    uncovered = rules.rank_at(game, place, below - 1)
    left = below - 1
    while left > 0 and rules.rank_at(game, place, left - 1) == uncovered:
        left -= 1
    slack += needs_place(free, room, cleared) + needs_place(free, room, uncovered)
    free += as_counts(uncovered, below - left)
    room += as_counts(uncovered, PILE - left if left else 0) - as_counts(cleared, PILE - below)
    slack -= needs_place(free, room, cleared) + needs_place(free, room, uncovered)
    return left, free, room, slack + (left == 0)


@inline
def is_easy(slack: int, breaks: int) -> bool:
    """Whether a win is all but certain. To stop here saves most of a search."""
    return breaks == 0 or slack >= 3 or (slack == 2 and breaks <= 18)


@kernel
def digs_left(games: Array, first: int, deal: int, exact: bool, memo: Ints, stack: Ints) -> int:
    """`WINS` if `games[0]` can be won, or else the most digs that can follow before it is lost.

    This is the search for many questions about one deal. It begins with a dig at the place `first`,
    which it does not count, or with none for -1. Unless `exact`, an easy position counts as won.
    `memo` starts as `np.zeros(MEMO)`, and `deal` is a positive number that is new for each deal.
    `stack` is scratch space of the shape `STACK`.
    """
    game = games[0]
    bases, breaks = 0, game.breaks - (first >= 0)
    for place in range(game.places):
        bases |= rules.base(game, place) << (2 * place)
    free, room, slack = rules.tally(game)
    if first >= 0:
        left, free, room, slack = dig(game, first, rules.base(game, first), free, room, slack)
        bases = bases & ~(3 << (2 * first)) | left << (2 * first)
    depth = tried = longest = 0
    while True:
        name, slot = deal << 34 | bases, (bases * 0x1E3779B1 >> 17) & (MEMO - 1)
        if tried == 0:
            if breaks == 0 or (not exact and is_easy(slack, breaks)):
                longest, tried = WINS, -1
            elif memo[slot] >> 6 == name:
                longest, tried = memo[slot] & 63, -1
        best, after, merit = -1, (0, 0, 0, 0), -99
        for place in range(game.places if longest != WINS and tried != -1 else 0):
            below = bases >> (2 * place) & 3
            if not below or tried >> place & 1:
                continue
            if not rules.can_dig(free, room, slack, rules.rank_at(game, place, below), below):
                tried |= 1 << place
                continue
            dug = dig(game, place, below, free, room, slack)
            if 4 * dug[3] - dug[0] > merit:  # the dig that leaves most slack is tried first
                best, after, merit = place, dug, 4 * dug[3] - dug[0]
        if best >= 0:
            for column, value in enumerate((bases, free, room, slack, tried | 1 << best, longest)):
                stack[depth, column] = value
            bases = bases & ~(3 << (2 * best)) | after[0] << (2 * best)
            _, free, room, slack = after
            depth, breaks, tried, longest = depth + 1, breaks - 1, 0, 0
            continue
        memo[slot] = name << 6 | longest
        if depth == 0:
            return longest
        depth, breaks, found = depth - 1, breaks + 1, min(longest + 1, WINS)
        bases, free, room, slack, tried, longest = stack[depth]
        longest = max(longest, found)
