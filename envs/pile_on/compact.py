"""The compact format of Pile-On: int8 observations, and moves that take as many cards as fit.

An action is `source * places + target`. Every useful move is one, so the same deals can be won.
"""

import numpy as np

from ..core.arrays import Array, Masks, State
from ..kernels.jit import inline, kernel
from ..kernels.simd import load, store, where
from . import observation, optimised, rules, stepping
from .table import MAX_PLACES

_TARGETS = 16  # written at once
_CARDS = 2 * _TARGETS
_NEVER = 127  # a rank that no source shows, and a height that none exceeds
_PLACES = np.arange(MAX_PLACES + _TARGETS, dtype=np.int8)
_OTHER_TARGETS = np.ones(2 * MAX_PLACES + _TARGETS, np.int8)  # but the source, at `MAX_PLACES`
_OTHER_TARGETS[MAX_PLACES] = 0


@inline
def _write_with_overhang(game: State, useful: bool, seen: Array, mask: Masks) -> None:
    """For 32 slots or more. Each source's row runs into the next, the last one past the mask."""
    places, last = game.places, len(seen) - _CARDS
    for slot in range(0, last, _CARDS):
        store(seen, slot, load(game.cards, slot, _CARDS) & rules.rank_bits(game))
    store(seen, last, load(game.cards, last, _CARDS) & rules.rank_bits(game))
    # From right to left, so that what hangs over is overwritten.
    for first in range((places - 1) & -_TARGETS, -1, -_TARGETS):
        tops, heights = load(game.top, first, _TARGETS), load(game.height, first, _TARGETS)
        taken = where((heights > 0) & (heights < rules.capacity(game)), tops, _NEVER)  # by target
        spaces = heights == 0
        if useful:
            spaces = load(_PLACES, first, _TARGETS) == optimised.first_space(game)
        floors = where(spaces, tops, _NEVER)  # 0 for a space that may be filled
        for source in range(places):
            top = game.top[source]
            filling = np.int8(rules.base(game, source)) if useful else top
            others = load(_OTHER_TARGETS, MAX_PLACES + first - source, _TARGETS)
            allowed = where((taken == top) | (floors < filling), others, 0)
            store(mask, source * places + first, allowed)


@inline
def _write_plainly(game: State, useful: bool, seen: Array, mask: Masks) -> None:
    observation.write(game, seen)
    observation.write_mask_plainly(game, useful, mask)


@kernel
def observe(games: Array, useful: bool, observations: Array, masks: Masks) -> None:
    for row in range(len(games)):
        if observations.shape[1] >= _CARDS and row + 1 < len(games):
            _write_with_overhang(games[row], useful, observations[row], masks[row])
        else:
            _write_plainly(games[row], useful, observations[row], masks[row])


@kernel
def step_one(
    games: Array, action: int, progress_reward: bool, useful: bool, seen: Array, mask: Masks
) -> stepping.Results:
    results = stepping.step_alone(games[0], action, True, progress_reward)
    _write_plainly(games[0], useful, seen, mask)
    return results
