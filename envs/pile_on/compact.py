"""The compact format of Pile-On: int8 observations, and moves that take as many cards as fit.

An action is `source * places + target`. Every useful move is one, so the same deals can be won.
"""

import numpy as np

from ..core.arrays import Array, Masks, State
from ..kernels.jit import inline, kernel
from ..kernels.simd import load, store, where
from . import optimised, rules, stepping
from .rules import PILE, RANK_BITS

_TARGETS = 16  # written at once
_CARDS = 2 * _TARGETS
_NEVER = 127  # a rank that no source shows, and a height that none exceeds
_PLACES = np.arange(_TARGETS, dtype=np.int8)
_OTHER_TARGETS = np.ones(2 * _TARGETS, np.int8)  # all but the source, which lies at `_TARGETS`
_OTHER_TARGETS[_TARGETS] = 0


@inline
def _write_with_overhang(game: State, useful: bool, observation: Array, mask: Masks) -> None:
    """For 8 to 16 places. Each source's row runs into the next, and the last one past the mask."""
    places = game.places
    for slot in (0, places * PILE - _CARDS):
        store(observation, slot, load(game.cards, slot, _CARDS) & RANK_BITS)
    tops, heights = load(game.top, 0, _TARGETS), load(game.height, 0, _TARGETS)
    taken = where((heights > 0) & (heights < PILE), tops, _NEVER)  # the rank, by target
    spaces = heights == 0
    if useful:
        spaces = load(_PLACES, 0, _TARGETS) == optimised.first_space(game)
    floors = where(spaces, tops, _NEVER)  # 0 for a space that may be filled
    for source in range(places):
        top = game.top[source]
        filling = np.int8(rules.base(game, source)) if useful else top
        others = load(_OTHER_TARGETS, _TARGETS - source, _TARGETS)
        store(mask, source * places, where((taken == top) | (floors < filling), others, 0))


@inline
def _write_plainly(game: State, useful: bool, observation: Array, mask: Masks) -> None:
    space = rules.first_space(game)
    for slot in range(len(observation)):
        observation[slot] = game.cards[slot] & RANK_BITS
    for source in range(game.places):
        for target in range(game.places):
            count = rules.most_cards(game, source, target)
            if useful:
                count = rules.useful_cards(game, source, target, space)
            mask[source * game.places + target] = count > 0


@kernel
def observe(games: Array, useful: bool, observations: Array, masks: Masks) -> None:
    for row in range(len(games)):
        if _TARGETS // 2 <= games[row].places <= _TARGETS and row + 1 < len(games):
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
