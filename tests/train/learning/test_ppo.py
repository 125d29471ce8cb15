"""PPO: against the libraries' own, on the raw envs, and across checkpoints."""

import gymnasium
import numpy as np
import pytest
import torch
from spreading import by_checkpoints, learner_of, run_contents, tiny_config
from stable_baselines3.common.buffers import RolloutBuffer

from pilegym import agents
from pilegym.envs.games import SUITE
from pilegym.train import make_config, train
from pilegym.train.learning.muon import MuonWithAdam
from pilegym.train.learning.ppo import Rollout
from pilegym.train.runs.folder import RunFolder

STEAL = "steal-the-pile"


def test_advantages_are_those_of_sb3():
    learner, outcomes = learner_of(STEAL, gamma=0.9, gae_lambda=0.8), []
    step = learner.step
    learner.step = lambda actions: outcomes.append(step(actions)) or outcomes[-1]
    learner.engine.reset(0)
    with torch.no_grad():
        rollout = learner.collect(40)
    observations, _, rewards, ended = map(np.array, zip(*outcomes, strict=True))
    assert ended.any()
    space = learner.engine.observation_space
    buffer = RolloutBuffer(40, space, space, "cpu", gae_lambda=0.8, gamma=0.9, n_envs=4)
    buffer.rewards, buffer.values = rewards, rollout.values.reshape(40, 4)
    buffer.episode_starts[1:] = ended[:-1]
    buffer.compute_returns_and_advantage(learner.model(observations[-1]).values.detach(), ended[-1])
    np.testing.assert_allclose(rollout.advantages, buffer.advantages.ravel(), atol=1e-5)


@pytest.mark.parametrize("env_id", ["PileOn9x2-v0", "StealThePile4p-v0"])
def test_moves_are_sampled_from_the_softmax_over_the_legal_ones(env_id):
    learner = learner_of(env_id, policy="mlp")
    torch.nn.init.normal_(learner.model.network.action_net.weight)
    with torch.no_grad():
        observations, masks = learner.engine.reset(0)[:2]
        for _ in range(30):
            actions, _, log_probs, _ = learner.sample(observations, masks)
            expected = learner.model(observations).masked(masks).log_softmax(1)
            np.testing.assert_allclose(log_probs, expected[range(4), actions], atol=1e-5)
            observations, masks = learner.step(actions)[:2]


def test_the_barrier_pulls_up_a_legal_move_whose_probability_is_gone():
    learner = learner_of("PileOn4x1-v0", policy="mlp", barrier_weight=0.5, max_grad_norm=1e9)
    observations, masks = learner.engine.reset(0)[:2]
    bias, zeros = learner.model.network.action_net.bias, np.zeros(4, np.float32)
    assert (masks == masks[0]).all()  # each of the four piles into the space
    with torch.no_grad():
        bias[4] = -100
    learner.optimise(Rollout(observations, masks, np.ones(4, int), zeros, zeros, zeros))
    assert bias.grad[4] == pytest.approx(-0.5 / 4, rel=0.01)
    assert not bias.grad[masks[0] == 0].any()


def test_a_truncated_game_is_worth_its_value():
    learner = learner_of("pile-on", track="reward", progress_weight=0, gamma=0.5)
    learner.engine.max_steps = 1
    masks = learner.engine.reset(0).masks
    values = learner.model.network.value.requires_grad_(False)
    values.weight[:], values.bias[:] = 0, 8
    with torch.no_grad():
        *_, rewards, ended = learner.step(masks.argmax(1))
    assert ended.all()
    np.testing.assert_array_equal(rewards, 4)


@pytest.mark.parametrize("env_id", SUITE)
def test_raw_training_sees_the_env_exactly_as_it_is(env_id):
    learner = learner_of(env_id, policy="mlp")
    envs = gymnasium.make_vec(env_id, 4, autoreset_mode="same-step")
    np.testing.assert_array_equal(learner.engine.reset(1).observations, envs.reset(seed=1)[0])
    masks, ends = envs.action_masks(), 0
    for _ in range(205):
        with torch.no_grad():
            observations, masks, rewards, ended = learner.step(actions := masks.argmax(1))
        expected, paid, terminated, truncated, infos = envs.step(actions)
        np.testing.assert_array_equal(observations, expected)
        np.testing.assert_array_equal(masks, infos["action_mask"])
        np.testing.assert_array_equal(ended, terminated | truncated)
        np.testing.assert_allclose(rewards[~truncated], paid[~truncated], rtol=1e-6)
        ends += ended.sum()
    assert ends


@pytest.mark.parametrize("policy", ["mlp", "relational"])
@pytest.mark.parametrize("env_id", ["PileOn4x1-v0", "StealThePile4p-v0"])
def test_a_raw_run_keeps_to_its_budget_and_needs_no_validation(env_id, policy, tmp_path):
    config = tiny_config(env_id, policy=policy, steps=75, validation_deals=0)
    history = RunFolder(train(config, tmp_path)).load().history
    assert [row["steps"] for row in history] == [32, 64, 72]
    assert "validation" not in history[-1]
    assert agents.load(env_id, tmp_path).track == "raw"
    best, latest = (tmp_path / f"{name}.safetensors" for name in ("best", "latest"))
    assert best.read_bytes() == latest.read_bytes()


@pytest.mark.parametrize(
    ("share", "rates"), [(1, [1, 0.75, 0.5, 0.25]), (0.5, [1, 1, 1, 0.5]), (0, [1, 1, 1, 1])]
)
def test_the_learning_rate_decays_over_the_last_share_of_a_run(share, rates):
    learner, found = learner_of(STEAL, steps=128, learning_rate=1, decay_share=share), []
    for learner.steps in range(0, 128, 32):
        found.append(learner.learning_rate())
    assert found == rates


def by_its_count(observations, masks, counts):
    """Its move depends on how many it has made in this game."""
    legal = masks.cumsum(1)
    return (legal > counts % legal[:, -1:]).argmax(1), counts + 1


@pytest.mark.parametrize(
    ("game", "settings"),
    [
        ("PileOn4x1-v0", {"policy": "mlp"}),
        ("pile-on", {"ranks": 5, "spaces": 1, "retry_share": 0.5, "rewind_share": 0.5}),
        (STEAL, {"players": [2, 5], "opponents": "counting"}),
        (STEAL, {"opponents": agents.batched(by_its_count, memory=np.zeros(1, int))}),
        (STEAL, {"algorithm": "selfplay"}),
    ],
    ids=["raw", "curriculum", "mixed tables", "an opponent with state", "selfplay"],
)
def test_games_go_on_across_checkpoints(game, settings, tmp_path):
    """The cluster's path restores the run from each checkpoint, which come every four moves."""
    sizes = {"num_envs": 8, "rollout_steps": 4, "steps": 8 * 52, "validation_deals": 0}
    config = tiny_config(game, **sizes, **settings)
    train(config.replace(checkpoint_every=10**6), tmp_path / "unbroken")
    by_checkpoints(config, tmp_path / "restored")
    assert len(run_contents(tmp_path / "restored")["history"]) == 13
    assert len({run_contents(run)["checkpoint"] for run in tmp_path.iterdir()}) == 1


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


@pytest.mark.parametrize("policy", ["mlp", "relational"])
@pytest.mark.parametrize("num_envs", [1, 2])
def test_a_move_has_one_probability_in_the_rollout_and_in_the_update(policy, num_envs, tmp_path):
    sizes = {"num_envs": num_envs, "rollout_steps": 16, "batch_size": 64, "steps": 16 * num_envs}
    config = make_config(
        "PileOn4x1-v0", policy=policy, precision="float32", validation_deals=0, **sizes
    )
    updates = []
    train(config, tmp_path, callback=updates.append)
    assert abs(updates[0]["approx_kl"]) < 1e-6
