"""Winning move lists for Pile-On: any one quickly, or a shortest one."""

import numpy as np

from ...envs.core.arrays import Array, Ints, State
from ...envs.kernels.jit import allocating_kernel, inline
from ...envs.pile_on import rules, tuned
from ...envs.pile_on.rules import PILE, count_of, counted
from ...envs.pile_on.solvability import MAX_BREAKS, find_digs
from .progress import room_on_mixed

_LONGEST = 400  # each of at most 39 digs takes a few moves
_MOST_MOVES = 256  # legal ones in a position, with one space standing for all


@inline
def _roomiest(game: State, source: int, mixed: bool) -> int:
    """The mixed or one-rank pile that takes most of the source's run, or -1."""
    best, most = -1, 0
    for target in range(game.places):
        if game.height[target] and (rules.base(game, target) > 0) == mixed:
            count = tuned.most_cards(game, source, target)
            if count > most:
                best, most = target, count
    return best


@inline
def _without_a_space(game: State, source: int) -> int:
    """Where to move to, if the source's whole run can go onto other piles; else -1."""
    target = _roomiest(game, source, False)
    if target < 0 and room_on_mixed(game, source) >= game.run[source]:
        return _roomiest(game, source, True)
    return target


@inline
def _step_towards(game: State, place: int) -> tuple[int, int]:
    """The next move towards clearing the run off `place`, or with -1 towards the final order."""
    if place >= 0:
        target = _without_a_space(game, place)
        if target < 0:
            target = tuned.first_space(game)
        if target >= 0:
            return place, target
    for source in range(game.places):  # free a space
        if game.height[source] and rules.base(game, source) == 0:
            target = _without_a_space(game, source)
            if target >= 0:
                return source, target
    raise AssertionError("the dig order promised a move")


@allocating_kernel
def any_plan(start: Array) -> tuple[bool, Ints]:
    """Whether the one game in `start` can be won, and actions that win it."""
    games = start.copy()
    game = games[0]
    actions = np.empty(_LONGEST, np.int64)
    order = np.empty(MAX_BREAKS, np.int64)
    if not find_digs(games, 0, order):
        return False, actions[:0]
    length = digs = 0
    while not game.won:
        source, target = _step_towards(game, order[digs] if game.breaks else -1)
        count = tuned.most_cards(game, source, target)
        actions[length] = rules.encode(game.places, source, target, count)
        length += 1
        digs += tuned.move(game, source, target, count)
    return True, actions[:length]


@inline
def _list_moves(game: State, allowance: int, moves: Ints) -> int:
    """List the moves that waste at most `allowance`, as `action * 4 + waste`. Returns how many.

    A game needs at least (runs in all piles) - (ranks) + (ranks at the bottom of no pile) more
    moves. A move's *waste* is 1 plus what it adds to that bound, so 0 for a perfect move.
    """
    bottoms = listed = 0
    for place in range(game.places):
        if game.height[place]:
            bottoms += counted(rules.rank_at(game, place, 0), 1)
    space = tuned.first_space(game)
    for target in range(game.places):
        into_space = target == space
        if game.height[target] == PILE or (game.height[target] == 0 and not into_space):
            continue
        for source in range(game.places):
            if game.run[source] == PILE:
                continue
            for count in range(1, tuned.most_cards(game, source, target) + 1):
                emptied = count == game.height[source]
                piles_on_rank = count_of(bottoms, game.top[source])
                waste = 1 - (count == game.run[source]) + (into_space and piles_on_rank > 0)
                waste += emptied and piles_on_rank == 1
                if waste > allowance or (emptied and into_space):
                    continue
                moves[listed] = rules.encode(game.places, source, target, count) * 4 + waste
                listed += 1
                one_rank = not into_space and rules.base(game, target) == 0
                if allowance == 0 and one_rank and piles_on_rank == 1:
                    # With no move to waste the rank must end here, so nothing is gained by waiting.
                    moves[0] = moves[listed - 1]
                    return 1
    return listed


@inline
def _state(game: State, allowance: int) -> tuple[int, int, int]:
    """Tells apart, exactly, the positions of one search that differ in more than order.

    A mixed pile's cards follow from its base and run. The rest of a rank lies in one-rank piles,
    and counting a pile of two as 3 and any other as 1 gives each way to split it another sum.
    """
    bases, runs, splits = allowance << 40, 0, 0
    for place in range(game.places):
        below = rules.base(game, place)
        if below:
            bases |= below << (2 * place)
            runs |= game.run[place] << (2 * place)
        elif game.height[place]:
            splits += counted(game.top[place], 3 if game.run[place] == 2 else 1)
    return bases, runs, splits


@allocating_kernel
def shortest_plan(start: Array) -> tuple[bool, Ints]:
    """Like `any_plan`, by depth-first searches that allow one more wasted move each time."""
    actions = np.empty(_LONGEST, np.int64)
    if not find_digs(start, 0, np.empty(MAX_BREAKS, np.int64)):
        return False, actions[:0]
    games = np.empty(_LONGEST, rules.STATE)  # the position at each depth
    moves = np.empty((_LONGEST, _MOST_MOVES), np.int64)
    untried = np.empty(_LONGEST, np.int64)
    allowances = np.empty(_LONGEST, np.int64)
    seen = {(-1, -1, -1)}  # a state that failed with some allowance fails with it again
    games[0] = start[0]
    allowances[0] = -1
    depth = 0
    while not games[depth].won:
        if depth == 0 and (allowances[0] < 0 or untried[0] == 0):
            allowances[0] += 1
            untried[0] = _list_moves(games[0], allowances[0], moves[0])
            continue
        if untried[depth] == 0:
            depth -= 1
            continue
        untried[depth] -= 1
        actions[depth], waste = divmod(moves[depth, untried[depth]], 4)
        games[depth + 1] = games[depth]
        game = games[depth + 1]
        source, target, count = tuned.decode(game.places, actions[depth])
        tuned.move(game, source, target, count)
        allowance = allowances[depth] - waste
        known = len(seen)
        if not game.lost:
            seen.add(_state(game, allowance))
        if len(seen) > known:
            depth += 1
            allowances[depth] = allowance
            untried[depth] = _list_moves(game, allowance, moves[depth])
    return True, actions[:depth]
