"""Solving a long range of numbered Pile-On deals."""

import reprlib
from typing import Any

import numpy as np

from ..envs.core import checks
from ..envs.core.arrays import Ints
from ..envs.pile_on import deals
from ..envs.pile_on.solvability import solvable_numbers
from ..envs.pile_on.solver import LIMIT, SearchLimitError, shortest_plan
from .io.progress import progress_bar
from .jobs import Workers

_EXAMPLES = 10


def census(
    numbers: range,
    ranks: int = 13,
    spaces: int = 2,
    *,
    optimal: bool = False,
    workers: int | Workers = 1,
    progress: bool = False,
    limit: int = LIMIT,
) -> dict[str, Any]:
    """Count the numbered Pile-On deals that can be won.

    Args:
        numbers: Consecutive deal numbers.
        ranks: The ranks in the deck, 2 to 13.
        spaces: The empty places, 1 to 4.
        optimal: Whether to find the mean length of their shortest wins too.
        workers: The number of threads, or a `Workers`.
        limit: The moves that `optimal` may try on one deal. Past it, a `ValueError` names the deal.

    Returns:
        The table and the range, the counts `deals` and `solvable`, the lists `first_solvable` and
        `first_unsolvable`, and with `optimal` also `mean_shortest`.
    """
    ranks, spaces = deals.check_size(ranks, spaces)
    if not isinstance(numbers, range) or numbers.step != 1 or not numbers:
        shown = reprlib.repr(numbers)
        raise ValueError(f"deals must be a range of consecutive numbers, not {shown}")
    for end in (numbers[0], numbers[-1]):
        checks.whole_number("a deal", end, 1, deals.MAX_DEAL)
    workers = Workers.of(workers)
    limit = checks.whole_number("limit", limit, 1)
    # Jobs stay short, since Ctrl-C waits for those that threads have begun.
    size = {3: 10, 4: 1}.get(spaces, 100) if optimal else 10_000
    parts = (numbers[at : at + size] for at in range(0, len(numbers), size))
    jobs = ((part, ranks, spaces, limit if optimal else 0) for part in parts)
    solvable = moves = 0
    winners: list[int] = []
    losers: list[int] = []
    with progress_bar("solving", len(numbers), progress) as bar:
        for won, lost, length in workers.map(_count, jobs, nogil=True):
            solvable += len(won)
            moves += length
            winners += won[: _EXAMPLES - len(winners)].tolist()
            losers += lost[: _EXAMPLES - len(losers)].tolist()
            bar.advance(len(won) + len(lost))
    table = {"first_deal": numbers[0], "last_deal": numbers[-1], "ranks": ranks, "spaces": spaces}
    counts = {"deals": len(numbers), "solvable": solvable}
    mean = {"mean_shortest": moves / solvable if solvable else None} if optimal else {}
    return {**table, **counts, **mean, "first_solvable": winners, "first_unsolvable": losers}


def _count(numbers: range, ranks: int, spaces: int, limit: int) -> tuple[Ints, Ints, int]:
    """The deals that can be won, those that cannot, and the sum of the shortest wins' lengths."""
    won = solvable_numbers(numbers[0], len(numbers), ranks, spaces)
    each = np.arange(numbers.start, numbers.stop)
    moves = 0
    for number in each[won] if limit else ():
        try:
            moves += len(shortest_plan(deals.numbered_games([number], ranks, spaces), limit)[1])
        except SearchLimitError as error:
            raise SearchLimitError(f"deal {number}: {error}") from None
    return each[won], each[~won], moves
