"""What an agent gets of a game of Pile-On: the observation and the mask.

The mask has a byte for each source, target and count. On a classic table, a source makes an *offer*
for each count and a target a *demand* on some bits of it, so one comparison settles 32 actions.
"""

import numpy as np

from ..core.arrays import Array, Masks, State
from ..kernels.jit import inline, specialised
from ..kernels.simd import Simd, convert, load, reinterpret, store, where
from . import optimised, rules
from .optimised import EACH_CARD
from .rules import PILE, RANK_BITS
from .table import CLASSIC_PLACES, STATE

_TARGETS = 8  # written at once
_ACTIONS = _TARGETS * PILE
_PLACES = np.arange(CLASSIC_PLACES, dtype=np.int32)
_OFFERED, _MIXED = 16, 32  # beside the rank, in an offer
_NEVER = -1  # a demand that no offer meets

# The offers for all counts as one word, by `run + 8 * (top + 16 * mixed)`
_OFFERS = np.array(
    [
        int.from_bytes(bytes([top | _OFFERED | mixed] * min(run, PILE)), "little")
        for mixed in (0, _MIXED)
        for top in range(16)
        for run in range(8)
    ],
    np.int32,
)
# Ones for each target's actions, but for the source's, which lies at `_SOURCE`
_SOURCE = CLASSIC_PLACES * PILE
_OTHER_TARGETS = np.ones(2 * _SOURCE, np.int8)
_OTHER_TARGETS[_SOURCE : _SOURCE + PILE] = 0


@inline
def write(game: State, observation: Array) -> None:
    bits = rules.rank_bits(game)
    for slot in range(len(observation)):
        observation[slot] = game.cards[slot] & bits


@inline
def write_mask_plainly(game: State, useful: bool, mask: Masks) -> None:
    """The mask in the format that its length shows."""
    places, space = game.places, optimised.first_space(game)
    counts = 1 if len(mask) == places * places else rules.capacity(game)
    for action in range(len(mask)):
        mask[action] = 0
    for target in range(places):
        for source in range(places if game.height[target] < rules.capacity(game) else 0):
            most = rules.most_cards(game, source, target)
            if useful:
                most = rules.useful_cards(game, source, target, space)
            most = min(most, counts)
            for count in range(max(most, 1) if useful else 1, most + 1):
                mask[rules.encode(places, source, target, count, counts)] = 1


@specialised(write_mask_plainly, STATE)
def write_mask(game: State, useful: bool, mask: Masks) -> None:
    places, space = game.places, optimised.first_space(game)
    if places < _TARGETS:
        write_mask_plainly(game, useful, mask)
        return
    # Two groups of targets, which may overlap, cover all but the largest table.
    right = places - _TARGETS
    right_demands = _demands(game, useful, space, right)
    for left in range(0, max(right, 1), _TARGETS):
        left_demands = _demands(game, useful, space, left)
        for source in range(places):
            mixed = useful and rules.base(game, source) > 0
            offers = _OFFERS[np.uint8(game.run[source] + 8 * (game.top[source] + 16 * mixed))]
            row = source * places
            store(mask, (row + left) * PILE, _moves(offers, left_demands, left - source, useful))
            store(mask, (row + right) * PILE, _moves(offers, right_demands, right - source, useful))


@inline
def _demands(game: State, useful: bool, space: int, first: int) -> tuple[Simd, Simd]:
    """For the targets from `first` on: the bits of an offer that count, and what they must be."""
    tops = convert(load(game.top, first, _TARGETS), np.int32)
    heights = convert(load(game.height, first, _TARGETS), np.int32)
    spaces = convert(tops == 0, np.int32)
    wanted = tops | _OFFERED | spaces * (_MIXED * useful)
    counting = wanted | (1 - spaces) * RANK_BITS
    # The counts that do not fit. In two steps, since a shift by all 32 bits is not defined.
    refused = _NEVER << (4 * (PILE - heights)) << (4 * (PILE - heights))
    if useful:
        refused = refused | where(load(_PLACES, first, _TARGETS) != space, spaces * _NEVER, 0)
    return counting * EACH_CARD, reinterpret(wanted * EACH_CARD | refused, np.int8)


@inline
def _moves(offers: int, demands: tuple[Simd, Simd], past_source: int, useful: bool) -> Simd:
    """The mask from one source to a group of targets, which begins `past_source` places on."""
    counting, wanted = demands
    others = load(_OTHER_TARGETS, _SOURCE + past_source * PILE, _ACTIONS)
    legal = where(reinterpret(counting & offers, np.int8) == wanted, others, 0)
    counts = reinterpret(legal, np.int32)
    return counts ^ (counts >> 8) if useful else counts
