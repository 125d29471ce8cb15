"""The difficulty of numbered deals. That of the benchmark's is kept in a file."""

import functools
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ....agents.pile_on.difficulty import difficulties
from ....envs.core.arrays import Array, Ints
from ....envs.pile_on import deals
from ...io.files import write_atomically
from ...jobs import Workers
from ...sets import FOLDER
from .sets import SIZE

DECIMALS = 12  # many grades lie very near 1

_FILE = "pile_on_v1_difficulty.csv"
_TABLE = (13, 2)


def grades(numbers: Ints, ranks: int, spaces: int) -> Array:
    """Each deal's `agents.difficulty`: looked up if known, else worked out."""
    if (ranks, spaces) == _TABLE and (numbers <= SIZE).all():
        known: Array = _known_grades()[numbers - 1]
        return known
    return work_out(numbers, ranks, spaces)


def work_out(numbers: Ints, ranks: int, spaces: int) -> Array:
    """Rounded as in the files, and so that 1 still means that there is no win."""
    exact = difficulties(deals.numbered_games(numbers, ranks, spaces))
    return np.where(exact < 1, np.minimum(exact, 1 - 10.0**-DECIMALS), 1).round(DECIMALS)


def rebuild(folder: Path, workers: Workers, size: int = SIZE) -> Iterator[Path]:
    numbers = np.arange(1, size + 1)
    jobs = ((numbers[at : at + 100], *_TABLE) for at in range(0, size, 100))
    found = np.concatenate(list(workers.map(work_out, jobs, nogil=True)))
    rows = (f"{deal},{grade:.{DECIMALS}f}\n" for deal, grade in zip(numbers, found, strict=True))
    write_atomically(folder / _FILE, "".join(["deal,difficulty\n", *rows]))
    yield folder / _FILE


@functools.cache
def _known_grades() -> Array:
    return np.loadtxt(FOLDER / _FILE, delimiter=",", skiprows=1, usecols=1)
