"""The test sets of Pile-On, with each deal's shortest win and difficulty, and how they are made."""

import functools
import itertools
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from ....envs.core.arrays import Array, Ints
from ....envs.pile_on.deals import numbered_games
from ....envs.pile_on.difficulty import difficulties
from ....envs.pile_on.solvability import solvable
from ....envs.pile_on.solver import SearchLimitError, shortest_plan
from ....envs.pile_on.table import Table
from ....seeds import FOLDER, HARD_FILE, PILE_ON_DEALS, WINNABLE_FILES, hard_deals
from ...io.files import write_atomically
from ...jobs import Workers

HARD_TABLE = {"ranks": 13, "spaces": 1}
UNSOLVABLE = -1
UNKNOWN = -2  # a search gave up, as on rare deals with four spaces

_LENGTHS_FILE, _GRADES_FILE = "pile_on_v1.csv", "pile_on_v1_difficulty.csv"
_TABLES = ((13, 2), (13, 3), (13, 1), (9, 2))  # the ranks and spaces of the presets
_DECIMALS = 12  # many grades lie very near 1
_SCAN = 10_000  # deals a job in the hard set, of which about one can be won


def shortest_lengths(numbers: Ints, ranks: int, spaces: int) -> Ints:
    """The moves in each deal's shortest win, UNSOLVABLE or UNKNOWN: looked up, or else solved."""
    if (ranks, spaces) in _TABLES and (numbers <= PILE_ON_DEALS).all():
        column = 1 + _TABLES.index((ranks, spaces))
        return _stored(_LENGTHS_FILE)[:, column].take(numbers - 1).astype(np.int64)
    return solve_lengths(numbers, ranks, spaces)


def stored_grades(numbers: Ints, ranks: int, spaces: int) -> Array | None:
    """The `agents.difficulty` of deals that all belong to one test set."""
    if (ranks, spaces) == (13, 2) and (numbers <= PILE_ON_DEALS).all():
        return _stored(_GRADES_FILE)[:, 1].take(numbers - 1)
    if (ranks, spaces) == (13, 1) and np.isin(numbers, hard_deals()).all():
        return _stored(HARD_FILE.name)[:, 2].take(np.searchsorted(hard_deals(), numbers))
    return None


def solve_lengths(numbers: Ints, ranks: int, spaces: int) -> Ints:
    games = numbered_games(numbers, ranks, spaces)
    return np.array(list(map(_shortest, games[:, None])), np.int64)


def solve_grades(numbers: Ints, ranks: int, spaces: int) -> Array:
    """Rounded as in the files, and so that 1 still means that there is no win."""
    exact = difficulties(numbered_games(numbers, ranks, spaces))
    return np.where(exact < 1, np.minimum(exact, 1 - 10.0**-_DECIMALS), 1).round(_DECIMALS)


def rebuild(
    folder: Path, workers: Workers, size: int = PILE_ON_DEALS, winnable: int = 1000
) -> Iterator[Path]:
    def cells(solve: Callable[..., Array], deals: Ints, table: tuple[int, int]) -> list[str]:
        jobs = ((deals[at : at + 100], *table) for at in range(0, len(deals), 100))
        found = np.concatenate(list(workers.map(solve, jobs, nogil=True)))
        style = f".{_DECIMALS}f" if solve is solve_grades else "d"
        return ["" if each == UNSOLVABLE else format(each, style) for each in found]

    def write(name: str, **columns: Array | list[str]) -> Path:
        rows = [list(columns), *zip(*columns.values(), strict=True)]
        write_atomically(folder / name, "".join(",".join(map(str, row)) + "\n" for row in rows))
        return folder / name

    def first_winnable(table: Table, scan: int) -> Ints:
        jobs = ((np.arange(at, at + scan), table) for at in itertools.count(1, scan))
        found = itertools.chain.from_iterable(workers.map(_winnable, jobs, nogil=True))
        return np.fromiter(found, np.int64, winnable)

    deals = np.arange(1, size + 1)
    lengths = {"ranks_{}_spaces_{}".format(*t): cells(solve_lengths, deals, t) for t in _TABLES}
    yield write(_LENGTHS_FILE, deal=deals, **lengths)
    yield write(_GRADES_FILE, deal=deals, difficulty=cells(solve_grades, deals, _TABLES[0]))
    hard = first_winnable(Table(**HARD_TABLE), _SCAN)
    shortest, grades = (cells(solve, hard, (13, 1)) for solve in (solve_lengths, solve_grades))
    yield write(HARD_FILE.name, deal=hard, shortest=shortest, difficulty=grades)
    for name, tables in WINNABLE_FILES.items():
        heading = "ranks_{}_spaces_{}" + "_capacity_{}" * any(each[2] != 4 for each in tables)
        yield write(name, **{heading.format(*t): first_winnable(Table(*t), 20) for t in tables})


def _shortest(game: Array) -> int:
    try:
        won, plan = shortest_plan(game)
    except SearchLimitError:
        return UNKNOWN
    return len(plan) if won else UNSOLVABLE


def _winnable(numbers: Ints, table: Table) -> Ints:
    """An undecided deal is an error, so that no set depends on the search's limit."""
    games = numbered_games(numbers, *table)
    return numbers.compress(solvable(games) & ~games["won"])


@functools.cache
def _stored(name: str) -> Array:
    return np.loadtxt(
        FOLDER / name, delimiter=",", skiprows=1, converters=lambda cell: float(cell or UNSOLVABLE)
    )
