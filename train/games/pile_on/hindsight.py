"""Finding the move that threw a game of Pile-On away."""

import numpy as np

from ....envs.core.arrays import Array, Ints
from ....envs.kernels.jit import allocating_kernel
from ....envs.pile_on import rules
from ....envs.pile_on.solvability import find_digs


@allocating_kernel
def losing_moves(starts: Array, actions: Ints, lengths: Ints, wanted: Array) -> Ints:
    """For each wanted game, the first move (from 1) after which it cannot be won; else -1.

    The games must be on a classic table and solvable, and their first `lengths` actions legal.
    """
    positions = np.empty(actions.shape[1] + 1, starts.dtype)
    order = np.empty(len(positions[0].cards), np.int64)
    found = np.full(len(starts), -1)
    for row in range(len(starts)):
        if not wanted[row]:
            continue
        positions[0] = starts[row]
        for index in range(lengths[row]):
            positions[index + 1] = positions[index]
            source, target, count = rules.move_of(starts[row], actions[row, index])
            rules.move(positions[index + 1], source, target, count)
        # Backwards, since positions near a dead end are the quickest to refute.
        for played in range(lengths[row], 0, -1):
            if find_digs(positions, played, order):
                break
            found[row] = played
    return found
