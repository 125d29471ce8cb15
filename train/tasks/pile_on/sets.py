"""The benchmark deals of Pile-On, with the length of each one's shortest win."""

import csv
import functools
import io
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ....agents.pile_on.plans import SearchLimitError, shortest_plan
from ....envs.core.arrays import Array, Ints
from ....envs.pile_on import deals
from ...io.files import write_atomically
from ...jobs import Workers
from ...sets import FOLDER

SIZE = 10_000
UNSOLVABLE = -1
UNKNOWN = -2  # the search gave up, as it does on rare deals with four spaces

_FILE = "pile_on_v1.csv"
_TABLES = ((13, 2), (13, 3), (13, 1), (9, 2))  # the ranks and spaces of the presets


def shortest_lengths(numbers: Ints, ranks: int, spaces: int) -> Ints:
    """The moves in each deal's shortest win, or UNSOLVABLE: looked up if known, else solved."""
    if (ranks, spaces) in _TABLES and (numbers <= SIZE).all():
        lengths: Ints = _known_lengths()[numbers - 1, _TABLES.index((ranks, spaces))]
        return lengths
    return solve_lengths(numbers, ranks, spaces)


def rebuild(folder: Path, workers: Workers) -> Iterator[Path]:
    numbers = np.arange(1, SIZE + 1)
    columns = [numbers]
    for table in _TABLES:
        jobs = ((part, *table) for part in np.array_split(numbers, 100))
        columns.append(np.concatenate(list(workers.map(solve_lengths, jobs, nogil=True))))
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["deal", *(f"ranks_{ranks}_spaces_{spaces}" for ranks, spaces in _TABLES)])
    rows = np.stack(columns, 1).tolist()
    writer.writerows(["" if cell == UNSOLVABLE else cell for cell in row] for row in rows)
    write_atomically(folder / _FILE, text.getvalue())
    yield folder / _FILE


def solve_lengths(numbers: Ints, ranks: int, spaces: int) -> Ints:
    games = deals.numbered_games(numbers, ranks, spaces)
    return np.array([_shortest(games[row : row + 1]) for row in range(len(games))], np.int64)


def _shortest(game: Array) -> int:
    try:
        won, plan = shortest_plan(game)
    except SearchLimitError:
        return UNKNOWN
    return len(plan) if won else UNSOLVABLE


@functools.cache
def _known_lengths() -> Ints:
    _, *rows = csv.reader((FOLDER / _FILE).read_text().splitlines())
    return np.array([[int(cell or UNSOLVABLE) for cell in row[1:]] for row in rows], np.int64)
