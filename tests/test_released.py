"""Programs that follow the last release's docs keep working, and what they stored keeps opening.

`samples/released/interface.json` lists the names, arguments, ids, flags and agents that those docs
show.
"""

import inspect
import json
import pkgutil
import shutil

import gymnasium
import numpy as np
import pytest
import torch
import typer
from released import IDS, TABLES, positions
from sb3_contrib import MaskablePPO
from support import SAMPLES

from pilegym import agents
from pilegym.cli import app
from pilegym.train import evaluate, make_vec_env, resume

FOLDER = SAMPLES / "released"
INTERFACE = json.loads((FOLDER / "interface.json").read_text())
# Each of these has its upgrade step in CHANGELOG.md.
WITHDRAWN = {
    "pilegym.envs.games:Game.module",
    "pilegym.envs.games:Game.check_options",
    "pilegym.envs.games:Game.check_observations",
    "pilegym.envs.games:Game.to_form",
    "pilegym.train.jobs:Workers.map",
}
WITHDRAWN_CONSTRUCTORS = {
    "pilegym.envs:Simulator",
    "pilegym.envs.games:Game",
    "pilegym.train:BatchVecEnv",
}
both_games = pytest.mark.parametrize("game", IDS)


def test_documented_names_take_their_arguments():
    refused = {}
    for path, arguments in INTERFACE["names"].items():
        thing = None if path in WITHDRAWN else pkgutil.resolve_name(path)
        if thing and arguments and path not in WITHDRAWN_CONSTRUCTORS:
            try:
                inspect.signature(thing).bind_partial(**dict.fromkeys(arguments))
            except TypeError as error:
                refused[path] = str(error)
    assert not refused


def test_ids_stay():
    for env_id, released in INTERFACE["ids"].items():
        spec = gymnasium.spec(env_id)
        entry_points = [spec.entry_point, spec.vector_entry_point]
        assert [*entry_points, spec.max_episode_steps, spec.kwargs] == released


def test_flags_stay():
    commands = typer.main.get_command(app).commands
    for name, released in INTERFACE["flags"].items():
        flags = {flag for each in commands[name].params for flag in each.opts + each.secondary_opts}
        assert set(released) <= flags


@both_games
def test_shipped_agents_stay(game):
    assert set(INTERFACE["agents"][game]) <= set(agents.names(game))


@both_games
def test_the_first_networks_compute_what_they_did(game):
    network = agents.load(game, "ppo").network
    with np.load(FOLDER / f"{game}-v1.npz") as stored, torch.no_grad():
        for index, options in enumerate(TABLES[game]):
            scores = network(positions(game, options)[0])
            for name in ("logits", "actions", "values"):
                expected = stored[f"{index}/{name}"]
                np.testing.assert_allclose(getattr(scores, name), expected, 1e-4, 1e-4)


@both_games
def test_an_sb3_zip_of_our_policy_plays_and_learns_on(game):
    observations, masks = positions(game, {})
    expected = np.array(json.loads((FOLDER / f"{game}-zip-actions.json").read_text()))
    agent = agents.load(game, FOLDER / f"{game}.zip", trust=True, deterministic=True)
    assert np.array_equal(agent.act(observations, masks)[masks.any(1)], expected[masks.any(1)])
    model = MaskablePPO.load(FOLDER / f"{game}.zip", make_vec_env(IDS[game], 4))
    assert model.learn(64, reset_num_timesteps=False).num_timesteps == 128


@both_games
def test_an_unfinished_run_opens_and_goes_on(game, tmp_path):
    run = shutil.copytree(SAMPLES / f"run-v1-{game}", tmp_path / "run")
    assert evaluate(game, run, deals=2).summary["results"][0]["illegal"] == 0
    _, begun = (run / "progress.csv").read_text().splitlines()
    weights = agents.load(game, run / "latest.safetensors").network.state_dict()
    _, *rows = (resume(run) / "progress.csv").read_text().splitlines()
    assert [row.partition(",")[0] for row in rows] == ["256", "512", "768"]
    assert rows[0].startswith(begun)
    after = agents.load(game, run / "latest.safetensors").network.state_dict()
    # Eight small updates on from the stored weights, not from new ones
    assert 0 < max(float((after[name] - weights[name]).abs().max()) for name in after) < 0.1
