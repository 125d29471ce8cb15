"""Games as values."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, ClassVar, Self

import numpy as np

from . import checks
from .arrays import Array, raw

Sizes = dict[str, int]  # the options that size a table


class States:
    """Any number of games of one table size, from a `Simulator` or an env's `get_state()`.

    They take `len`, `==`, pickling, and the indices of a NumPy array: `states[3]` is a copy of one
    game, and `states[[0, 0, 5]]` of three. Only `states[rows] = other` changes them, where `other`
    has a game for each row or one for all.
    """

    # Each game has a subclass, which pickles name by its module.
    game: ClassVar[str]
    dtype: ClassVar[np.dtype[Any]]
    stored_fields: ClassVar[tuple[str, ...]] = ()  # if not all of them
    version: ClassVar[int] = 1  # of the stored format

    _games: Array
    _sizes: Sizes

    def __init__(self) -> None:
        raise TypeError("States come from a simulator's reset() or from an env's get_state()")

    @classmethod
    def concatenate(cls, parts: Iterable["States"]) -> "States":
        """The games of several `States` of one game and table size, in order."""
        listed = list(parts)
        if not listed or not isinstance(first := listed[0], States):
            raise ValueError("concatenate() needs a list of at least one States")
        arrays = [raw(first.unwrap(each, first._sizes)) for each in listed]
        return first.wrap(np.concatenate(arrays).view(first._games.dtype), first._sizes)

    def __len__(self) -> int:
        return len(self._games)

    def __getitem__(self, index: Any) -> Self:
        picked = self._pick(index)
        owned = picked.copy() if np.may_share_memory(picked, self._games) else picked
        return self.wrap(np.ascontiguousarray(owned).view(self._games.dtype), self._sizes)

    def __setitem__(self, index: Any, other: "States") -> None:
        games, count = self.unwrap(other, self._sizes), len(self._pick(index))
        if len(games) not in (1, count):
            raise ValueError(f"expected {count} games, or one for all rows, not {len(games)}")
        raw(self._games)[_rows(index)] = raw(games)

    def _pick(self, index: Any) -> Array:
        picked = raw(self._games)[_rows(index)]
        if not isinstance(picked, np.ndarray) or picked.ndim != 1:
            raise IndexError("States take a number, a slice, or a flat list of numbers or booleans")
        return picked

    def __iter__(self) -> Iterator[Self]:
        return (self[row] for row in range(len(self)))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, type(self)) or other._sizes != self._sizes:
            return False
        theirs = self.pack(other._games)
        return all(np.array_equal(x, theirs[name]) for name, x in self.pack(self._games).items())

    def __repr__(self) -> str:
        return f"<States: {len(self):,} of {_described(self.game, self._sizes)}>"

    def __deepcopy__(self, _memo: Any = None) -> Self:
        return self[:]

    __copy__ = __deepcopy__

    def __getstate__(self) -> dict[str, Any]:
        return {"version": self.version, "table": self._sizes, "games": self.pack(self._games)}

    def __setstate__(self, stored: dict[str, Any]) -> None:
        self._games, self._sizes = self.load(stored), dict(stored["table"])

    # What follows is for engines and simulators.

    @classmethod
    def record(cls, sizes: Sizes) -> np.dtype[Any]:
        # The type of one game, for a subclass whose tables differ in it.
        return cls.dtype

    @classmethod
    def wrap(cls, games: Array, sizes: Sizes) -> Self:
        # The array is theirs from here on. It is contiguous, and as the kernels left it.
        states = cls.__new__(cls)
        states._games, states._sizes = games, sizes
        return states

    @classmethod
    def unwrap(cls, states: Any, sizes: Sizes) -> Array:
        if not isinstance(states, States):
            raise ValueError(f"expected States, not {type(states).__name__}")
        if not isinstance(states, cls) or states._sizes != sizes:
            raise ValueError(
                f"expected states of {_described(cls.game, sizes)}, "
                f"not of {_described(states.game, states._sizes)}"
            )
        return states._games

    @classmethod
    def load(cls, stored: Mapping[str, Any]) -> Array:
        try:
            version = checks.whole_number("their version", stored["version"], 1)
            if version <= cls.version:
                return cls.unpack(dict(stored["table"]), stored["games"])
        except (KeyError, TypeError, ValueError) as error:
            cause = f"they lack {error}" if isinstance(error, KeyError) else error
            raise ValueError(f"these stored states are damaged: {cause}") from None
        raise ValueError(f"these states have format {version}, so they need a newer pilegym")

    @classmethod
    def pack(cls, games: Array) -> dict[str, Array]:
        return {name: np.array(games[name]) for name in cls.stored_fields or cls.dtype.names or ()}

    @classmethod
    def unpack(cls, sizes: Sizes, stored: Mapping[str, Array]) -> Array:
        # A subclass goes on to raise ValueError unless the games are safe for its kernels.
        games = np.zeros(len(stored["key"]), cls.record(sizes))
        for name in cls.stored_fields or cls.dtype.names or ():
            values = np.asarray(stored[name])
            if (values.dtype, values.shape) != (games[name].dtype, games[name].shape):
                raise ValueError(f"{name} has the wrong type or shape")
            games[name] = values
        return games


def _rows(index: Any) -> Any:
    return [index] if isinstance(index, int | np.integer) else index


def _described(game: str, sizes: Sizes) -> str:
    return f"{game} with {', '.join(f'{option}={value}' for option, value in sizes.items())}"
