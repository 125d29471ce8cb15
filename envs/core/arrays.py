"""The arrays that pass between Python and the kernels: their types, and their memory."""

import math
import os
import sys
import weakref
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array: TypeAlias = NDArray[Any]
Ints: TypeAlias = NDArray[np.int64]
Masks: TypeAlias = NDArray[np.int8]
# One game: an element of a structured array. Kernels reach its fields as attributes.
State: TypeAlias = Any

# The machine's memory in bytes. Windows refuses to allocate more; others promise it, and then kill.
MEMORY = sys.maxsize if os.name == "nt" else os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE")
_SMALL = 64 * 1024  # bytes; the allocator recycles less than this by itself
CACHE_LINE = 64
_KEPT = 2  # a stepping loop holds one result while it asks for the next


def raw(games: Array) -> Array:
    """A view with each game as plain bytes, which NumPy copies far faster than field by field."""
    return games.view((np.void, games.itemsize))


def copy_games(games: Array) -> Array:
    return raw(games).copy().view(games.dtype)


class Recycler:
    """Hands out output arrays without page faults: it reuses memory that nothing refers to."""

    def __init__(self, shape: tuple[int, ...], dtype: DTypeLike) -> None:
        self._shape = shape
        self._dtype = np.dtype(dtype)
        self._bytes = math.prod(shape) * self._dtype.itemsize
        self._loans: list[tuple[memoryview, weakref.ref[Array]]] = []

    def take(self) -> Array:
        if self._bytes < _SMALL:
            return np.empty(self._shape, self._dtype)
        memory = self._free_memory()
        # Over a memoryview, this array is the base of every view that is ever made from it.
        loan = np.frombuffer(memory, self._dtype)
        self._loans = [*self._loans, (memory, weakref.ref(loan))][-_KEPT:]
        return loan.reshape(self._shape)

    def _free_memory(self) -> memoryview:
        for index, (_, loan) in enumerate(self._loans):
            if loan() is None:
                return self._loans.pop(index)[0]
        memory = np.empty(self._bytes + CACHE_LINE, np.uint8)
        start = -memory.ctypes.data % CACHE_LINE  # so that fewer wide stores span two lines
        return memory[start : start + self._bytes].data

    def __reduce__(self) -> tuple[Any, ...]:
        return Recycler, (self._shape, self._dtype)
