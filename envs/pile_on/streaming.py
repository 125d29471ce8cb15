"""Writing the observations and masks of a batch that is too large for the cache.

An ordinary store first fetches its line from memory. That traffic is what limits a large batch, and
more threads do not help with it. Streamed stores fetch nothing, but must fill whole lines.
"""

import numpy as np

from ..core.arrays import Array, Masks
from ..kernels.buffers import CACHE_LINE
from ..kernels.jit import inline, kernel
from ..kernels.simd import finish_streams, load, stream
from . import observation
from .rules import PILE

LARGE = 16 * 2**20  # bytes of outputs a step. With fewer, the caller may still find them cached.
_GROUP = 16  # games whose masks are drafted side by side, so that they fill whole lines


@inline
def _stream_lines(draft: Masks, masks: Masks, start: int, stop: int) -> int:
    while start + CACHE_LINE <= stop:
        stream(masks, start, load(draft, start, CACHE_LINE))
        start += CACHE_LINE
    return start


@inline
def _write_group(
    games: Array, useful: bool, draft: Masks, observations: Array, masks: Masks
) -> None:
    size = len(masks) // len(games)
    head = sent = min(-int(np.int64(masks.ctypes.data)) % CACHE_LINE, len(masks))
    for row in range(len(games)):
        for slot in range(0, observations.shape[1], PILE):
            stream(observations[row], slot, observation.pile_at(games[row], slot))
        observation.write_mask(games[row], useful, draft[row * size :])
        sent = _stream_lines(draft, masks, sent, row * size)  # a game behind, or the loads stall
    sent = _stream_lines(draft, masks, sent, len(masks))
    for action in range(head):
        masks[action] = draft[action]
    for action in range(sent, len(masks)):
        masks[action] = draft[action]


@kernel
def _write(games: Array, useful: bool, draft: Masks, observations: Array, masks: Masks) -> None:
    size = len(draft) // _GROUP
    for first in range(0, len(games), _GROUP):
        rows, actions = slice(first, first + _GROUP), slice(first * size, (first + _GROUP) * size)
        _write_group(games[rows], useful, draft, observations[rows], masks[actions])
    finish_streams()


def pays(observations: Array, masks: Masks) -> bool:
    """Whether these rows are part of a large batch, at addresses that can be streamed to."""
    whole = observations if observations.base is None else observations.base
    rows = whole.size // observations.shape[1]
    if rows * (observations.strides[0] + masks.strides[0]) < LARGE:
        return False
    return bool(observations.ctypes.data % (PILE * observations.itemsize) == 0)


def write(games: Array, useful: bool, observations: Array, masks: Masks) -> None:
    draft = np.empty(_GROUP * masks.shape[1], np.int8)
    _write(games, useful, draft, observations, masks.reshape(-1))
