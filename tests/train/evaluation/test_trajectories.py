"""`play_out` gives what the agent saw."""

import numpy as np
import pytest

from pilegym import agents
from pilegym.train import play_out


@pytest.mark.parametrize(
    ("game", "declared", "options", "sizes"),
    [
        ("pile-on", None, {"compact": True, "ranks": 4}, (24, 36)),
        ("pile-on", "compact", {"ranks": 4}, (24, 36)),
        ("PileOn4x1-v0", None, {}, (20, 25)),
        ("steal-the-pile", None, {"history": True}, (935, 39)),
        ("steal-the-pile", None, {"opponent": "selfplay"}, (74, 39)),
    ],
)
def test_episodes_are_in_the_agents_format(game, declared, options, sizes):
    seen = []

    def policy(observation, mask):
        seen.append((observation, mask, np.flatnonzero(mask)[-1]))
        return seen[-1][-1]

    policy.form = declared
    episode = next(play_out(game, policy, [20_001], **options))
    assert (episode.observations.shape[1], episode.action_masks.shape[1]) == sizes
    moves = list(zip(episode.observations, episode.action_masks, episode.actions, strict=False))
    np.testing.assert_equal(moves, seen[: len(episode.actions)])


def test_the_reward_is_the_one_asked_for():
    progress, sparse = (
        next(play_out("pile-on", agents.load("pile-on", "tips"), [20_001], reward=reward)).rewards
        for reward in ("progress", "sparse")
    )
    assert progress[:-1].any()
    assert not sparse[:-1].any()
