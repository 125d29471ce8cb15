"""Runs an object that holds its own recurrent state in several seats, with a copy for each.

The object itself takes the newest seat, so one that holds a seat at a time is never copied.
"""

import copy
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np

from ..envs.core.arrays import Array, Ints

# The seat of each playing object, by its id. One object may be agent and opponent, or in two envs.
_SEATS: weakref.WeakValueDictionary[int, "Seat"] = weakref.WeakValueDictionary()


class Seat:
    """One row of such a policy's state."""

    _player: Any

    def __init__(self, player: Any) -> None:
        if (earlier := _SEATS.get(id(player))) is not None:
            earlier._player = _copy_or_error(player)
        self._player = player
        _SEATS[id(player)] = self

    def __reduce__(self) -> tuple[Any, ...]:
        return Seat, (self._player,)

    @property
    def player(self) -> Any:
        if isinstance(self._player, Exception):  # raised only now, as that game might not go on
            raise self._player
        return self._player


def seat_copies(player: Any, seeds: Ints, reset: Callable[[Any, int], None]) -> Array:
    """A `Seat` for each seed, with the player reset."""
    seats = np.empty(len(seeds), object)
    for row, seed in enumerate(seeds.tolist()):
        seats[row] = Seat(player)
        reset(player, seed)
    return seats


def _copy_or_error(player: Any) -> Any:
    try:
        if (twin := copy.deepcopy(player)) is player:
            raise TypeError("its copy is the same object")
    except Exception as error:
        return ValueError(
            f"this {type(player).__name__} has a memory and holds several seats at once, but "
            f"cannot be copied for each: {error}; give it a __deepcopy__, or use "
            "agents.batched(f, memory=...)"
        )
    return twin
