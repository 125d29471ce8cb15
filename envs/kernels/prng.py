"""Random numbers as pure functions of a key (SplitMix64).

Each game carries a key of its own. So its course depends on its seed alone: not on the batch
around it, the thread that steps it, or NumPy's version.
"""

import numpy as np
from numpy.typing import NDArray

from .jit import inline, kernel

Keys = NDArray[np.int64]


@inline
def derive(key: int, index: int) -> int:
    """The `index`-th key that follows from `key`."""
    bits = np.uint64(key) + np.uint64(index + 1) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(bits ^ (bits >> np.uint64(31)))  # type: ignore[return-value]


@inline
def below(key: int, index: int, bound: int) -> int:
    """The `index`-th draw from `range(bound)`. Its bias is under bound / 2**48."""
    return ((derive(key, index) & (2**48 - 1)) * bound) >> 48


@inline
def uniform(key: int, index: int) -> float:
    """The `index`-th draw from the open interval (0, 1)."""
    return ((derive(key, index) & (2**48 - 1)) + 0.5) / 2**48


@inline
def shuffle(cards: NDArray[np.int8], start: int, stop: int, key: int) -> None:
    for last in range(stop - 1, start, -1):
        # Unsigned indices spare the check for negative ones.
        one, other = np.uint64(last), np.uint64(start + below(key, last, last - start + 1))
        cards[one], cards[other] = cards[other], cards[one]


@kernel
def _derive_each(keys: Keys, index: int, derived: Keys) -> None:
    for row in range(len(keys)):
        derived[row] = derive(keys[row], index)


def derive_each(keys: Keys, index: int) -> Keys:
    derived = np.empty(len(keys), np.int64)
    _derive_each(np.array(keys, np.int64), index, derived)
    return derived


def keys_from_seed(seed: int, count: int) -> Keys:
    """The keys of the seeds `seed`, `seed + 1`, and so on."""
    seeds = np.arange(count, dtype=np.uint64) + np.uint64(seed % 2**64)
    return derive_each(seeds.view(np.int64), 0)
