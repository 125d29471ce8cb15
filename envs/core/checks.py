"""Checks of what users pass in. Nothing reaches a kernel without them."""

import difflib
import operator
import reprlib
import secrets
from collections.abc import Collection, Iterable, Sequence
from typing import Any, TypeVar

import numpy as np

from .arrays import Ints

Choice = TypeVar("Choice")


def whole_number(name: str, value: Any, low: int, high: int | None = None) -> int:
    try:
        number = None if isinstance(value, bool | np.bool_) else operator.index(value)
    except TypeError:
        number = None
    if number is None or number < low or (high is not None and number > high):
        bounds = f"of at least {low}" if high is None else f"from {low} to {high:,}"
        shown = reprlib.repr(value) if number is None else number
        raise ValueError(f"{name} must be a whole number {bounds}, not {shown}")
    return number


def whole_numbers(name: str, values: Any, low: int, high: int) -> Ints:
    """`whole_number` for each of many, in a new array. Ranges and arrays take no Python loop."""
    if isinstance(values, range) and values:
        for end in (values[0], values[-1]):
            whole_number(name, end, low, high)
        return np.arange(values.start, values.stop, values.step, dtype=np.int64)
    if isinstance(values, np.ndarray) and values.ndim == 1 and values.dtype.kind in "iu":
        for outside in values[(values < low) | (values > high)][:1]:
            whole_number(name, outside, low, high)
        return values.astype(np.int64)
    return np.array([whole_number(name, each, low, high) for each in values], np.int64)


def seed(value: Any) -> int:
    """A checked seed, or a random one for None."""
    return secrets.randbits(64) if value is None else whole_number("seed", value, 0)


def one_of(name: str, value: Any, choices: Collection[Choice]) -> Choice:
    for choice in choices:
        if isinstance(value, type(choice)) and value == choice:
            return choice
    listed = ", ".join(map(repr, choices))
    raise ValueError(f"{name} must be one of {listed}, not {reprlib.repr(value)}")


def flag(name: str, value: Any) -> bool:
    return one_of(name, bool(value) if isinstance(value, np.bool_) else value, (False, True))


def is_list(value: Any) -> bool:
    if isinstance(value, np.ndarray):
        return value.ndim > 0
    return isinstance(value, Sequence) and not isinstance(value, str | bytes)


def known_keys(kind: str, given: Iterable[str], known: Collection[str]) -> None:
    for key in given:
        if key not in known:
            close = difflib.get_close_matches(str(key), known, n=1)
            advice = f"did you mean {close[0]!r}?" if close else f"known: {', '.join(known)}"
            raise ValueError(f"unknown {kind} {key!r}; {advice}")


def action_array(actions: Any, count: int) -> Ints:
    """A private int64 copy of one action per game. Their range is not checked here."""
    array = np.asarray(actions)
    if array.dtype.kind not in "iu":
        raise ValueError(f"actions must be whole numbers, not {array.dtype}")
    if array.shape != (count,):
        raise ValueError(f"expected {count} actions, one per game, not shape {array.shape}")
    return array.astype(np.int64)
