"""Whether a position of Pile-On can be won, by a search over how deep each pile is dug.

A *dig* is a macro-action that clears the run off a mixed pile, and so removes one break. All other
moves can be undone, so positions with the same bases are equally good, and a search state is the
bases' heights. A rank's *surplus* is its free cards less its room, which `rules.py` explains.

`piles` is an int8 array of ranks by place and level, so this compiles once for all tables.
"""

import numpy as np

from ..core.arrays import Array, Ints
from ..kernels.jit import allocating_kernel, inline
from ..kernels.prng import below, derive
from ..kernels.simd import bit_length, scratch
from .rules import BY_RANK
from .table import MAX_PLACES

WINNABLE, UNWINNABLE, UNDECIDED = 1, 0, -1
LIMIT = 10_000_000  # states that the search may enter: some seconds
ONE_DECK = 52  # cards

MOST_WORDS = 2**24  # in the table of failed states: 128 MB
_FIRST_ATTEMPT = 1000  # states


@inline
def base_under(piles: Array, place: int, height: int) -> int:
    """The base of the pile's lowest `height` cards."""
    base = max(height - 1, 0)
    while base and piles[place, base - 1] == piles[place, base]:
        base -= 1
    return base


@inline
def measure(piles: Array, heights: Array, bases: Array) -> int:
    """Note each pile's height and base. Returns the breaks."""
    breaks = 0
    for place in range(len(piles)):
        height = 0
        while height < piles.shape[1] and piles[place, height]:
            breaks += height > 0 and piles[place, height] != piles[place, height - 1]
            height += 1
        heights[place], bases[place] = height, base_under(piles, place, height)
    return breaks


@inline
def tally(piles: Array, bases: Array, surplus: Array) -> int:
    """Note each rank's surplus once the piles are dug down to `bases`. Returns the slack."""
    slack, capacity = 0, piles.shape[1]
    for rank in range(len(surplus)):
        surplus[rank] = 0
    for place in range(len(piles)):
        base = bases[place]
        for level in range(base, capacity):
            surplus[piles[place, level]] += 1
        if base:
            surplus[piles[place, base]] -= capacity - base
        slack += base == 0
    for rank in range(1, len(surplus)):
        slack -= surplus[rank] > 0
    return slack


@inline
def try_dig(piles: Array, place: int, base: int, surplus: Array, slack: int) -> tuple[int, int]:
    """The base and the slack that a dig would leave. The slack is -1 if it cannot be made."""
    room = piles.shape[1] - base
    slack -= -room < surplus[piles[place, base]] <= 0
    if slack < 0:
        return base, -1
    left, uncovered = base_under(piles, place, base), surplus[piles[place, base - 1]]
    if left:
        return left, slack + (0 < uncovered <= room)
    return left, slack + 1 - (-base < uncovered <= 0)


@inline
def count_dig(piles: Array, place: int, base: int, left: int, surplus: Array, sign: int) -> None:
    room = piles.shape[1] - base
    surplus[piles[place, base]] += sign * room
    surplus[piles[place, base - 1]] += sign * (-room if left else base)


@inline
def slot_of(key: Ints, slots: int) -> int:
    """A key's row in a table. A later key may take the row, which costs only time."""
    mixed = 0
    for word in range(len(key)):
        mixed = ((mixed ^ mixed >> 32) + key[word]) * 0x1E3779B97F4A7C15
    return mixed >> (65 - bit_length(slots)) & (slots - 1)


@inline
def holds(row: Ints, key: Ints) -> bool:
    """Tables store whole keys, so that no answer rests on a hash."""
    unlike = 0
    for word in range(len(key)):
        unlike |= row[word] ^ key[word]
    return unlike == 0


@inline
def put(row: Ints, key: Ints) -> None:
    for word in range(len(key)):
        row[word] = key[word]


@inline
def _list_digs(
    piles: Array, bases: Array, surplus: Array, slack: int, salt: int, listed: Ints
) -> int:
    """List the digs as `merit * 128 + place`, the most promising last. Returns how many."""
    count = 0
    for place in range(len(piles)):
        base = bases[place]
        left, merit = try_dig(piles, place, base, surplus, slack) if base else (0, -1)
        if merit < 0:
            continue
        if salt:  # it is best to dig ranks that have a place, and to dig the piles evenly
            has_place = surplus[piles[place, base]] > 0
            merit = 32 * merit + 16 * has_place + 2 * left + below(salt, place, 4)
        # The unsalted order is only roughly sorted. The `solver` agent's moves rest on it.
        at, lowest = count, 0 if salt else max(count - 1, 0)
        while at > lowest and listed[at - 1] > merit * 128 + place:
            listed[at] = listed[at - 1]
            at -= 1
        listed[at] = merit * 128 + place
        count += 1
    return count


@inline
def _descend(
    piles: Array,
    bases: Array,
    surplus: Array,
    stack: Ints,
    failed: Ints,
    order: Ints,
    salt: int,
    depth: int,
    states: int,
) -> tuple[int, int]:
    """Go on from `depth` until the states are spent. Gives the new depth, and the states left.

    The depth ends as -1 if there is no win, and as the last row of `stack` at a win. That row has
    the key: the cards dug off each base, in three bits. Each other has the digs to try, how many
    are left (-1 until they are listed), the slack, and the base that is being dug.
    """
    untried, slacks, dug = stack[:, -3], stack[:, -2], stack[:, -1]
    key = stack[-1, : failed.shape[1]]
    while states and 0 <= depth < len(stack) - 1:
        if untried[depth] < 0:
            noise = derive(salt, depth) if salt else 0
            untried[depth] = _list_digs(piles, bases, surplus, slacks[depth], noise, stack[depth])
        if untried[depth] == 0:
            put(failed[slot_of(key, len(failed))], key)
            depth -= 1
            if depth >= 0:
                place, base = order[depth], dug[depth]
                count_dig(piles, place, base, bases[place], surplus, -1)
                _mark(key, place, bases[place] - base)
                bases[place] = base
            continue
        untried[depth] -= 1
        place = order[depth] = stack[depth, untried[depth]] % 128
        base = dug[depth] = bases[place]
        left, slack = try_dig(piles, place, base, surplus, slacks[depth])
        _mark(key, place, base - left)
        if holds(failed[slot_of(key, len(failed))], key):
            _mark(key, place, left - base)
            continue
        count_dig(piles, place, base, left, surplus, 1)
        bases[place], depth, states = left, depth + 1, states - 1
        untried[depth], slacks[depth] = -1, slack
    return depth, states


@inline
def _mark(key: Ints, place: int, cards: int) -> None:
    key[place // 21] += cards << (place % 21 * 3)


@allocating_kernel
def search(piles: Array, order: Ints, limit: int) -> tuple[int, int]:
    """WINNABLE, UNWINNABLE, or UNDECIDED after `limit` states; and the states that it entered.

    A win's digs go into `order`, a place for each break.

    The search is depth first. An early mistake can take long to refute on a large table, so there
    it starts again ever less often, in another order, and keeps the states that have failed.
    """
    heights, bases, surplus = scratch(MAX_PLACES), scratch(MAX_PLACES), scratch(BY_RANK)
    breaks, words = measure(piles, heights, bases), (len(piles) + 20) // 21
    stack = np.empty((breaks + 1, len(piles) + 3), np.int64)
    failed = np.zeros((256, words), np.int64)
    restart = limit if heights.sum() <= ONE_DECK else _FIRST_ATTEMPT
    depth = states = salt = 0
    while 0 <= depth < breaks and states < limit:
        if states == restart:
            salt, restart, depth = states, states + states // 4 + _FIRST_ATTEMPT, 0
            measure(piles, heights, bases)
        if states == salt:
            stack[-1], stack[0, -3], stack[0, -2] = 0, -1, tally(piles, bases, surplus)
        if 4 * states >= len(failed) and 8 * failed.size <= MOST_WORDS:
            known, failed = failed, np.zeros((8 * len(failed), words), np.int64)
            for row in known:
                put(failed[slot_of(row, len(failed))], row)
        most = min(len(failed) // 4, restart - states, limit - states)
        depth, left = _descend(piles, bases, surplus, stack, failed, order, salt, depth, most)
        states += most - left
    return WINNABLE if depth == breaks else UNWINNABLE if depth < 0 else UNDECIDED, states
