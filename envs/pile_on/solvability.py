"""Whether a game of Pile-On can be won, by an exact search over how deep each pile is dug.

Moves that remove no break can be undone, so positions with the same bases are equally good. A
search state is the bases' heights, two bits a place: the state itself, not a hash of it.
"""

import numpy as np

from ..core.arrays import Array, Ints, State
from ..core.cards import RANKS, SUITS
from ..kernels.jit import allocating_kernel, inline
from . import rules
from .deals import deal_numbered
from .rules import MAX_PLACES, PILE, counted, needs_place

MAX_BREAKS = RANKS * (PILE - 1)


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
    bases = 0
    for place in range(game.places):
        bases |= rules.base(game, place) << (2 * place)
    free, room, slack = rules.tally(game)
    _put(stack, 0, (0, 0, bases, free, room, slack))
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
    stack[row, 0], stack[row, 1], stack[row, 2], stack[row, 3], stack[row, 4], stack[row, 5] = (
        values
    )


@allocating_kernel
def solvable(games: Array) -> Array:
    """For each game, whether it can be won."""
    order = np.empty(MAX_BREAKS, np.int64)
    answers = np.empty(len(games), np.bool_)
    for row in range(len(games)):
        answers[row] = find_digs(games, row, order)
    return answers


@allocating_kernel
def solvable_numbers(first: int, count: int, ranks: int, spaces: int) -> Array:
    """For each of `count` numbered deals from `first` on, whether it can be won."""
    games = np.zeros(1, rules.STATE)
    games[0].ranks, games[0].places = ranks, min(ranks + spaces, MAX_PLACES)
    deck = np.empty(RANKS * SUITS, np.int8)
    order = np.empty(MAX_BREAKS, np.int64)
    answers = np.empty(count, np.bool_)
    for index in range(count):
        deal_numbered(games[0], first + index, deck)
        answers[index] = find_digs(games, 0, order)
    return answers
