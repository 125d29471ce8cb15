"""A user's network comes back from its weights file as it was, or is refused."""

import subprocess
import sys

import gymnasium
import numpy as np
import pytest
import torch
from torch import nn

from pilegym import agents
from pilegym.agents.loading import shipped
from pilegym.agents.networks import build_network
from pilegym.agents.neural.custom import describe_spaces
from pilegym.agents.neural.weights import pack, tensors_of, unpack
from pilegym.envs.games import STEAL_THE_PILE

ENV = gymnasium.make_vec("StealThePile-v0", 50)


class Odd(nn.Module):
    """It has a random and an infinite buffer, a random constant, and changes its input."""

    def __init__(self, observations, actions):
        super().__init__()
        self.register_buffer("shift", torch.tensor(np.random.default_rng().random(39)), False)
        self.register_buffer("causal", torch.full((2, 2), -torch.inf).triu(1))
        self.scale = torch.randn(observations.shape)
        self.layer = nn.Linear(observations.shape[0], actions.n)

    def forward(self, observations):
        logits = self.layer(observations.mul_(self.scale)) + self.shift.float()
        return logits, logits.sum(1)


class Unrepeatable(Odd):
    def __init__(self, observations, actions):
        super().__init__(observations, actions)
        self.scale = torch.tensor(np.random.default_rng().random(74)).float()


def saved(cls, path):
    description = {
        "policy": f"{cls.__module__}:{cls.__qualname__}",
        "width": 1,
        "depth": 1,
        "seed": 7,
    }
    description |= describe_spaces(ENV.single_observation_space, ENV.single_action_space)
    torch.manual_seed(7)
    network = build_network(STEAL_THE_PILE, description, cls)
    header = {"game": STEAL_THE_PILE.name, "network": description, "track": "raw"}
    path.write_bytes(pack("weights", tensors_of(network), header | {"trained_on_test_deals": True}))
    return network


def test_all_that_a_network_holds_comes_back(tmp_path):
    network = saved(Odd, path := tmp_path / "odd.safetensors")
    observations, _ = ENV.reset(seed=0)
    kept, state = observations.copy(), torch.get_rng_state()
    with pytest.raises(ValueError, match="trust"):
        agents.load("steal-the-pile", path)
    agent = agents.load("steal-the-pile", path, trust=True)
    torch.testing.assert_close(network(observations).logits, agent.network(observations).logits)
    assert np.array_equal(observations, kept)
    assert torch.equal(state, torch.get_rng_state())
    assert (agent.track, agent.identity()["trained_on_test_deals"]) == ("raw", True)


def test_a_class_that_cannot_be_imported_is_found_while_it_is_alive(tmp_path):
    class Local(Odd):
        pass

    for cls in (Local, type("Executed", (Odd,), {"__module__": "no_such_module"})):
        saved(cls, path := tmp_path / "odd.safetensors")
        assert type(agents.load("steal-the-pile", path, trust=True).network.module) is cls


class Shuffling(Odd):
    def __init__(self, *spaces):
        super().__init__(*spaces)
        self.order = np.random.default_rng().permutation(74).tolist()


@pytest.mark.parametrize("cls", [Unrepeatable, Shuffling])
def test_a_network_that_cannot_be_built_again_is_refused(tmp_path, cls):
    saved(cls, path := tmp_path / "odd.safetensors")
    with pytest.raises(ValueError, match="holds random values"):
        agents.load("steal-the-pile", path, trust=True)


def test_an_export_from_one_game_plays_legal_moves_in_any_batch(tmp_path):
    saved(Odd, path := tmp_path / "odd.safetensors")
    agent = agents.load("steal-the-pile", path, trust=True)
    observations, infos = ENV.reset(seed=0)
    program = agent.export(observations[:1]).module()
    for rows in (slice(1), slice(None)):
        logits = program(*agent.inputs(observations[rows]))[0]
        assert np.array_equal(logits > -1e8, infos["action_mask"][rows])


@pytest.mark.parametrize("key", ["width", "depth", "inputs"])
def test_a_header_that_describes_a_huge_network_is_refused(key, tmp_path):
    tensors, header = unpack("weights", shipped(STEAL_THE_PILE)["ppo"])
    header["network"][key] = 10**9
    (path := tmp_path / "huge.safetensors").write_bytes(pack("weights", tensors, header))
    with pytest.raises(ValueError, match=f"the {key} in .* must be"):
        agents.load("steal-the-pile", path)


@pytest.mark.slow
def test_a_shipped_network_needs_only_torch_and_safetensors():
    program = """import sys
sys.modules.update(dict.fromkeys(["stable_baselines3", "sb3_contrib", "tensorboard", "matplotlib"]))
from pilegym import agents
print(agents.load("steal-the-pile", "ppo").track)"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "reward\n"
