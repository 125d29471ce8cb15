"""The compact form of Pile-On: int8 observations, and moves that take as many cards as fit.

An action is `source * places + target`. Every useful move is one, so the same deals can be won.
"""

import numpy as np

from ..core.arrays import Array, Ints, Masks, State
from ..kernels.jit import inline, kernel
from ..kernels.simd import Simd, load, store, where
from . import rules, stepping, tuned
from .rules import PILE, RANK_BITS

_TARGETS = 16  # written at once
_CARDS = 2 * _TARGETS
_NEVER = 127  # a rank that no source shows, and a height that none exceeds
_LANES = np.arange(_TARGETS, dtype=np.int8)
_OTHER_TARGETS = np.ones(2 * _TARGETS, np.int8)  # all but the source, which lies at `_TARGETS`
_OTHER_TARGETS[_TARGETS] = 0


@inline
def _write(game: State, useful: bool, observation: Array, mask: Masks) -> None:
    places, space = game.places, tuned.first_space(game)
    if not _TARGETS // 2 <= places <= _TARGETS:
        _write_plainly(game, useful, space, observation, mask)
        return
    for slot in (0, places * PILE - _CARDS):
        store(observation, slot, load(game.cards, slot, _CARDS) & RANK_BITS)
    # Each source's row hangs over into the next one, which is written after it.
    demands = _demands(game, useful, space, 0)
    for source in range(places - 1):
        store(mask, source * places, _moves(game, useful, source, demands, source))
    # The last row ends with the mask instead, and keeps what stands before it.
    last, end = places - 1, places * places - _TARGETS
    demands = _demands(game, useful, space, places - _TARGETS)
    moves = _moves(game, useful, last, demands, _TARGETS - 1)
    own = load(_LANES, 0, _TARGETS) >= _TARGETS - places
    store(mask, end, where(own, moves, load(mask, end, _TARGETS)))


@inline
def _write_plainly(game: State, useful: bool, space: int, observation: Array, mask: Masks) -> None:
    for slot in range(len(observation)):
        observation[slot] = game.cards[slot] & RANK_BITS
    for source in range(game.places):
        for target in range(game.places):
            count = rules.most_cards(game, source, target)
            if useful:
                count = rules.useful_cards(game, source, target, space)
            mask[source * game.places + target] = count > 0


@inline
def _demands(game: State, useful: bool, space: int, first: int) -> tuple[Simd, Simd]:
    """For the targets from `first` on: the rank that each takes, and 0 for the open spaces.

    A negative `first` reads the field before, into lanes that the caller drops.
    """
    tops, heights = load(game.top, first, _TARGETS), load(game.height, first, _TARGETS)
    spaces = heights == 0
    if useful:
        spaces = load(_LANES, 0, _TARGETS) + first == space
    return where((heights > 0) & (heights < PILE), tops, _NEVER), where(spaces, tops, _NEVER)


@inline
def _moves(game: State, useful: bool, source: int, demands: tuple[Simd, Simd], lane: int) -> Simd:
    """A source's row of the mask. `lane` is its own place among the targets."""
    taken, spaces = demands
    top = game.top[source]
    may_fill_space = rules.base(game, source) if useful else top
    others = load(_OTHER_TARGETS, _TARGETS - lane, _TARGETS)
    return where((taken == top) | (spaces < may_fill_space), others, 0)


@inline
def _decode(game: State, action: int) -> tuple[int, int, int]:
    """Source, target and count. Where no card can move, the count is an illegal 1."""
    source, target, _ = tuned.decode(game.places, action * PILE)
    return source, target, max(tuned.most_cards(game, source, target), 1)


@kernel
def advance(games: Array, actions: Ints, progress_reward: bool) -> None:
    for row in range(len(games)):
        if not games[row].ended:
            source, target, count = _decode(games[row], actions[row])
            stepping.move(games[row], source, target, count, progress_reward)
    for row in range(len(games)):
        stepping.judge(games[row])


@kernel
def observe(games: Array, useful: bool, observations: Array, masks: Masks) -> None:
    for row in range(len(games)):
        _write(games[row], useful, observations[row], masks[row])


@kernel
def step_one(
    games: Array, action: int, progress_reward: bool, useful: bool, seen: Array, mask: Masks
) -> stepping.Results:
    game = games[0]
    plain_action = action * PILE + _decode(game, action)[2] - 1
    results = stepping.step_alone(game, plain_action, progress_reward)
    _write(game, useful, seen, mask)
    return results
