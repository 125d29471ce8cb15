"""The test sets of Pile-On, with each deal's shortest win and difficulty, and how they are made."""

import functools
import itertools
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from ....envs.core.arrays import Array, Ints
from ....envs.pile_on.deals import numbered_games
from ....envs.pile_on.difficulty import difficulties
from ....envs.pile_on.solvability import solvable_numbers
from ....envs.pile_on.solver import SearchLimitError, shortest_plan
from ....seeds import FOLDER, HARD_FILE, PILE_ON_DEALS, hard_deals
from ...io.files import write_atomically
from ...jobs import Workers

HARD_TABLE = {"ranks": 13, "spaces": 1}
UNSOLVABLE = -1
UNKNOWN = -2  # the search gave up, as it does on rare deals with four spaces

_LENGTHS_FILE, _GRADES_FILE = "pile_on_v1.csv", "pile_on_v1_difficulty.csv"
_TABLES = ((13, 2), (13, 3), (13, 1), (9, 2))  # the ranks and spaces of the presets
_DECIMALS = 12  # many grades lie very near 1
_SCAN = 10_000  # deals a job, of which about one can be won with one space


def shortest_lengths(numbers: Ints, ranks: int, spaces: int) -> Ints:
    """The moves in each deal's shortest win, or UNSOLVABLE: looked up if known, else solved."""
    if (ranks, spaces) in _TABLES and (numbers <= PILE_ON_DEALS).all():
        column = 1 + _TABLES.index((ranks, spaces))
        return _stored(_LENGTHS_FILE)[:, column].take(numbers - 1).astype(np.int64)
    return solve_lengths(numbers, ranks, spaces)


def stored_grades(numbers: Ints, ranks: int, spaces: int) -> Array | None:
    """The `agents.difficulty` of deals that all belong to one test set."""
    if (ranks, spaces) == _TABLES[0] and (numbers <= PILE_ON_DEALS).all():
        return _stored(_GRADES_FILE)[:, 1].take(numbers - 1)
    if (ranks, spaces) == (13, 1) and np.isin(numbers, hard_deals()).all():
        return _stored(HARD_FILE.name)[:, 2].take(np.searchsorted(hard_deals(), numbers))
    return None


def solve_lengths(numbers: Ints, ranks: int, spaces: int) -> Ints:
    return np.array(list(map(_shortest, numbered_games(numbers, ranks, spaces)[:, None])), np.int64)


def solve_grades(numbers: Ints, ranks: int, spaces: int) -> Array:
    """Rounded as in the files, and so that 1 still means that there is no win."""
    exact = difficulties(numbered_games(numbers, ranks, spaces))
    return np.where(exact < 1, np.minimum(exact, 1 - 10.0**-_DECIMALS), 1).round(_DECIMALS)


def rebuild(
    folder: Path, workers: Workers, size: int = PILE_ON_DEALS, hard_size: int = 1000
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

    deals = np.arange(1, size + 1)
    lengths = {"ranks_{}_spaces_{}".format(*t): cells(solve_lengths, deals, t) for t in _TABLES}
    yield write(_LENGTHS_FILE, deal=deals, **lengths)
    yield write(_GRADES_FILE, deal=deals, difficulty=cells(solve_grades, deals, _TABLES[0]))
    found = workers.map(_winnable, zip(itertools.count(1, _SCAN)), nogil=True)
    hard = np.fromiter(itertools.chain.from_iterable(found), np.int64, hard_size)
    shortest, grades = (cells(solve, hard, (13, 1)) for solve in (solve_lengths, solve_grades))
    yield write(HARD_FILE.name, deal=hard, shortest=shortest, difficulty=grades)


def _shortest(game: Array) -> int:
    try:
        won, plan = shortest_plan(game)
    except SearchLimitError:
        return UNKNOWN
    return len(plan) if won else UNSOLVABLE


def _winnable(first: int) -> Ints:
    return first + np.flatnonzero(solvable_numbers(first, _SCAN, *HARD_TABLE.values()))


@functools.cache
def _stored(name: str) -> Array:
    return np.loadtxt(
        FOLDER / name, delimiter=",", skiprows=1, converters=lambda cell: float(cell or UNSOLVABLE)
    )
