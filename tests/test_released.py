"""Programs that follow the last release's docs keep working, and what they stored keeps opening.

`samples/released/interface.json` lists the names, arguments, options, settings, ids, flags and
agents that those docs show.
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
from pilegym.envs import simulator, steal_the_pile_v0
from pilegym.train import (
    Evaluation,
    TrainConfig,
    evaluate,
    make_config,
    make_vec_env,
    play_out,
    resume,
    suite,
)

FOLDER = SAMPLES / "released"
INTERFACE = json.loads((FOLDER / "interface.json").read_text())
STORED = FOLDER / "0.3.0"
# Each of these has its upgrade step in CHANGELOG.md.
WITHDRAWN = {"pilegym.agents.puzzles:score_answer": {"item"}}
both_games = pytest.mark.parametrize("game", IDS)


def test_documented_names_take_their_arguments():
    """Only a named parameter counts. What goes into `**options` is checked by building, below."""
    missing = {}
    for path, arguments in INTERFACE["names"].items():
        thing = pkgutil.resolve_name(path)
        if arguments and (gone := set(arguments) - set(inspect.signature(thing).parameters)):
            missing[path] = gone
    assert missing == WITHDRAWN


def without(options, *names):
    return {name: value for name, value in options.items() if name not in names}


@both_games
def test_every_env_is_built_with_all_its_options(game):
    batch = without(INTERFACE["options"][game], "viewer")
    single = without(batch, "max_episode_steps", "threads")
    seat = {"opponents": "counting"} if game == "steal-the-pile" else {}
    observation, _ = gymnasium.make(IDS[game], **single, **seat).reset(seed=0)
    envs = gymnasium.make_vec(IDS[game], 2, autoreset_mode="same-step", **batch, **seat)
    assert np.array_equal(envs.reset(seed=0)[0][0], observation)
    assert make_vec_env(IDS[game], 2, **batch, **seat).reset().shape == (2, *observation.shape)
    assert len(simulator(IDS[game], **batch).reset(2, seed=0)) == 2


def test_the_envs_of_all_seats_are_built_with_all_their_options():
    options = INTERFACE["options"]["steal-the-pile"]
    single = without(options, "max_episode_steps", "threads")
    for make in (steal_the_pile_v0.env, steal_the_pile_v0.parallel_env):
        assert make(**single).possible_agents == ["player_0", "player_1"]
        in_order = make(*(single | {"players": 3, "history": True}).values())
        wide = make(players=3, history=True).observation_space("player_2")
        assert in_order.observation_space("player_2") == wide
    assert steal_the_pile_v0.vector_env(2, **without(options, "viewer")).num_envs == 2


@pytest.mark.parametrize("settings", INTERFACE["configs"].values(), ids=INTERFACE["configs"])
def test_a_config_is_built_with_all_its_settings(settings):
    for build in (make_config, TrainConfig):
        config = build(settings["game"], **without(settings, "game"))
        assert json.loads(json.dumps(config.settings())).items() >= settings.items()


@pytest.mark.parametrize(
    ("game", "table"),
    [
        ("pile-on", {"ranks": 9, "spaces": 2, "mask": "useful", "compact": True}),
        ("steal-the-pile", {"players": 2, "decks": 1, "ranks": 3, "hand": 2, "history": True}),
    ],
)
def test_games_are_played_with_all_their_options(game, table):
    summary = evaluate(game, "greedy", deals=2, **table).summary
    assert summary["options"].items() >= without(table, "compact", "history").items()
    assert next(iter(play_out(game, "greedy", [100_000_001], **table))).deal == 100_000_001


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


@pytest.mark.parametrize(
    ("game", "env_id"), [("pile-on", "PileOn4x1-v0"), ("steal-the-pile", "StealThePile2p-v0")]
)
def test_an_sb3_zip_of_the_relational_policy_plays_and_learns_on(game, env_id):
    file = STORED / f"relational-{game}.zip"
    observations, infos = gymnasium.make_vec(env_id, 32).reset(seed=0)
    agent = agents.load(env_id, file, trust=True, deterministic=True)
    expected = json.loads((STORED / f"relational-{game}-actions.json").read_text())
    assert agent.act(observations, infos["action_mask"]).tolist() == expected
    model = MaskablePPO.load(file, make_vec_env(env_id, 4))
    assert model.learn(32, reset_num_timesteps=False).num_timesteps == 96


def keys_of(value, path=""):
    if isinstance(value, list):
        return {key for each in value for key in keys_of(each, path)}
    items = value.items() if isinstance(value, dict) else ()
    return {path} | {key for name, each in items for key in keys_of(each, f"{path}/{name}")}


def test_a_suite_folder_verifies_compares_as_it_did_and_takes_another_seed(command, tmp_path):
    folder = shutil.copytree(STORED / "suite", tmp_path / "suite")
    short = ("--task", "PileOn4x1-v0", "--steps", 800)
    assert command("verify", folder)[0] == 0
    then = json.loads((STORED / "comparison.json").read_text())
    now = json.loads(command("compare", folder, *short, "--json")[1])
    assert keys_of(then) <= keys_of(now)
    assert now["agents"][0]["scores"] == then["agents"][0]["scores"]
    settings = ("--width", 8, "--depth", 1, "--num-envs", 40, "--validation-deals", 10)
    code, _, errors = command("suite", *short, *settings, "--seeds", 3, "--out", folder)
    assert code == 0, errors
    assert suite.scores(folder, tasks="PileOn4x1-v0", steps=800).shape == (3, 1)


def test_a_journal_and_its_transcript_go_on(tmp_path):
    def first_move(prompt):
        prompts.append(prompt)
        return "Move: " + prompt.split("Legal moves:\n")[1].splitlines()[0]

    prompts = []
    files = {
        name: shutil.copy(STORED / f"{name}.jsonl", tmp_path) for name in ("journal", "transcript")
    }
    *finished, _ = (STORED / "journal.jsonl").read_text().splitlines(keepends=True)
    (tmp_path / "journal.jsonl").write_text("".join(finished))
    model = {"model": agents.from_text(first_move)}
    result = evaluate("StealThePileTiny-v0", model, deals=2, resume=True, **files)
    whole = Evaluation.load(STORED / "journal.jsonl")
    assert result.summary["results"][0]["win_share"] == whole.summary["results"][0]["win_share"]
    then = (STORED / "transcript.jsonl").read_text().splitlines()
    now = (tmp_path / "transcript.jsonl").read_text().splitlines()
    assert now[: len(then)] == then
    assert 0 < len(prompts) == len(now) - len(then) < len(then) / 2
    assert json.loads(now[-1]).keys() >= json.loads(then[-1]).keys()


def test_the_exports_of_an_evaluation_open(command):
    rows = Evaluation.load(STORED / "summary.json").summary["results"]
    assert [row["agent"] for row in rows] == ["tips", "relational"]
    code, shown, _ = command("play", "pile-on", "--replay", STORED / "games.csv", "--delay", 0)
    assert code == 0
    assert shown.endswith("Won in 48 moves.\n")
