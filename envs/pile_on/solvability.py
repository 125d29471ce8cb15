"""Whether a game of Pile-On can be won, by searches over how deep each pile is dug.

A *dig* is a macro-action that clears the run off a mixed pile, and so removes one break. All other
moves can be undone, so positions with the same bases are equally good. A search state is the
bases' heights, two bits a place: the state itself, not a hash of it.
"""

import numpy as np

from ..core.arrays import Array, Ints, State
from ..core.cards import RANKS
from ..kernels.jit import allocating_kernel, inline, kernel
from . import rules
from .deals import numbered_games
from .rules import PILE, counted, needs_place

MAX_BREAKS = RANKS * (PILE - 1)
WINS = 63  # what `digs_left` gives for a game that can be won
MEMO = 1 << 14  # entries, each a position's number, a search state, and its digs left
STACK = (MAX_BREAKS + 1, 6)


@inline
def bases_of(game: State) -> int:
    bases = 0
    for place in range(game.places):
        bases |= rules.base(game, place) << (2 * place)
    return bases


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
    free += counted(uncovered, below - left)
    room += counted(uncovered, PILE - left if left else 0) - counted(cleared, PILE - below)
    slack -= needs_place(free, room, cleared) + needs_place(free, room, uncovered)
    return left, free, room, slack + (left == 0)


@allocating_kernel
def find_digs(games: Array, row: int, order: Ints) -> bool:
    """Whether game `row` can be won. If so, `order` gets the place to dig for each break."""
    game = games[row]
    # Each row of the stack: depth, place dug, bases, free cards, room, slack
    stack = np.empty((MAX_BREAKS * RANKS + 1, 6), np.int64)
    free, room, slack = rules.tally(game)
    _put(stack, 0, (0, 0, bases_of(game), free, room, slack))
    size = 1
    seen = {-1}
    while size:
        size -= 1
        depth, bases = stack[size, 0], stack[size, 2]
        if bases in seen:
            continue
        seen.add(bases)
        if depth:
            order[depth - 1] = stack[size, 1]
        if bases == 0:
            return True
        free, room, slack = stack[size, 3], stack[size, 4], stack[size, 5]
        siblings = size
        for place in range(game.places):
            below = (bases >> (2 * place)) & 3
            if below and rules.can_dig(free, room, slack, rules.rank_at(game, place, below), below):
                left, new_free, new_room, new_slack = dig(game, place, below, free, room, slack)
                new_bases = bases - ((below - left) << (2 * place))
                _put(stack, size, (depth + 1, place, new_bases, new_free, new_room, new_slack))
                size += 1
                # The dig that leaves most slack ends up on top, and is tried first.
                if size - siblings > 1 and stack[size - 2, 5] > new_slack:
                    for column in range(6):
                        upper = stack[size - 1, column]
                        stack[size - 1, column] = stack[size - 2, column]
                        stack[size - 2, column] = upper
    return False


@inline
def _put(stack: Ints, row: int, values: tuple[int, int, int, int, int, int]) -> None:
    cells = stack[row]
    cells[0], cells[1], cells[2], cells[3], cells[4], cells[5] = values


@allocating_kernel
def solvable(games: Array) -> Array:
    """For each game, whether it can be won."""
    order = np.empty(MAX_BREAKS, np.int64)
    answers = np.empty(len(games), np.bool_)
    for row in range(len(games)):
        answers[row] = find_digs(games, row, order)
    return answers


def solvable_numbers(first: int, count: int, ranks: int, spaces: int) -> Array:
    """For each of `count` numbered deals from `first` on, whether it can be won."""
    return solvable(numbered_games(range(first, first + count), ranks, spaces))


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
    bases, breaks = bases_of(game), game.breaks - (first >= 0)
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
            _put(stack, depth, (bases, free, room, slack, tried | 1 << best, longest))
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
