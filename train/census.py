"""Solving a long range of numbered Pile-On deals."""

from typing import Any

import numpy as np

from ..envs.core import checks
from ..envs.pile_on import deals
from ..envs.pile_on.solvability import solvable_numbers
from .io.progress import progress_bar
from .jobs import Workers
from .tasks.pile_on import sets

_EXAMPLES = 10


def census(
    numbers: range,
    ranks: int = 13,
    spaces: int = 2,
    *,
    optimal: bool = False,
    workers: int | Workers = 1,
    progress: bool = False,
) -> dict[str, Any]:
    """How many of the deals can be won, and with `optimal` their mean shortest length."""
    ranks, spaces = deals.check_size(ranks, spaces)
    if numbers.step != 1 or not numbers:
        raise ValueError(f"deals must be consecutive numbers, not {numbers}")
    for end in (numbers[0], numbers[-1]):
        checks.whole_number("a deal", end, 1, deals.MAX_DEAL)
    workers = Workers.of(workers)
    size = 100 if optimal else 10_000
    jobs = (
        (numbers[at : at + size], ranks, spaces, optimal) for at in range(0, len(numbers), size)
    )
    solvable = moves = 0
    first: dict[str, list[int]] = {"first_solvable": [], "first_unsolvable": []}
    with progress_bar("solving", len(numbers), progress) as bar:
        for count, won, length, examples in workers.map(_count, jobs, nogil=True):
            solvable += won
            moves += length
            first = {
                key: (first[key] + more)[:_EXAMPLES]
                for key, more in zip(first, examples, strict=True)
            }
            bar.advance(count)
    result = {
        "first_deal": numbers[0],
        "last_deal": numbers[-1],
        "ranks": ranks,
        "spaces": spaces,
        "deals": len(numbers),
        "solvable": solvable,
    }
    mean = {"mean_shortest": moves / solvable if solvable else None} if optimal else {}
    return {**result, **mean, **first}


def _count(
    numbers: range, ranks: int, spaces: int, optimal: bool
) -> tuple[int, int, int, list[list[int]]]:
    """Deals, solvable ones, their shortest lengths summed, and the first of either kind."""
    won = solvable_numbers(numbers[0], len(numbers), ranks, spaces)
    each = np.arange(numbers.start, numbers.stop)
    moves = int(sets.solve_lengths(each[won], ranks, spaces).sum()) if optimal else 0
    examples = [each[won][:_EXAMPLES].tolist(), each[~won][:_EXAMPLES].tolist()]
    return len(numbers), int(won.sum()), moves, examples
