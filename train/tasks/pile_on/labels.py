"""Solvability labels for every useful move of Pile-On, as an extra training target.

A game's result says little about which of its forty moves mattered. These labels say it for each
move, tried or not. They only shape the weights: the network never gets them as an input.
"""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from ....agents.neural.base import RULED_OUT, Scores
from ....agents.pile_on.progress import makes_progress
from ....envs.core.arrays import Array, Ints, Masks, State
from ....envs.kernels.jit import allocating_kernel, inline
from ....envs.pile_on import rules, tuned
from ....envs.pile_on.solvability import MAX_BREAKS, dig

_MEMO = 1 << 13  # entries: a position's row, a state of its search, and whether that wins
_STATE_BITS = 2 * rules.MAX_PLACES


@inline
def _slot(name: int) -> int:
    return (name * 0x1E3779B97F4A7C15 >> 40) & (_MEMO - 1)


@allocating_kernel
def _wins(games: Array, start: tuple[int, int, int, int], memo: Ints, stack: Ints) -> bool:
    """`solvability.find_digs` for `games[0]`, with a memo that all its moves' searches share.

    A state is a name (the position's row, then the bases), free cards, room and slack.
    """
    game = games[0]
    name, free, room, slack = start
    depth = tried = 0
    while name & ((1 << _STATE_BITS) - 1) and memo[_slot(name)] != 2 * name + 1:
        best, after = -1, (0, 0, 0, -1)
        for place in range(game.places if memo[_slot(name)] != 2 * name else 0):
            below = name >> (2 * place) & 3
            if not below or tried >> place & 1:
                continue
            if not rules.can_dig(free, room, slack, rules.rank_at(game, place, below), below):
                tried |= 1 << place
                continue
            dug = dig(game, place, below, free, room, slack)
            if dug[3] > after[3]:  # the dig that leaves most slack is tried first
                best, after = place, dug
        if best >= 0:
            for column, value in enumerate((name, free, room, slack, tried | 1 << best)):
                stack[depth, column] = value
            name = name & ~(3 << (2 * best)) | after[0] << (2 * best)
            _, free, room, slack = after
            depth, tried = depth + 1, 0
            continue
        memo[_slot(name)] = 2 * name
        if depth == 0:
            return False
        depth -= 1
        name, free, room, slack, tried = stack[depth]
    for level in range(depth):
        memo[_slot(stack[level, 0])] = 2 * stack[level, 0] + 1
    return True


@inline
def bases_of(game: State) -> int:
    """The heights of all bases, two bits a place."""
    bases = 0
    for place in range(game.places):
        bases |= rules.base(game, place) << (2 * place)
    return bases


@allocating_kernel
def winnable_after(observations: Array, actions: Ints) -> Array:
    """Whether each legal action makes progress and leaves a win. Action 0 is padding: False."""
    games = np.zeros(1, rules.STATE)
    game = games[0]
    memo, stack = np.zeros(_MEMO, np.int64), np.empty((MAX_BREAKS, 5), np.int64)
    winnable = np.zeros(actions.shape, np.bool_)
    for row in range(len(observations)):
        tuned.read(game, observations[row])
        name = (row + 1) << _STATE_BITS | bases_of(game)
        free, room, slack = rules.tally(game)
        if not _wins(games, (name, free, room, slack), memo, stack):
            continue
        for column in range(actions.shape[1]):
            source, target, count = tuned.decode(game.places, actions[row, column])
            # Stalling never loses, so as a safe move it would soon be the favourite.
            if source == target or not makes_progress(game, source, target, count):
                continue
            winnable[row, column] = True
            if rules.removes_break(game, source, count):
                after = dig(game, source, rules.base(game, source), free, room, slack)
                dug = name & ~(3 << (2 * source)) | after[0] << (2 * source)
                winnable[row, column] = _wins(
                    games, (dug, after[1], after[2], after[3]), memo, stack
                )
    return winnable


def label_loss(weight: float, observations: Array, masks: Masks, scores: Scores) -> Tensor:
    """The loss for choosing no move that keeps the win, and for mispredicting the labels."""
    logits = scores.masked(masks)
    real = logits > RULED_OUT / 2
    actions = np.ascontiguousarray((scores.actions * real).cpu().numpy())
    winnable = torch.from_numpy(winnable_after(observations, actions)).to(logits.device)
    keeping = logits.log_softmax(1).masked_fill(~winnable, RULED_OUT).logsumexp(1)
    loss = -(keeping * winnable.any(1)).mean()
    if scores.verdicts is not None:
        loss += binary_cross_entropy_with_logits(scores.verdicts[real], winnable[real].float())
    return weight * loss
