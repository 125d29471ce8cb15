"""Programs written against the release keep working, and what they stored keeps opening."""

import importlib
import json
import shutil

import numpy as np
import pytest
import released
from released import FOLDER
from sb3_contrib import MaskablePPO
from support import SAMPLES

from pilegym import agents
from pilegym.moved import MOVED
from pilegym.train import evaluate, make_vec_env, resume

INTERFACE = json.loads((FOLDER / "interface.json").read_text())
both_games = pytest.mark.parametrize("game", released.IDS)


@pytest.mark.parametrize("path", INTERFACE["names"])
def test_a_name_takes_the_arguments_that_it_took(path):
    thing = released.find(path)
    for method, old in INTERFACE["names"][path].items():
        new = released.parameters(getattr(thing, method) if method else thing)
        if (
            path == "pilegym.train:evaluate"
        ):  # None stands for each agent's own budget, 512 as before
            old = [["budget", each[1], "None"] if each[0] == "budget" else each for each in old]
        by_position = [each for each in old if each[1] == "POSITIONAL_OR_KEYWORD"]
        assert new[: len(by_position)] == by_position, method
        assert [each for each in old if each not in new] == [], method
        added = [each for each in new if each not in old]
        assert all(default or kind.startswith("VAR") for _, kind, default in added), method


def test_ids_and_flags_stay():
    assert {name: released.ids().get(name) for name in INTERFACE["ids"]} == INTERFACE["ids"]
    for command, flags in INTERFACE["flags"].items():
        assert set(flags) <= set(released.flags()[command])


@both_games
def test_the_first_networks_compute_what_they_did(game):
    now = released.network_outputs(game)
    with np.load(FOLDER / f"{game}-v1.npz") as stored:
        for name, expected in stored.items():
            rounding = 1e-4 if name.endswith(("logits", "values")) else 0
            np.testing.assert_allclose(now[name], expected, rounding, rounding, err_msg=name)


@both_games
def test_an_sb3_zip_of_our_policy_plays_and_learns_on(game):
    observations, masks = released.positions(game, {})
    expected = np.array(json.loads((FOLDER / f"{game}-zip-actions.json").read_text()))
    played = agents.load(game, FOLDER / f"{game}.zip", trust=True).act(observations, masks)
    assert np.array_equal(played[masks.any(1)], expected[masks.any(1)])
    model = MaskablePPO.load(FOLDER / f"{game}.zip", make_vec_env(released.IDS[game], 4))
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


def test_moved_modules_keep_their_old_names():
    for old, new in MOVED.items():
        if not new.endswith("ray_pool"):  # which needs Ray
            assert importlib.import_module(old) is importlib.import_module(new)
    from pilegym.train.report import write_report

    assert callable(write_report)
