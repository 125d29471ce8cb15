"""Games as values."""

from collections.abc import Iterable, Iterator
from typing import Any, ClassVar, Self, TypeVar

import numpy as np

from . import checks
from .arrays import Array

Table = dict[str, int]  # the options that size a table
Kind = TypeVar("Kind", bound="States")


class States:
    """Any number of games of one table size. No call changes them.

    They come from a `Simulator` or an env's `get_state()`. They take `len`, `==`, pickling, and the
    indices of a NumPy array: `states[3]` holds one game, and `states[[0, 0, 5]]` three.
    """

    # Each game has a subclass, which sets these and writes `_pack` and `_unpack`.
    game: ClassVar[str]
    version: ClassVar[int]  # of the pickled form

    _games: Array
    _table: Table

    def __init__(self) -> None:
        raise TypeError("States come from a simulator's reset() or from an env's get_state()")

    @classmethod
    def concatenate(cls, parts: Iterable["States"]) -> "States":
        """The games of several `States`, in order.

        Args:
            parts: At least one, all of one game and table size.
        """
        listed = list(parts)
        if not listed or not isinstance(first := listed[0], States):
            raise ValueError("concatenate() needs a list of at least one States")
        arrays = [raw(unwrap(type(first), each, first._table)) for each in listed]
        return wrap(type(first), np.concatenate(arrays).view(first._games.dtype), first._table)

    def __len__(self) -> int:
        return len(self._games)

    def __getitem__(self, index: Any) -> Self:
        rows: Any = [index] if isinstance(index, int | np.integer) else index
        picked = raw(self._games)[rows]
        if not isinstance(picked, np.ndarray) or picked.ndim != 1:
            raise IndexError("States take a number, a slice, or a flat list of numbers or booleans")
        return wrap(type(self), np.ascontiguousarray(picked).view(self._games.dtype), self._table)

    def __iter__(self) -> Iterator[Self]:
        return (self[row] for row in range(len(self)))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, type(self)) or other._table != self._table:
            return False
        theirs = self._pack(other._games)
        return all(np.array_equal(x, theirs[name]) for name, x in self._pack(self._games).items())

    def __repr__(self) -> str:
        return f"<States: {len(self):,} of {_described(self.game, self._table)}>"

    def __deepcopy__(self, _memo: Any) -> Self:
        return self

    def __getstate__(self) -> dict[str, Any]:
        return {"version": self.version, "table": self._table, "games": self._pack(self._games)}

    def __setstate__(self, stored: dict[str, Any]) -> None:
        try:
            version = checks.whole_number("their version", stored["version"], 1)
            if version <= self.version:
                self._table = dict(stored["table"])
                self._games = self._unpack(version, self._table, stored["games"])
                return
        except (KeyError, TypeError, ValueError) as error:
            cause = f"they lack {error}" if isinstance(error, KeyError) else error
            raise ValueError(f"these stored states are damaged: {cause}") from None
        raise ValueError(f"these states have format {version}, so they need a newer pilegym")

    @staticmethod
    def _pack(games: Array) -> dict[str, Array]:
        """What a pickle stores."""
        raise NotImplementedError

    @staticmethod
    def _unpack(version: int, table: Table, stored: dict[str, Array]) -> Array:
        """The games that were stored, or a `ValueError` unless they are safe for kernels."""
        raise NotImplementedError


def wrap(kind: type[Kind], games: Array, table: Table) -> Kind:
    """States that own this array from here on. It is contiguous, and as the kernels left it."""
    states = kind.__new__(kind)
    states._games, states._table = games, table
    return states


def unwrap(kind: type[States], states: Any, table: Table) -> Array:
    """The array inside what a user passed, if that is of this kind and table. Do not change it."""
    if not isinstance(states, States):
        raise ValueError(f"expected States, not {type(states).__name__}")
    if not isinstance(states, kind) or states._table != table:
        raise ValueError(
            f"expected states of {_described(kind.game, table)}, "
            f"not of {_described(states.game, states._table)}"
        )
    return states._games


def raw(games: Array) -> Array:
    """A view with each game as plain bytes, which NumPy copies far faster than field by field."""
    return games.view((np.void, games.itemsize))


def copy_games(games: Array) -> Array:
    return raw(games).copy().view(games.dtype)


def _described(game: str, table: Table) -> str:
    return f"{game} with {', '.join(f'{option}={value}' for option, value in table.items())}"
