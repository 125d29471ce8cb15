"""The networks behind `student` and `selfplay`: pinned, exported, and true to their configs.

Run this file as a script to record a sample that is missing.
"""

import numpy as np
import pytest
import torch
from released import positions
from support import ROOT, SAMPLES

from pilegym import agents
from pilegym.agents.networks import build_network
from pilegym.agents.neural.weights import unpack
from pilegym.envs.games import find_game
from pilegym.train import make_config
from pilegym.train.configs.config import stored_settings

SHIPPED = {"pile-on": "student", "steal-the-pile": "selfplay"}
TABLES = {
    "pile-on": [{}, {"ranks": 5, "spaces": 3}],
    "steal-the-pile": [{"history": True} | each for each in ({}, {"players": 9}, {"ranks": 5})],
}
both_games = pytest.mark.parametrize("game", SHIPPED)


@torch.no_grad()
def outputs(game, observations):
    """The inputs and scores of a small network whose weights follow from a formula."""
    description = {"policy": "shared", "version": 2, "width": 16, "depth": 2}
    network = build_network(find_game(game), description).double()
    for weights in network.parameters():
        weights.copy_(torch.arange(weights.numel()).square().double().sin().view_as(weights) / 3)
    scores = [each.numpy() for each in network(observations) if each is not None]
    return [*network.encode(observations), *scores]


@both_games
def test_the_inputs_and_the_scores_never_change(game):
    sample = np.load(SAMPLES / f"network-v2-{game}.npz")
    for table in range(len(TABLES[game])):
        for index, found in enumerate(outputs(game, sample[f"{table}"])):
            np.testing.assert_allclose(found, sample[f"{table}/{index}"], 1e-5, 1e-6)


@pytest.mark.slow
@both_games
def test_the_export_gives_the_same_logits_on_other_tables(game):
    agent = agents.load(game, SHIPPED[game])
    program = agent.export(positions(game, TABLES[game][0])[0][:1]).module()
    for options in TABLES[game]:
        observations = positions(game, options)[0]
        for rows in (observations, *observations[::3, None]):
            torch.testing.assert_close(program(*agent.inputs(rows))[0], agent.network(rows).logits)
    if game == "pile-on":
        last = np.array([[1, 1, 1, 2, 2, 2, 2, 0, 1, 0, 0, 0]])  # one mixed pile
        torch.testing.assert_close(program(*agent.inputs(last))[0], agent.network(last).logits)


@pytest.mark.parametrize(("game", "name"), [*SHIPPED.items(), ("pile-on", "ppo-reward")])
def test_the_shipped_weights_come_from_the_packaged_config(game, name):
    path = ROOT / "agents" / game.replace("-", "_") / "v2" / f"{name}.safetensors"
    header, config = unpack("weights", path)[1], make_config(game, name)
    assert make_config(**stored_settings(header["settings"], header["format"])) == config
    assert header["steps"] == config.total_steps


if __name__ == "__main__":
    for game, tables in TABLES.items():
        arrays = {}
        for table, options in enumerate(tables):
            arrays[f"{table}"] = observations = positions(game, options)[0]
            arrays |= {f"{table}/{i}": each for i, each in enumerate(outputs(game, observations))}
        if not (path := SAMPLES / f"network-v2-{game}.npz").exists():
            np.savez_compressed(path, **arrays)
