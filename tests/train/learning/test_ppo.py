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
from pilegym.train.runs.folder import RunFolder

STEAL = "steal-the-pile"


def test_advantages_are_those_of_sb3():
    learner, outcomes = learner_of(STEAL, gamma=0.9, gae_lambda=0.8), []
    step = learner.step
    learner.step = lambda actions: outcomes.append(step(actions)) or outcomes[-1]
    learner.engine.reset(0)
    batch = learner.collect(40)
    rewards = np.array([outputs.rewards for outputs, _ in outcomes])
    ended = np.array([outputs.terminated for outputs, _ in outcomes])
    assert ended.any()
    space = learner.engine.observation_space
    buffer = RolloutBuffer(40, space, space, "cpu", gae_lambda=0.8, gamma=0.9, n_envs=4)
    buffer.rewards, buffer.values = rewards, batch.values.view(40, 4).numpy()
    buffer.episode_starts[1:] = ended[:-1]
    last = learner.model(torch.from_numpy(outcomes[-1][0].observations)).values.detach()
    buffer.compute_returns_and_advantage(last, ended[-1])
    np.testing.assert_allclose(batch.advantages, buffer.advantages.ravel(), atol=1e-5)


@pytest.mark.parametrize("env_id", ["PileOn9x2-v0", "StealThePile4p-v0"])
def test_moves_are_sampled_from_the_softmax_over_the_legal_ones(env_id):
    learner = learner_of(env_id, policy="mlp")
    torch.nn.init.normal_(learner.model.network.action_net.weight)
    learner.engine.reset(0)
    batch = learner.collect(30)
    with torch.no_grad():
        expected = learner.model(batch.observations).masked(batch.masks).softmax(1)
        actions, _, log_probs, _ = learner.act(batch.observations, batch.masks)
        one_game = [each[:1].expand(4000, -1).contiguous() for each in batch[:2]]
        counts = learner.act(*one_game)[0].bincount(minlength=expected.shape[1])
    np.testing.assert_allclose(log_probs.exp(), expected[range(120), actions], atol=1e-5)
    np.testing.assert_allclose(counts / 4000, expected[0], atol=0.03)


def test_the_barrier_pulls_up_a_legal_move_whose_probability_is_gone():
    learner = learner_of("PileOn4x1-v0", policy="mlp", barrier_weight=0.5, max_grad_norm=1e9)
    observations, masks = map(torch.from_numpy, learner.engine.reset(0)[:2])
    bias, zeros = learner.model.network.action_net.bias, torch.zeros(4)
    assert (masks == masks[0]).all()  # each of the four piles into the space
    with torch.no_grad():
        bias[4] = -100
    learner.optimise([(observations, masks, torch.ones(4).long(), zeros, zeros, zeros)])
    assert bias.grad[4] == pytest.approx(-0.5 / 4, rel=0.01)
    assert not bias.grad[masks[0] == 0].any()


def test_a_truncated_game_is_worth_the_value_of_its_last_position():
    learner, lasts = learner_of("PileOn9x2-v0", num_envs=3, gamma=0.5, precision="float32"), []
    learner.engine.max_steps, step = 2, learner.step
    learner.step = lambda actions: lasts.append(step(actions)) or lasts[-1]
    learner.engine.reset(0)
    rollout = learner.play(5, 0.5)
    assert rollout.discounts.tolist() == [[each] * 3 for each in (0.5, 0, 0.5, 0, 0.5)]
    for t in (1, 3):
        last = lasts[t][1]
        values = learner.model(torch.from_numpy(last.observations)).values.detach()[:, 0].numpy()
        np.testing.assert_allclose(rollout.rewards[t], last.rewards + 0.5 * values, atol=1e-6)


@pytest.mark.parametrize("env_id", SUITE)
def test_raw_training_sees_the_env_exactly_as_it_is(env_id):
    learner = learner_of(env_id, policy="mlp")
    envs = gymnasium.make_vec(env_id, 4, autoreset_mode="same-step")
    learner.engine.reset(1)
    rollout = learner.play(205, 1.0)
    observations, infos = envs.reset(seed=1)
    assert not rollout.discounts.all()
    for t in range(205):
        np.testing.assert_array_equal(rollout.observations[t], observations)
        np.testing.assert_array_equal(rollout.masks[t], infos["action_mask"])
        legal = map(np.flatnonzero, infos["action_mask"])
        actions = [moves[choice] for moves, choice in zip(legal, rollout.choices[t], strict=True)]
        observations, paid, terminated, truncated, infos = envs.step(np.array(actions))
        np.testing.assert_array_equal(rollout.discounts[t] == 0, terminated | truncated)
        np.testing.assert_allclose(rollout.rewards[t][~truncated], paid[~truncated], rtol=1e-6)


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
        ("PileOn4x1-v0", {"algorithm": "pqn"}),
        ("pile-on", {"ranks": 5, "spaces": 1, "retry_share": 0.5, "rewind_share": 0.5}),
        (STEAL, {"players": [2, 5], "opponents": "counting"}),
        (STEAL, {"opponents": agents.batched(by_its_count, memory=np.zeros(1, int))}),
        (STEAL, {"algorithm": "selfplay"}),
        (STEAL, {"algorithm": "selfplay", "policy": "relational"}),
        (STEAL, {"algorithm": "pqn", "policy": "mlp"}),
    ],
    ids=lambda each: "-".join(each) if isinstance(each, dict) else each,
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
