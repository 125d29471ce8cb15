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
from ....envs.core.arrays import Array, Ints
from ....envs.kernels.jit import allocating_kernel
from ....envs.pile_on import optimised, rules
from ....envs.pile_on.solvability import MEMO, STACK, WINS, digs_left


@allocating_kernel
def winnable_after(observations: Array, actions: Ints) -> Array:
    """Whether each legal action makes progress and leaves a win. Action 0 is padding: False."""
    games = np.zeros(1, rules.STATE)
    game = games[0]
    memo, stack = np.zeros(MEMO, np.int64), np.empty(STACK, np.int64)
    winnable = np.zeros(actions.shape, np.bool_)
    for row in range(len(observations)):
        optimised.read(game, observations[row])
        if digs_left(games, -1, row + 1, True, memo, stack) != WINS:
            continue
        for column in range(actions.shape[1]):
            source, target, count = optimised.move_of(game, actions[row, column])
            # Stalling never loses, so as a safe move it would soon be the favourite.
            if source == target or not makes_progress(game, source, target, count):
                continue
            winnable[row, column] = True
            if rules.removes_break(game, source, count):
                winnable[row, column] = digs_left(games, source, row + 1, True, memo, stack) == WINS
    return winnable


def label_loss(weight: float, observations: Tensor, masks: Tensor, scores: Scores) -> Tensor:
    """The loss for choosing no move that keeps the win, and for mispredicting the labels."""
    logits = scores.masked(masks)
    real = logits > RULED_OUT / 2
    actions = np.ascontiguousarray((scores.actions * real).cpu().numpy())
    winnable = torch.from_numpy(winnable_after(observations.cpu().numpy(), actions))
    winnable = winnable.to(logits.device)
    keeping = logits.log_softmax(1).masked_fill(~winnable, RULED_OUT).logsumexp(1)
    loss = -(keeping * winnable.any(1)).mean()
    if scores.verdicts is not None:
        loss += binary_cross_entropy_with_logits(scores.verdicts[real], winnable[real].float())
    return weight * loss
