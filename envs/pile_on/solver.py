"""The exact solver of Pile-On: any win quickly, or a shortest one."""

from typing import Any

import numpy as np

from ..core import checks
from ..core.arrays import Array, Ints, State
from ..kernels.jit import allocating_kernel, inline, kernel
from ..kernels.prng import derive
from . import deals, optimised, rules
from .rules import PILE, count_of, counted
from .solvability import MAX_BREAKS, find_digs, solvable
from .table import CLASSIC_PLACES

LIMIT = 30_000_000  # moves that the search for a shortest win may try: some seconds

_LONGEST = 400  # each of at most 39 digs takes a few moves
_MOST_MOVES = 256  # legal ones in a position, with one space standing for all
_SLICE = 2**19  # moves that the search tries before Python can hear Ctrl-C again
_MOST_FAILURES = 2**23  # positions that it remembers, in 16 bytes each


class SearchLimitError(ValueError):
    """The game can be won, but finding a shortest win takes more work than is allowed."""


def solve(
    piles: Any, optimal: bool = False, *, limit: int = LIMIT
) -> list[tuple[int, int, int]] | None:
    """Moves `(source, target, count)` that win, or None if it is proved that none do.

    Args:
        piles: The ranks in every place of a Pile-On table, bottom card first; `[]` is a space.
        optimal: Whether to find a shortest win, and not just any.
        limit: The moves that the search for a shortest win may try. The default takes some
            seconds. Past it, a `ValueError` says so.
    """
    games = deals.game_from_piles(piles)
    optimal, limit = checks.flag("optimal", optimal), checks.whole_number("limit", limit, 1)
    won, actions = shortest_plan(games, limit) if optimal else any_plan(games)
    return [rules.decode(len(piles), action) for action in actions.tolist()] if won else None


@inline
def room_on_mixed(game: State, source: int) -> int:
    """How many cards of the source's top rank the other mixed piles can take."""
    room = 0
    for target in range(game.places):
        if target != source and game.top[target] == game.top[source] and rules.base(game, target):
            room += PILE - game.height[target]
    return room


@inline
def _roomiest(game: State, source: int, mixed: bool) -> int:
    """The mixed or one-rank pile that takes most of the source's run, or -1."""
    best, most = -1, 0
    for target in range(game.places):
        if game.height[target] and (rules.base(game, target) > 0) == mixed:
            count = optimised.most_cards(game, source, target)
            if count > most:
                best, most = target, count
    return best


@inline
def without_a_space(game: State, source: int) -> int:
    """Where to move to, if the source's whole run can go onto other piles; else -1."""
    target = _roomiest(game, source, False)
    if target < 0 and room_on_mixed(game, source) >= game.run[source]:
        return _roomiest(game, source, True)
    return target


@inline
def _step_towards(game: State, place: int) -> tuple[int, int]:
    """The next move towards clearing the run off `place`, or with -1 towards the final order."""
    if place >= 0:
        target = without_a_space(game, place)
        if target < 0:
            target = optimised.first_space(game)
        if target >= 0:
            return place, target
    for source in range(game.places):  # free a space
        if game.height[source] and rules.base(game, source) == 0:
            target = without_a_space(game, source)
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
        count = optimised.most_cards(game, source, target)
        actions[length] = rules.encode(game.places, source, target, count)
        length += 1
        digs += optimised.move(game, source, target, count)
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
    space = optimised.first_space(game)
    for target in range(game.places):
        into_space = target == space
        if game.height[target] == PILE or (game.height[target] == 0 and not into_space):
            continue
        for source in range(game.places):
            if game.run[source] == PILE:
                continue
            for count in range(1, optimised.most_cards(game, source, target) + 1):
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
def _is_new(game: State, allowance: int, failures: Ints) -> bool:
    """Whether `failures` lacks this position, in any order of its one-rank piles. It is added.

    It is stored whole, not as a hash. A mixed pile's cards follow from its base and run. The rest
    of a rank lies in one-rank piles, and counting a pile of two as 3 and any other as 1 gives each
    way to split it another sum.
    """
    mixed, splits = (allowance + 1) << (3 * CLASSIC_PLACES), 0
    for place in range(game.places):
        below = rules.base(game, place)
        if below:
            mixed |= (below + 3 * (game.run[place] - 1)) << (3 * place)
        elif game.height[place]:
            splits += counted(game.top[place], 3 if game.run[place] == 2 else 1)
    slot = derive(mixed, splits) & (len(failures) - 1)
    new: bool = (failures[slot, 0] != mixed) | (failures[slot, 1] != splits)
    failures[slot, 0], failures[slot, 1] = mixed, splits
    return new


@kernel
def _search(games: Array, path: Ints, moves: Ints, failures: Ints, depth: int, tries: int) -> int:
    """Go on from `depth` until the game is won or the tries are spent, and give the new depth.

    For each depth, `games` has the position, and `moves` what can be played there.
    """
    actions, allowances, untried = path[0], path[1], path[2]
    while tries and not games[depth].won:
        if untried[depth] == 0:
            if depth == 0:
                allowances[0] += 1
                untried[0] = _list_moves(games[0], allowances[0], moves[0])
            depth = max(depth - 1, 0)
            continue
        tries -= 1
        untried[depth] -= 1
        actions[depth], waste = divmod(moves[depth, untried[depth]], 4)
        games[depth + 1] = games[depth]
        game = games[depth + 1]
        source, target, count = optimised.decode(game.places, actions[depth])
        optimised.move(game, source, target, count)
        allowance = allowances[depth] - waste
        # A position that failed with some allowance fails with it again.
        if not game.lost and _is_new(game, allowance, failures):
            depth += 1
            allowances[depth] = allowance
            untried[depth] = _list_moves(game, allowance, moves[depth])
    return depth


def shortest_plan(start: Array, limit: int = LIMIT) -> tuple[bool, Ints]:
    """Like `any_plan`, by depth-first searches that allow one more wasted move each time.

    Raises `SearchLimitError` once it has tried `limit` moves.
    """
    if not solvable(start)[0]:
        return False, np.empty(0, np.int64)
    games, moves = np.empty(_LONGEST, rules.STATE), np.empty((_LONGEST, _MOST_MOVES), np.int64)
    path, failures = np.zeros((3, _LONGEST), np.int64), np.zeros((2**11, 2), np.int64)
    games[0], path[1, 0] = start[0], -1
    depth = tried = 0
    while not games["won"][depth]:
        if tried >= limit:
            raise SearchLimitError(
                f"the game can be won, but no shortest win was found within the limit of "
                f"{limit:,} tried moves: ask for any win, or raise the limit"
            )
        if tried >= 2 * len(failures) < 2 * _MOST_FAILURES:
            failures = np.zeros((8 * len(failures), 2), np.int64)  # forgetting costs only time
        tries = min(2 * len(failures), _SLICE, limit - tried)
        depth = _search(games, path, moves, failures, depth, tries)
        tried += tries
    return True, path[0, :depth].copy()
