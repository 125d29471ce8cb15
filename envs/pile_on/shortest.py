"""A shortest win of Pile-On, by depth-first searches that allow one more wasted move each time.

A game needs at least (runs in all piles) - (ranks at the bottom of some pile) more moves. A move's
*waste* is 1 plus what it adds to that bound, so 0 for a perfect move.

`piles` is as in `digs.py`, and stays as dealt: a base never grows, so a position is each pile's
base, run and top rank. These are the rows of `position`, with the piles on each rank as a fourth.
"""

import itertools

import numpy as np

from ..core.arrays import Array, Ints
from ..kernels.jit import inline, kernel
from .digs import MOST_WORDS, base_under, holds, measure, put, slot_of
from .rules import BY_RANK

_SLICE = 2**19  # moves that the search tries before Python can hear Ctrl-C again
# By the size of a one-rank pile. Each way to split a rank's cards among such piles has its own sum.
_SPLIT_CODES = np.array([0, 0, 1, 5, 12, 25, 31, 33, 34])


@inline
def _mark(key: Ints, piles: Array, position: Ints, place: int, sign: int) -> None:
    """Add a pile to the key, which is the same for any order of the one-rank piles."""
    base, run, half = position[0, place], position[1, place], 2 if piles.shape[1] <= 4 else 3
    field = place if base else len(piles) + max(position[2, place] - 1, 0)
    code = base << half | run if base else _SPLIT_CODES[run]
    word, at = divmod(field, 16) if half == 2 else divmod(field, 10)
    key[word] += sign * code << 2 * half * at


@kernel
def _begin(piles: Array, position: Ints, key: Ints) -> int:
    """Fill in the start, and give its bound."""
    bases, runs, tops, bottoms = position[0], position[1], position[2], position[3]
    bound = measure(piles, runs, bases)
    for place in range(len(piles)):
        if runs[place]:
            runs[place] -= bases[place]
            tops[place] = piles[place, bases[place]]
            bound += bottoms[piles[place, 0]] > 0
            bottoms[piles[place, 0]] += 1
            _mark(key, piles, position, place, 1)
    return bound


@inline
def _list_moves(piles: Array, position: Ints, allowance: int, moves: Ints) -> int:
    """List the moves that waste at most `allowance`, a byte for each number. Returns how many."""
    bases, runs, tops, bottoms = position[0], position[1], position[2], position[3]
    places, capacity = piles.shape
    listed = spaces = 0
    for target in range(places):
        into_space, room = runs[target] == 0, capacity - bases[target] - runs[target]
        spaces += into_space
        if room == 0 or (into_space and spaces > 1):
            continue
        for source in range(places):
            run, rank = runs[source], tops[source]
            if (rank != tops[target] and not into_space) or source == target or run == capacity:
                continue
            for count in range(1, min(run, room) + 1):
                emptied = count == run and bases[source] == 0
                waste = (count < run) + (into_space and bottoms[rank] > 0)
                waste += emptied and bottoms[rank] == 1
                if waste > allowance or (emptied and into_space):
                    continue
                moves[listed] = waste << 24 | source << 16 | target << 8 | count
                listed += 1
                if allowance == 0 and not into_space and bases[target] == 0 and bottoms[rank] == 1:
                    # With no move to waste the rank must end here, so nothing is gained by waiting.
                    moves[0] = moves[listed - 1]
                    return 1
    return listed


@inline
def _unpack(move: int) -> tuple[int, int, int]:
    return move >> 16 & 255, move >> 8 & 255, move & 255


@inline
def _set_pile(
    key: Ints, piles: Array, position: Ints, place: int, base: int, height: int, rank: int
) -> None:
    """Leave `height` cards in a pile: a run of `rank` on `base`, or else the run under that."""
    _mark(key, piles, position, place, -1)
    position[3, rank] += (height > 0) - (position[1, place] > 0)
    if height == base:
        base = base_under(piles, place, height)
        rank = piles[place, base] if height else 0
    position[0, place], position[1, place], position[2, place] = base, height - base, rank
    _mark(key, piles, position, place, 1)


@inline
def _add_cards(key: Ints, piles: Array, position: Ints, place: int, count: int, rank: int) -> None:
    base = position[0, place]
    _set_pile(key, piles, position, place, base, base + position[1, place] + count, rank)


@kernel
def _search(
    piles: Array, position: Ints, key: Ints, path: Ints, failed: Ints, depth: int, tries: int
) -> tuple[int, int]:
    """Go on from `depth` until the tries are spent. Gives the new depth, and the tries left.

    The depth ends as -1 if there is no win, and as the last row of `path` at a win. A row has the
    allowance, how many moves are left to try (-1 until they are listed), the source's base before
    the move that is being tried, and the moves.
    """
    allowances, untried, bases, moves = path[:, 0], path[:, 1], path[:, 2], path[:, 3:]
    while tries and 0 <= depth < len(path) - 1:
        if untried[depth] < 0:
            untried[depth] = _list_moves(piles, position, allowances[depth], moves[depth])
        if untried[depth] == 0:
            depth -= 1
            if depth >= 0:
                source, target, count = _unpack(moves[depth, untried[depth]])
                rank, height = position[2, target], position[0, source] + position[1, source]
                _add_cards(key, piles, position, target, -count, rank)
                _set_pile(key, piles, position, source, bases[depth], height + count, rank)
            continue
        tries -= 1
        untried[depth] -= 1
        move = moves[depth, untried[depth]]
        source, target, count = _unpack(move)
        rank, bases[depth] = position[2, source], position[0, source]
        _add_cards(key, piles, position, source, -count, rank)
        _add_cards(key, piles, position, target, count, rank)
        depth += 1
        allowance = allowances[depth] = allowances[depth - 1] - (move >> 24)
        # A position that failed with some allowance fails with it again, and with less.
        row = failed[slot_of(key, len(failed))]
        untried[depth] = 0
        if not holds(row, key) or row[-1] <= allowance:
            put(row, key)
            row[-1], untried[depth] = allowance + 1, -1
    return depth, tries


def shortest_moves(piles: Array, limit: int) -> list[tuple[int, int, int]] | None:
    """A shortest win of a winnable position, or None once `limit` moves have been tried."""
    places, capacity = piles.shape
    position = np.zeros((4, max(places, BY_RANK)), np.int64)
    words = -((places + int(piles.max())) // -(16 if capacity <= 4 else 10))
    key, failed = np.zeros(words, np.int64), np.zeros((2**11, words + 1), np.int64)
    bound, tried = _begin(piles, position, key), 0
    for allowance in itertools.count():
        path = np.empty((bound + allowance + 1, 3 + 2 * piles.size), np.int64)
        path[0, :2], depth = (allowance, -1), 0
        while 0 <= depth < len(path) - 1:
            if tried >= limit:
                return None
            if tried >= len(failed) and 2 * failed.size <= MOST_WORDS:
                slots = len(failed) * (8 if 8 * failed.size <= MOST_WORDS else 2)
                failed = np.zeros((slots, words + 1), np.int64)  # forgetting costs only time
            tries = min(len(failed), _SLICE, limit - tried)
            depth, left = _search(piles, position, key, path, failed, depth, tries)
            tried += tries - left
        if depth >= 0:
            break
    return [_unpack(int(row[3 + row[1]])) for row in path[:-1]]
