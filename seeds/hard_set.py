"""The deal numbers of `pile-on-hard-v1`. Every layer may import this: it needs NumPy alone."""

import functools
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

FILE = Path(__file__).with_name("pile_on_hard_v1.csv")


@functools.cache
def hard_deals() -> NDArray[np.int64]:
    """The first 1,000 numbered deals of Pile-On that can be won with one space, in rising order."""
    numbers = np.loadtxt(FILE, np.int64, delimiter=",", skiprows=1, usecols=0)
    numbers.flags.writeable = False
    return numbers
