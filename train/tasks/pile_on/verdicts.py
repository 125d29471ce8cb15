"""The solver's verdict on every useful move of Pile-On, as an extra training target.

A game's result says little about which of its forty moves mattered. These labels say it for each
move, tried or not. They only shape the weights: the network never gets them as an input.
"""

import numpy as np
import torch
from torch import Tensor

from ....agents.neural.base import RULED_OUT, Scores
from ....agents.pile_on.progress import makes_progress
from ....envs.core.arrays import Array, Ints
from ....envs.kernels.jit import allocating_kernel
from ....envs.pile_on import rules, tuned
from ....envs.pile_on.solvability import MAX_BREAKS, find_digs


@allocating_kernel
def winnable_after(observations: Array, actions: Ints) -> Array:
    """Whether each legal action makes progress and leaves a win. Action 0 is padding: False."""
    games = np.zeros(2, rules.STATE)
    game = games[0]
    order = np.empty(MAX_BREAKS, np.int64)
    winnable = np.zeros(actions.shape, np.bool_)
    for row in range(len(observations)):
        tuned.read(game, observations[row])
        if not find_digs(games, 0, order):
            continue
        # A dig's verdict is the same whatever its target. These are bit sets of places.
        known = safe = 1 << order[0] if game.breaks else 0
        for column in range(actions.shape[1]):
            source, target, count = tuned.decode(game.places, actions[row, column])
            # Stalling never loses, so as a safe move it would soon be the favourite.
            if source == target or not makes_progress(game, source, target, count):
                continue
            dug = rules.removes_break(game, source, count)
            if dug and not (known >> source) & 1:
                games[1] = game
                tuned.move(games[1], source, target, count)
                known |= 1 << source
                safe |= find_digs(games, 1, order) << source
            winnable[row, column] = not dug or (safe >> source) & 1 == 1
    return winnable


def verdict_loss(observations: Array, scores: Scores) -> Tensor:
    """For predicting each verdict, and for choosing some move that keeps the win."""
    assert scores.verdicts is not None
    actions = np.ascontiguousarray(scores.actions.cpu().numpy())
    winnable = torch.from_numpy(winnable_after(observations, actions)).to(scores.logits.device)
    real = scores.actions != 0
    predicting = torch.nn.functional.binary_cross_entropy_with_logits(
        scores.verdicts[real], winnable[real].float()
    )
    log_probs = scores.logits.log_softmax(1)[winnable.any(1)]
    keeping = log_probs.masked_fill(~winnable[winnable.any(1)], RULED_OUT).logsumexp(1)
    return predicting - keeping.sum() / len(winnable)
