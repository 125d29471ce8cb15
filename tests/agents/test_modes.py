"""By default a network plays its best move, but loses no game to a loop."""

import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO

from pilegym import agents
from pilegym.agents.neural.mlp import MlpNetwork
from pilegym.envs.games import PILE_ON
from pilegym.train import NetworkAgent, make_vec_env, play_out

TABLE = {"ranks": 3, "spaces": 2}


def network(sharpness):
    mlp = MlpNetwork(16, 1, 20, 4, 100)
    mlp.action_net.weight.data *= sharpness
    return NetworkAgent(PILE_ON, mlp)


def sb3_model(sharpness):
    model = MaskablePPO("MlpPolicy", make_vec_env("PileOn-v0", 2, **TABLE), n_steps=32, seed=0)
    model.policy.action_net.weight.data *= sharpness
    return model


def episodes(policy, deterministic):
    agent = agents.load("pile-on", policy, deterministic=deterministic)
    return list(play_out("pile-on", agent, range(20_001, 20_031), **TABLE))


def first_repeat(episode):
    positions = [row.tobytes() for row in episode.observations]
    return next((at for at, each in enumerate(positions) if each in positions[:at]), None)


@pytest.mark.parametrize("make", [network, sb3_model])
@pytest.mark.parametrize("sharpness", [100, 100_000])
def test_the_default_is_greedy_until_a_position_repeats(make, sharpness):
    torch.manual_seed(0)
    policy = make(sharpness)
    greedy, default = episodes(policy, True), episodes(policy, None)
    for pure, mixed in zip(greedy, default, strict=True):
        moves = slice(first_repeat(pure))
        assert np.array_equal(pure.actions[moves], mixed.actions[moves])
    assert sum(not each.terminated for each in greedy) > 15
    assert sum(each.score for each in default) > sum(each.score for each in greedy) + 8


@pytest.mark.parametrize("make", [network, sb3_model])
def test_the_mode_is_recorded_and_leaves_the_callers_agent_alone(make):
    agent = agents.load("pile-on", make(1))
    modes = [agents.load("pile-on", agent, deterministic=each) for each in (True, False, None)]
    assert [each.identity()["mode"] for each in modes] == [
        "greedy",
        "sample",
        "greedy-until-repeat",
    ]
    assert modes[2] is agent


def test_a_subclass_of_a_network_agent_is_asked_for_its_own_choice():
    class Last(NetworkAgent):
        def choose(self, observations, masks, keys):
            only = masks * (masks.cumsum(1) == masks.sum(1, keepdims=True))
            return super().choose(observations, only, keys)

    for episode in episodes(Last(PILE_ON, network(1).network), None):
        last = [np.flatnonzero(mask)[-1] for mask in episode.action_masks[:-1]]
        assert episode.actions.tolist() == last
