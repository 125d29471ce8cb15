"""The useful mask, for a network that was trained with it and is shown the legal one."""

import numpy as np

from ...envs.core.arrays import Array, Masks
from ...envs.kernels.jit import kernel
from ...envs.pile_on import observation, rules, tuned


@kernel
def _write_masks(observations: Array, games: Array, masks: Masks) -> None:
    for row in range(len(observations)):
        tuned.read(games[0], observations[row])
        observation.write_mask(games[0], True, masks[row])


def keep_useful(observations: Array, masks: Masks) -> Masks:
    useful = np.empty_like(masks)
    _write_masks(observations, np.zeros(1, rules.STATE), useful)
    return masks & useful
