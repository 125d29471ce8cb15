"""Piles of Pile-On as integers, with a hexadecimal digit for each card.

The lowest digit is the bottom card, so 0x331 is an Ace under two Threes, and 0 is a space. Above 15
ranks a card has two digits. The second lies in a second integer, the pile's upper *plane*, at the
same position. So eight cards of any rank fit without 64-bit integers.

XLA defines a shift by 32 or more, or by a negative count, to give 0. This module relies on that.
"""

import functools
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

Planes = Sequence[Array]  # each has one pile, or a pile for each place


class Shape(NamedTuple):
    """What follows from a pile's cards."""

    height: Array
    top: Array  # the rank of the top card, or 0
    run: Array  # the cards of that rank on top

    @property
    def mixed(self) -> Array:
        return self.run < self.height


def pack(levels: Any, ranks: int) -> list[Any]:
    """The planes of piles, from a NumPy or JAX array of their ranks with the bottom cards first."""
    planes = [levels.astype(np.int32) >> shift & 15 for shift in range(0, ranks.bit_length(), 4)]
    return [sum(digits << 4 * level for level, digits in enumerate(plane)) for plane in planes]


def rank_at(planes: Planes, level: Any) -> Array:
    """The rank at this level of each pile, or 0."""
    digits: list[Array] = [plane >> 4 * level & 15 for plane in planes]
    return functools.reduce(lambda low, high: low | high << 4, digits)


def unpack(planes: Planes, capacity: int) -> Array:
    """The ranks of the cards, `(places, capacity)`."""
    return rank_at([plane[:, None] for plane in planes], np.arange(capacity, dtype=np.int32))


def run_of(rank: Array, cards: Array | int, plane: int) -> Array:
    """One plane of a pile that holds so many cards of one rank."""
    return ((rank >> 4 * plane & 15) * 0x11111111) & (jnp.left_shift(np.int32(1), 4 * cards) - 1)


def measure(planes: Planes) -> Shape:
    height = _digits(planes)
    top = rank_at(planes, height - 1)
    base = _digits([plane ^ run_of(top, height, index) for index, plane in enumerate(planes)])
    return Shape(height, top, height - base)


def take(values: Array, places: np.ndarray, most: int) -> Array:
    """`values[places]`, capped at `most`. On a CPU, shifts beat both a gather and a broadcast."""
    values = jnp.minimum(values, np.int32(most))
    bits = 1 if most == 1 else max(most.bit_length(), 4)  # equal widths share their constants
    taken: Array = jnp.int32(0)
    for start in range(0, len(values), 32 // bits):
        some = values[start : start + 32 // bits]
        word = (some << bits * np.arange(len(some), dtype=np.int32)).sum(dtype=jnp.int32)
        taken |= jax.lax.shift_right_logical(word, bits * (places - np.int32(start)))
    return taken & ((1 << bits) - 1)


def _digits(planes: Planes) -> Array:
    return (35 - jax.lax.clz(functools.reduce(operator.or_, planes))) >> 2
