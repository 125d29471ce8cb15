"""The rules of the games, and the fixed test sets. Every layer may import this."""

import functools
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

FOLDER = Path(__file__).parent
HARD_FILE = FOLDER / "pile_on_hard_v1.csv"
PILE_ON_DEALS = 10_000  # deals 1 to this are test deals on every table; the suite's are among them
SUITE_DECKS = 2_000  # the suite tests Steal the Pile on decks 1 to this
# The files of `winnable_deals`, and each column's ranks, spaces and capacity
WINNABLE_FILES = {
    "pile_on_suite_v1.csv": ((4, 1, 4), (6, 1, 4), (9, 2, 4), (13, 2, 4)),
    "pile_on_frontier_v1.csv": ((26, 3, 4), (20, 2, 4), (13, 2, 6), (13, 2, 8)),
}


@functools.cache
def hard_deals() -> NDArray[np.int64]:
    """`pile-on-hard-v1`: the first 1,000 deals of Pile-On that can be won with one space."""
    numbers = np.loadtxt(HARD_FILE, np.int64, delimiter=",", skiprows=1, usecols=0)
    numbers.flags.writeable = False
    return numbers


@functools.cache
def winnable_deals() -> dict[tuple[int, int, int], NDArray[np.int64]]:
    """The test deals of `suite-v1` and `frontier-v1`, by ranks, spaces and capacity.

    They are the first 1,000 numbered deals that can be won and are not won as dealt.
    """
    sets: dict[tuple[int, int, int], NDArray[np.int64]] = {}
    for name, tables in WINNABLE_FILES.items():
        columns = np.loadtxt(FOLDER / name, np.int64, delimiter=",", skiprows=1).T
        columns.flags.writeable = False
        sets.update(zip(tables, columns, strict=True))
    return sets
