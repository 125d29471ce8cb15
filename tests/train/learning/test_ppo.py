"""Our PPO and Muon against the libraries' own."""

import numpy as np
import pytest
import torch
from spreading import tiny_config
from stable_baselines3.common.buffers import RolloutBuffer

from pilegym.train.learning.learner import make_learner
from pilegym.train.learning.muon import MuonWithAdam


def test_advantages_are_those_of_sb3():
    config = tiny_config("steal-the-pile", rollout_steps=40, gamma=0.9, gae_lambda=0.8)
    learner, outcomes = make_learner(config), []
    step = learner._step
    learner._step = lambda actions: outcomes.append(step(actions)) or outcomes[-1]
    learner.begin(np.random.default_rng(0))
    with torch.no_grad():
        rollout = learner.collect()
    rewards, ended = map(np.array, zip(*outcomes, strict=True))
    assert ended.any()
    space = learner.engine.observation_space
    buffer = RolloutBuffer(40, space, space, "cpu", gae_lambda=0.8, gamma=0.9, n_envs=4)
    buffer.rewards, buffer.values = rewards, rollout.values.reshape(40, 4)[::-1]
    buffer.episode_starts[1:] = ended[:-1]
    last = learner.score(learner._outputs.observations).values.detach()
    buffer.compute_returns_and_advantage(last, ended[-1])
    np.testing.assert_allclose(rollout.advantages, buffer.advantages[::-1].ravel(), atol=1e-5)


def test_a_game_that_is_cut_short_is_worth_its_value():
    learner = make_learner(tiny_config("pile-on", track="reward", progress_weight=0, gamma=0.5))
    learner.engine.max_steps = 1
    learner.begin(np.random.default_rng(0))
    values = learner.network.value.requires_grad_(False)
    values.weight[:], values.bias[:] = 0, 8
    with torch.no_grad():
        rewards, ended = learner._step(learner._outputs.masks.argmax(1))
    assert ended.all()
    np.testing.assert_array_equal(rewards, 4)


@pytest.mark.skipif(not hasattr(torch.optim, "Muon"), reason="torch has it from 2.9 on")
def test_muon_steps_as_torchs_does_but_in_float32():
    random = torch.Generator().manual_seed(0)
    ours = [torch.zeros(shape) for shape in ((8, 24), (24, 8), (8, 24), (16, 16))]
    theirs = [each.clone() for each in ours]
    optimizers = (
        MuonWithAdam(ours, 0.1, 0.5),
        torch.optim.Muon(theirs, 0.1, 0.5, momentum=0.9, adjust_lr_fn="match_rms_adamw"),
    )
    for _ in range(3):
        for one, other in zip(ours, theirs, strict=True):
            one.grad = other.grad = torch.randn(one.shape, generator=random)
        for optimizer in optimizers:
            optimizer.step()
    torch.testing.assert_close(ours, theirs, atol=4e-3, rtol=0)
    assert not torch.equal(ours[0], theirs[0])
