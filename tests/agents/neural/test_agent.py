"""A network as an agent: its attributes, its chances, and its export."""

import io

import numpy as np
import pytest
import torch
from released import IDS, TABLES, positions
from sb3_contrib import MaskablePPO

from pilegym import agents
from pilegym.agents.networks import build_network
from pilegym.envs.games import PILE_ON
from pilegym.train import PileOnPolicy, make_vec_env

both_games = pytest.mark.parametrize("game", IDS)


@pytest.mark.parametrize(
    ("game", "expected"),
    [("pile-on", ("taught", True, True)), ("steal-the-pile", ("reward", False, True))],
)
def test_the_first_agents_say_what_help_they_had(game, expected):
    agent = agents.load(game, "ppo")
    assert (agent.track, agent.useful_only, agent.handmade_inputs) == expected


@both_games
@pytest.mark.parametrize("deterministic", [True, False])
def test_probabilities_are_those_of_the_moves_played(game, deterministic):
    agent = agents.load(game, "ppo", seed=0, deterministic=deterministic)
    observations, masks = positions(game, {})
    chances = agent.probabilities(observations, masks)
    np.testing.assert_allclose(chances.sum(1), masks.any(1))
    assert not chances[masks == 0].any()
    alone = agent.probabilities(observations[3:4], masks[3:4])
    np.testing.assert_allclose(alone[0], chances[3], atol=1e-12)
    row = [np.where(masks.any(1), chances.max(1), 2).argmin()] * 1000  # the most doubtful
    played = np.bincount(agent.act(observations[row], masks[row]), minlength=masks.shape[1])
    np.testing.assert_allclose(played / 1000, chances[row[0]], atol=0.05)


@pytest.mark.slow
@both_games
def test_the_export_plays_the_same_moves(game):
    agent, stored = agents.load(game, "ppo", seed=0), io.BytesIO()
    torch.export.save(agent.export(positions(game, {})[0][:7]), stored)
    program = torch.export.load(stored).module()
    for options in TABLES[game]:
        observations, masks = positions(game, options)
        observations, masks = observations[masks.any(1)], masks[masks.any(1)]
        played = torch.from_numpy(agent.act(observations, masks))
        for rows in (slice(None), slice(1)):
            logits, actions, _ = program(*agent.inputs(observations[rows]))
            torch.testing.assert_close(logits, agent.network(observations[rows]).logits)
            best = actions.gather(1, logits.argmax(1, keepdim=True))[:, 0]
            clear = (logits > logits.amax(1, keepdim=True) - 0.1).sum(1) == 1  # ties fall by chance
            assert torch.equal(best[clear], played[rows][clear])
            assert rows.stop or clear.sum() > 10


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_tracing_is_refused():
    env = make_vec_env("PileOn-v0", 2)
    policy = MaskablePPO(PileOnPolicy, env, n_steps=32).policy
    with pytest.raises(RuntimeError, match="cannot be traced"):
        torch.jit.trace(policy, torch.as_tensor(env.reset()))


@pytest.mark.parametrize("version", [99, 0, "1.os", None])
def test_an_unknown_version_is_refused(version):
    with pytest.raises(ValueError, match=r"network (version|v99)"):
        build_network(PILE_ON, {"policy": "shared", "version": version, "width": 8, "depth": 1})
