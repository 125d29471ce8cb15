"""Self-play in which every seat's moves are learned from."""

import numpy as np
import pytest
import torch
from spreading import run_contents

from pilegym import agents
from pilegym.envs.steal_the_pile.engine import AllSeatsEngine
from pilegym.train import evaluate, make_config, resume, train
from pilegym.train.runs.trainer import make_learner

STEAL = "steal-the-pile"
QUICK = {"algorithm": "selfplay", "width": 16, "num_envs": 8, "validation_deals": 10}
STAGES = {"steps": 384, "rollout_steps": 16, "checkpoint_every": 128, "batch_size": 64}


def test_each_choice_is_credited_with_the_result_of_its_own_seat(monkeypatch):
    config = make_config(STEAL, **QUICK, players=[2, 3, 4], gae_lambda=1)
    learner, seen, step = make_learner(config), [], AllSeatsEngine.step
    before = learner.engine.reset(0)

    def noting(engine, actions):
        shown = engine.observe()
        outputs = step(engine, actions)
        seen.append((shown.observations, shown.infos["seat"], outputs.rewards.copy()))
        return outputs

    monkeypatch.setattr(AllSeatsEngine, "step", noting)
    with torch.no_grad():
        rollout = learner.collect(48)  # one whole game at each of these tables
    results = seen[-1][2]
    expected = {
        observations[game].tobytes(): results[game, seats[game]]
        for observations, seats, _ in seen
        for game in range(len(before.masks))
    }
    wanted = [expected[each.tobytes()] for each in rollout.observations.numpy()]
    np.testing.assert_allclose(rollout.values + rollout.advantages, wanted, atol=1e-5)
    assert len(wanted) > config.rollout_size / 2
    assert len(set(wanted)) > 2


def test_a_seats_last_choice_gets_its_reward_undiscounted():
    config = make_config(STEAL, **QUICK, gamma=0.5, gae_lambda=1)
    learner = make_learner(config)
    learner.engine.reset(0)
    with torch.no_grad():
        rollout = learner.collect(48)
    returns = np.abs((rollout.values + rollout.advantages).numpy()).round(4)
    assert set(np.sort(np.unique(returns))[-2:]) == {0.5, 1}


@pytest.mark.slow
def test_it_learns_without_meeting_a_baseline(monkeypatch, tmp_path):
    config = make_config(
        STEAL, **QUICK | {"num_envs": 64}, steps=90_000, batch_size=256, samples=False
    )
    with monkeypatch.context() as patch:
        patch.setattr("pilegym.train.runs.trainer.load", None)
        agent = agents.load(STEAL, train(config, tmp_path))
    (row,) = evaluate(STEAL, agent, opponents="greedy", deals=500).summary["results"]
    assert row["win_share"]["mean"] > 0.58
    assert (agent.track, agent.form) == ("reward", "history")


@pytest.mark.parametrize(
    "settings",
    [{"players": [2, 7]}, {"ranks": 3, "hand": 2, "policy": "own_networks:Plain"}],
    ids=["mixed tables", "a user's network on Tiny"],
)
def test_it_resumes_exactly_and_keeps_its_last_weights(settings, tmp_path):
    config = make_config(STEAL, **QUICK, **STAGES, **settings)
    train(config, tmp_path / "stopped", callback=lambda metrics: metrics["steps"] < 256)
    whole = train(config, tmp_path / "whole")
    assert run_contents(resume(tmp_path / "stopped", trust=True)) == run_contents(whole)
    assert (whole / "best.safetensors").read_bytes() == (whole / "latest.safetensors").read_bytes()
    assert agents.load(STEAL, whole, trust=True).identity()["mode"] == "sample"


def test_a_rollout_too_short_for_a_second_turn_is_refused(tmp_path):
    with pytest.raises(ValueError, match="rollout_steps must be at least twice"):
        train(make_config(STEAL, **QUICK, players=9, rollout_steps=8), tmp_path)
