"""The `random` agent of both games, and the random draws that other agents make."""

import numpy as np

from ..envs.core.arrays import Array, Ints, Masks
from ..envs.kernels.jit import inline, kernel
from ..envs.kernels.prng import below, derive_each, uniform
from ..envs.kernels.simd import bit_count, bit_set, load
from .base import Agent

_AT_ONCE = 32  # entries of a mask
_WORD = 2 * _AT_ONCE


@inline
def _allowed(mask: Masks, start: int) -> int:
    """Bit i is set if action `start + i` is allowed, for the next 64 actions or the last ones."""
    if start + _WORD <= len(mask):
        return int(bit_set(load(mask, start, _WORD) != 0))
    allowed = 0
    if len(mask) < _AT_ONCE:
        for action in range(len(mask)):
            allowed |= (mask[action] != 0) << action
        return allowed
    for half in (start, start + _AT_ONCE):
        first = min(half, len(mask) - _AT_ONCE)
        entries = bit_set(load(mask, first, _AT_ONCE) != 0) >> min(half - first, _AT_ONCE)
        allowed |= entries << (half - start)
    return allowed


@inline
def _set_bit(bits: int, skip: int) -> int:
    """The index of the set bit that has `skip` others below it. Without branches, by halving."""
    index = 0
    for halving in range(6):
        width = _AT_ONCE >> halving
        lower = bit_count(bits >> index & ((1 << width) - 1))
        passed = -(skip >= lower)
        skip -= lower & passed
        index += width & passed
    return index


@inline
def any_allowed(mask: Masks, key: int) -> int:
    """A uniform choice among the allowed actions, or 0 if there is none."""
    allowed = _allowed(mask, 0)
    count = passed = bit_count(allowed)
    for start in range(_WORD, len(mask), _WORD):
        count += bit_count(_allowed(mask, start))
    drawn = skip = below(key, 0, count)
    first = 0
    for start in range(_WORD, len(mask), _WORD):
        here = _allowed(mask, start)
        if drawn >= passed:
            first, allowed, skip = start, here, drawn - passed
        passed += bit_count(here)
    return first + _set_bit(allowed, skip) if count else 0


@kernel
def _choose(masks: Masks, keys: Ints, actions: Ints) -> None:
    for row in range(len(masks)):
        actions[row] = any_allowed(masks[row], keys[row])


def choose_uniformly(masks: Masks, keys: Ints) -> Ints:
    actions = np.empty(len(masks), np.int64)
    _choose(np.ascontiguousarray(masks, np.int8), keys, actions)
    return actions


def sample(probabilities: Array, keys: Ints) -> Ints:
    """An action for each row. A row need not sum to 1."""
    passed = probabilities.cumsum(1, np.float64)
    drawn = (derive_each(keys, 0) % 2**48 + 0.5) / 2**48 * passed[:, -1]
    actions: Ints = (passed < drawn[:, None]).sum(1)
    return actions


@kernel
def _gumbel_noise(keys: Ints, actions: Ints, noise: Array) -> None:
    for row in range(len(keys)):
        for column in range(actions.shape[1]):
            noise[row, column] = -np.log(-np.log(uniform(keys[row], actions[row, column] + 1)))


def gumbel_noise(keys: Ints, actions: Ints) -> Array:
    """The noise of each of a row's actions, whatever their order."""
    noise = np.empty(actions.shape)
    _gumbel_noise(keys, actions, noise)
    return noise


class RandomAgent(Agent):
    """Picks uniformly among the actions that the mask allows."""

    thread_safe = True
    track = "rules"
    form = None  # it reads only the mask

    def _choose(self, observations: Array, masks: Masks, keys: Ints) -> Ints:
        return choose_uniformly(masks, keys)

    def _probabilities(self, observations: Array, masks: Masks) -> Array:
        allowed = masks != 0
        allowed[:, 0] |= ~allowed.any(1)
        probabilities: Array = allowed / allowed.sum(1, keepdims=True)
        return probabilities
