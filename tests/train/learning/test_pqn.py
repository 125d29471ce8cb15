"""PQN: its returns and its loss, and its runs."""

import numpy as np
import pytest
import torch
from spreading import learner_of

from pilegym.train import make_config, train
from pilegym.train.runs.folder import RunFolder


def test_its_targets_are_the_returns_of_q_lambda():
    settings = {"gamma": 0.9, "q_lambda": 0.6, "precision": "float32", "policy": "mlp"}
    learner, seen = learner_of("PileOn4x1-v0", algorithm="pqn", **settings), {}
    torch.nn.init.normal_(learner.model.network.action_net.weight)
    play, (error, value) = learner.play, learner.sizes.tolist()
    learner.play = lambda *arguments: seen.setdefault("rollout", play(*arguments))
    learner.shuffled = lambda columns, _: seen.setdefault("returns", columns[-1])
    learner.optimise = lambda _: {}
    learner.update(80, np.random.default_rng(0))

    @torch.no_grad()
    def best_q_value(observations, masks):
        scores = learner.model(torch.as_tensor(observations))
        logits = scores.masked(masks)
        lead = logits.amax(1) - (logits.softmax(1) * logits).sum(1)
        values = scores.values[:, 0]
        return values + learner.pqn.temperature * error * (values.abs() / value + 0.05) * lead

    rollout, expected = seen["rollout"], []
    assert not rollout.discounts.all()
    best = later = best_q_value(*learner.engine.observe()[:2])
    for t in reversed(range(20)):
        goes_on = rollout.discounts[t] > 0
        later = rollout.rewards[t] + 0.9 * goes_on * (0.4 * best + 0.6 * later)
        best = best_q_value(rollout.observations[t], rollout.masks[t])
        expected.insert(0, later)
    torch.testing.assert_close(seen["returns"], torch.cat(expected))


def test_its_loss_fits_each_moves_q_value_to_that_moves_return():
    settings = {"precision": "float32", "policy": "mlp", "optimizer": "adam", "learning_rate": 2e-3}
    learner = learner_of("PileOn4x1-v0", algorithm="pqn", **settings)
    seen = [learner.model.tensor(each[[0] * 4]) for each in learner.engine.reset(0)[:2]]
    returns = torch.tensor([0.2, 0.22, 0.18, 0.19])  # a new deal has four moves
    metrics = [learner.optimise([(*seen, torch.arange(4), returns)] * 60) for _ in range(4)]
    with torch.no_grad():
        _, choices, q_values, best = learner.act(*seen)
    torch.testing.assert_close(q_values, returns[choices], atol=2e-3, rtol=0)
    assert (float(best[0]), metrics[-1]["td_loss"]) == pytest.approx((0.22, 0), abs=2e-3)


@pytest.mark.slow
def test_it_learns(tmp_path):
    config = make_config("PileOn4x1-v0", algorithm="pqn", steps=60_000, validation_deals=300)
    run = RunFolder(train(config, tmp_path)).load()
    assert run.history[-1]["validation"] > run.baselines["tips"] + 0.1
