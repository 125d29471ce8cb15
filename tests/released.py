"""The positions that the stored outputs of released networks were computed on."""

import gymnasium
import numpy as np
from support import random_action

IDS = {"pile-on": "PileOn-v0", "steal-the-pile": "StealThePile-v0"}
TABLES = {
    "pile-on": [{}, {"ranks": 5, "spaces": 3}],
    "steal-the-pile": [{}, {"players": 5}, {"players": 9}],
}


def positions(game, options):
    """Observations and masks from all through a few games of random play."""
    env, random = gymnasium.make_vec(IDS[game], 2, **options), np.random.default_rng(0)
    observations, infos = env.reset(seed=0)
    seen = []
    for _ in range(20):
        seen.append((observations, infos["action_mask"]))
        actions = [random_action(mask, random) for mask in infos["action_mask"]]
        observations, *_, infos = env.step(np.array(actions))
    return [np.concatenate(part) for part in zip(*seen, strict=True)]
