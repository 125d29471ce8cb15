"""The exact solver of Pile-On: any win quickly, or a shortest one."""

from typing import Any

import numpy as np

from ..core import checks
from ..core.arrays import Array, Ints, State
from ..kernels.jit import allocating_kernel, inline
from . import deals, digs, optimised, rules
from .shortest import shortest_moves
from .solvability import SearchLimitError as SearchLimitError
from .solvability import winning_digs
from .table import Table

LIMIT = 30_000_000  # moves that the search for a shortest win may try: up to half a minute


def solve(
    piles: Any, optimal: bool = False, *, limit: int | None = None
) -> list[tuple[int, int, int]] | None:
    """Moves `(source, target, count)` that win, or None if it is proved that none do.

    Args:
        piles: The ranks in every place of a Pile-On table, bottom card first; `[]` is a space.
            A pile holds as many cards as there are of each rank.
        optimal: Whether to find a shortest win, and not just any.
        limit: The states that each search may try. By default, 10 million for any win and 30
            million for a shortest one. Past it, a `ValueError` says whether the game is
            undecided, or only its shortest win.
    """
    games, optimal = deals.game_from_piles(piles), checks.flag("optimal", optimal)
    table = Table.of_game(games[0])
    dig_limit, limit = checked_limits(limit, table)
    won, plan = shortest_plan(games, limit, dig_limit) if optimal else any_plan(games, dig_limit)
    places, capacity = table.places, table.capacity
    return [rules.decode(places, action, capacity) for action in plan.tolist()] if won else None


def checked_limits(limit: Any, table: Table) -> tuple[int, int]:
    """For the searches for any win and for a shortest one. A classic table is always decided."""
    if limit is None:
        return digs.LIMIT, LIMIT
    limit = min(checks.whole_number("limit", limit, 1), 2**62)
    return digs.LIMIT if table.classic else limit, limit


def any_plan(start: Array, limit: int = digs.LIMIT) -> tuple[bool, Ints]:
    """Whether the one game in `start` can be won, and actions that win it, all of them useful."""
    if (order := winning_digs(deals.slots_of(start)[0], limit)) is None:
        return False, np.empty(0, np.int64)
    return True, _carry_out(start.copy(), order)


def shortest_plan(
    start: Array, limit: int = LIMIT, dig_limit: int = digs.LIMIT
) -> tuple[bool, Ints]:
    """Whether the one game in `start` can be won, and the fewest actions that win it."""
    piles = deals.slots_of(start)[0]
    if winning_digs(piles, dig_limit) is None:
        return False, np.empty(0, np.int64)
    if (moves := shortest_moves(piles, limit)) is None:
        raise SearchLimitError(
            f"the game can be won, but no shortest win was found within the limit of "
            f"{limit:,} tried moves: ask for any win, or raise the limit"
        )
    return True, np.array(
        [rules.encode(len(piles), *move, piles.shape[1]) for move in moves], np.int64
    )


@inline
def _roomiest(game: State, source: int, mixed: bool) -> int:
    """The mixed or one-rank pile that takes most of the source's run, or -1."""
    best, most = -1, 0
    for target in range(game.places):
        if game.height[target] and (rules.base(game, target) > 0) == mixed:
            count = rules.most_cards(game, source, target)
            if count > most:
                best, most = target, count
    return best


@inline
def without_a_space(game: State, source: int) -> int:
    """Where to move to, if the source's whole run can go onto other piles; else -1."""
    target = _roomiest(game, source, False)
    if target < 0 and rules.room_on_mixed(game, source) >= game.run[source]:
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
def _carry_out(games: Array, order: Ints) -> Ints:
    """The actions that make these digs and then join each rank's piles."""
    game, actions, dug = games[0], [], 0
    while not game.won:
        source, target = _step_towards(game, order[dug] if game.breaks else -1)
        count = rules.most_cards(game, source, target)
        actions.append(rules.action_of(game, source, target, count))
        dug += optimised.move(game, source, target, count)
    return np.array(actions)
