"""Solving a long range of numbered Pile-On deals."""

import reprlib
from typing import Any

import numpy as np

from ..envs.core import checks
from ..envs.core.arrays import Ints
from ..envs.pile_on import deals
from ..envs.pile_on.digs import UNDECIDED, UNWINNABLE, WINNABLE
from ..envs.pile_on.solvability import solvability
from ..envs.pile_on.solver import SearchLimitError, checked_limits, shortest_plan
from ..envs.pile_on.table import Table
from .io.progress import progress_bar
from .jobs import Workers

_EXAMPLES = 10


def census(
    numbers: range,
    ranks: int = 13,
    spaces: int = 2,
    capacity: int = 4,
    *,
    optimal: bool = False,
    workers: int | Workers = 1,
    progress: bool = False,
    limit: int | None = None,
) -> dict[str, Any]:
    """Count the numbered Pile-On deals that can be won.

    Args:
        numbers: Consecutive deal numbers.
        ranks: The ranks in the deck, 2 to 64.
        spaces: The empty places, 1 to 8.
        capacity: The cards of a rank, and the most in a pile, 2 to 8.
        optimal: Whether to find the mean length of their shortest wins too.
        workers: The number of threads, or a `Workers`.
        limit: The states that a search may try on one deal, as in `agents.solve`. If `optimal`
            goes past it, a `ValueError` names the deal.

    Returns:
        The table and the range, the counts `deals`, `solvable` and `undecided`, the lists
        `first_solvable` and `first_unsolvable`, and with `optimal` also `mean_shortest`.
    """
    table = Table.checked(ranks, spaces, capacity)
    if not isinstance(numbers, range) or numbers.step != 1 or not numbers:
        shown = reprlib.repr(numbers)
        raise ValueError(f"deals must be a range of consecutive numbers, not {shown}")
    for end in (numbers[0], numbers[-1]):
        checks.whole_number("a deal", end, 1, deals.MAX_DEAL)
    workers = Workers.of(workers)
    limits = checked_limits(limit, table)
    # Jobs stay short, since Ctrl-C waits for those that threads have begun.
    size = {3: 10, 4: 1}.get(spaces, 100) if optimal else 10_000
    size = size if table.classic else 1
    jobs = (
        (numbers[at : at + size], table, optimal, *limits) for at in range(0, len(numbers), size)
    )
    counts, moves = dict.fromkeys((WINNABLE, UNWINNABLE, UNDECIDED), 0), 0
    first: dict[int, list[int]] = {label: [] for label in counts}
    with progress_bar("solving", len(numbers), progress) as bar:
        for by_label, length in workers.map(_count, jobs, nogil=True):
            moves += length
            for label, found in by_label.items():
                counts[label] += len(found)
                first[label] += found[: _EXAMPLES - len(first[label])].tolist()
                bar.advance(len(found))
    solvable = counts[WINNABLE]
    scope = {"first_deal": numbers[0], "last_deal": numbers[-1], **table._asdict()}
    totals = {"deals": len(numbers), "solvable": solvable, "undecided": counts[UNDECIDED]}
    mean = {"mean_shortest": moves / solvable if solvable else None} if optimal else {}
    examples = {"first_solvable": first[WINNABLE], "first_unsolvable": first[UNWINNABLE]}
    return {**scope, **totals, **mean, **examples}


def _count(
    numbers: range, table: Table, optimal: bool, dig_limit: int, move_limit: int
) -> tuple[dict[int, Ints], int]:
    """The deals by their solvability label, and the sum of the shortest wins' lengths."""
    games, each = deals.numbered_games(numbers, *table), np.arange(numbers.start, numbers.stop)
    labels, moves = solvability(games, dig_limit), 0
    for row in np.flatnonzero(labels == WINNABLE) if optimal else ():
        try:
            moves += len(shortest_plan(games[row : row + 1], move_limit, dig_limit)[1])
        except SearchLimitError as error:
            raise SearchLimitError(f"deal {numbers[row]}: {error}") from None
    return {label: each[labels == label] for label in (WINNABLE, UNWINNABLE, UNDECIDED)}, moves
