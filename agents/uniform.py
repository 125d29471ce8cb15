"""The `random` agent of both games, and the random choices that other agents fall back on."""

import numpy as np

from ..envs.arrays import Array, Ints, Masks
from ..envs.chance import below
from ..envs.jit import inline, kernel
from .base import Agent

_STRIDE = 64  # entries summed at once while skipping through a long, sparse mask


@inline
def _count(mask: Masks, start: int, stop: int) -> int:
    part = mask[start:stop]
    total = np.int16(0)
    for action in range(len(part)):
        total = np.int16(total + part[action])
    return total + 0  # type: ignore[return-value]


@inline
def any_allowed(mask: Masks, key: int) -> int:
    """A uniform choice among the allowed actions, or 0 if there is none."""
    skip = below(key, 0, _count(mask, 0, len(mask)))
    start = 0
    while start + _STRIDE < len(mask):
        here = _count(mask, start, start + _STRIDE)
        if here > skip:
            break
        skip -= here
        start += _STRIDE
    for action in range(start, len(mask)):
        skip -= mask[action]
        if skip < 0:
            return action
    return 0


@kernel
def _choose(masks: Masks, keys: Ints, actions: Ints) -> None:
    for row in range(len(masks)):
        actions[row] = any_allowed(masks[row], keys[row])


def choose_uniformly(masks: Masks, keys: Ints) -> Ints:
    actions = np.empty(len(masks), np.int64)
    _choose(masks, keys, actions)
    return actions


class RandomAgent(Agent):
    """Picks uniformly among the actions that the mask allows."""

    thread_safe = True

    def choose(self, observations: Array, masks: Masks, keys: Ints) -> Ints:
        return choose_uniformly(masks, keys)
