"""`pile-on-hard-v1`: the first 1,000 numbered deals that can be won with one space."""

import functools
import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ....envs.core.arrays import Array, Ints
from ....envs.pile_on.solvability import solvable_numbers
from ....seeds.hard_set import FILE, hard_deals
from ...io.files import write_atomically
from ...jobs import Workers
from . import grades, sets

NAME = "pile-on-hard-v1"
SIZE = 1000
TABLE = {"ranks": 13, "spaces": 1}

_JOB = 10_000  # deals, of which about one can be won


class HardSet(NamedTuple):
    deals: Ints  # in rising order
    shortest: Ints
    difficulty: Array


@functools.cache
def read() -> HardSet:
    shortest, difficulty = np.loadtxt(FILE, delimiter=",", skiprows=1, usecols=(1, 2), unpack=True)
    return HardSet(hard_deals(), shortest.astype(np.int64), difficulty)


def winnable_deals(first: int, count: int, workers: Workers) -> Ints:
    """The first `count` deals from `first` on that can be won with one space."""
    found = workers.map(_winnable, zip(itertools.count(first, _JOB)), nogil=True)
    return np.fromiter(itertools.chain.from_iterable(found), np.int64, count)


def rebuild(folder: Path, workers: Workers, size: int = SIZE) -> Iterator[Path]:
    numbers = winnable_deals(1, size, workers)
    columns = numbers, sets.solve_lengths(numbers, **TABLE), grades.work_out(numbers, **TABLE)
    row = f"{{}},{{}},{{:.{grades.DECIMALS}f}}\n"
    lines = ["deal,shortest,difficulty\n", *map(row.format, *columns)]
    write_atomically(folder / FILE.name, "".join(lines))
    yield folder / FILE.name


def _winnable(first: int) -> Ints:
    return first + np.flatnonzero(solvable_numbers(first, _JOB, *TABLE.values()))
