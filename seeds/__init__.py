"""The rules of the games, and the fixed test sets. Every layer may import this."""

import functools
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

FOLDER = Path(__file__).parent
HARD_FILE = FOLDER / "pile_on_hard_v1.csv"
PILE_ON_DEALS = 10_000  # deals 1 to this are test deals on every table; the suite's are among them
SUITE_DECKS = 2_000  # the suite tests Steal the Pile on decks 1 to this


@functools.cache
def hard_deals() -> NDArray[np.int64]:
    """`pile-on-hard-v1`: the first 1,000 deals of Pile-On that can be won with one space."""
    numbers = np.loadtxt(HARD_FILE, np.int64, delimiter=",", skiprows=1, usecols=0)
    numbers.flags.writeable = False
    return numbers


@functools.cache
def suite_deals() -> dict[tuple[int, int], NDArray[np.int64]]:
    """The suite's test deals of Pile-On, by ranks and spaces.

    They are the first 1,000 numbered deals that can be won and are not won as dealt.
    """
    columns = np.loadtxt(FOLDER / "pile_on_suite_v1.csv", np.int64, delimiter=",", skiprows=1).T
    columns.flags.writeable = False
    return dict(zip([(4, 1), (6, 1), (9, 2), (13, 2)], columns, strict=True))
