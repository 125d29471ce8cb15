"""Training, run folders and resuming."""

import csv
import errno
import json
import os
import shutil
import signal
import subprocess
import sys

import gymnasium
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.evaluation import evaluate_policy
from support import ROOT
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from pilegym import agents
from pilegym.agents.neural.weights import nested, pack, unpack
from pilegym.train import (
    PileOnPolicy,
    StealThePilePolicy,
    evaluate,
    make_config,
    make_vec_env,
    resume,
    train,
)
from pilegym.train.runs.folder import RunFolder, RunWriter

TINY = {
    "steps": 768,
    "num_envs": 16,
    "rollout_steps": 8,
    "batch_size": 64,
    "width": 8,
    "depth": 1,
    "checkpoint_every": 256,
    "validation_deals": 10,
}
CONFIG = {
    "pile-on": make_config("pile-on", **TINY, ranks=5, retry_share=0.5),
    "steal-the-pile": make_config("steal-the-pile", **TINY, players=[2, 7]),
}
both_games = pytest.mark.parametrize("game", CONFIG)


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    return {
        game: train(each, tmp_path_factory.mktemp("runs") / game) for game, each in CONFIG.items()
    }


def digest(run):
    """Covers the weights, the optimiser and the pool."""
    return unpack("checkpoint", run / "checkpoint.safetensors")[1]["sha256"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("game", "settings", "metric"),
    [
        ("pile-on", {"steps": 25_000}, "win_rate"),
        ("steal-the-pile", {"steps": 50_000}, "win_share"),
    ],
)
def test_training_learns_to_beat_greedy(game, settings, metric, tmp_path):
    small = {"width": 32, "depth": 1, "num_envs": 64, "batch_size": 256, "validation_deals": 20}
    run = train(make_config(game, **small, **settings), tmp_path / "run")
    options = {} if game == "pile-on" else {"opponents": "counting"}
    greedy, learned = evaluate(game, ["greedy", run], deals=400, **options).summary["results"]
    assert learned[metric]["low"] > greedy[metric]["high"]


@both_games
def test_a_run_folder_has_all_its_parts(game, runs):
    run = runs[game]
    assert make_config(game, run / "config.toml") == CONFIG[game]
    record = json.loads((run / "run.json").read_text())
    assert record["command"]
    assert torch.__version__ == record["versions"]["torch"]
    rows = list(csv.DictReader((run / "progress.csv").read_text().splitlines()))
    assert [row["steps"] for row in rows] == ["256", "512", "768"]
    events = EventAccumulator(str(run / "tensorboard")).Reload().Scalars("validation")
    assert [e.value for e in events] == pytest.approx([float(row["validation"]) for row in rows])
    assert (run / "curve.png").read_bytes().startswith(b"\x89PNG")
    best = unpack("weights", run / "best.safetensors")[1]
    assert best["validation"] == max(float(row["validation"]) for row in rows)
    assert unpack("weights", run / "latest.safetensors")[1]["steps"] == 768


def test_self_play_keeps_a_pool_of_different_snapshots(runs):
    pool = nested(nested(RunFolder(runs["steal-the-pile"]).load().tensors["state"])["snapshots"])
    assert len({snapshot["logit.weight"].numpy().tobytes() for snapshot in pool.values()}) == 3


@pytest.mark.parametrize("failing_write", [2, 3, 5, 8, 9])
def test_a_full_disk_loses_nothing(failing_write, runs, tmp_path, monkeypatch, blank_curves):
    game = "steal-the-pile"
    writes, fsync = iter(range(1, 100)), os.fsync

    def fill_up(descriptor):
        if next(writes) >= failing_write:
            raise OSError(errno.ENOSPC, "No space left on device")
        fsync(descriptor)

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fill_up)
        with pytest.raises(OSError, match="No space left"):
            train(CONFIG[game], tmp_path)
    assert not list(tmp_path.rglob("*.partial"))
    assert digest(resume(tmp_path)) == digest(runs[game])


@pytest.mark.slow
def test_a_run_goes_on_exactly_after_ctrl_c_and_kill(tmp_path):
    config = make_config("steal-the-pile", **TINY | {"steps": 256 * 8})
    (tmp_path / "config.toml").write_text(config.to_toml())
    script = [sys.executable, ROOT / "train" / "ppo_steal_the_pile.py", "--out", tmp_path / "run"]
    for flags, stop, code in (
        (["--config", tmp_path / "config.toml"], signal.SIGINT, 130),
        (["--resume"], signal.SIGKILL, -9),
    ):
        with subprocess.Popen(
            [*script, *flags],
            stderr=subprocess.PIPE,
            text=True,
            # A suite that is started in the background would pass on an ignored SIGINT.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
        ) as process:
            next(line for line in process.stderr if "validation" in line)
            process.send_signal(stop)
            assert "Traceback" not in process.stderr.read()
        assert process.returncode == code
    assert RunFolder(tmp_path / "run").load().steps < config.steps
    assert digest(resume(tmp_path / "run")) == digest(train(config, tmp_path / "unbroken"))


def test_seeds_give_different_runs_and_an_interval_across_them(command, runs, tmp_path):
    flags = "--config", runs["pile-on"] / "config.toml", "--out", tmp_path
    assert command("train", "pile-on", *flags, "--seeds", "0-1")[0] == 0
    assert digest(tmp_path / "seed-0") == digest(runs["pile-on"]) != digest(tmp_path / "seed-1")
    summary = evaluate("pile-on", tmp_path, deals=20, ranks=5).summary
    (across,) = summary["across_runs"]
    rates = [result["win_rate"]["mean"] for result in summary["results"]]
    assert (across["score"]["mean"], across["score"]["samples"]) == (np.mean(rates), 2)


def test_a_run_is_never_overwritten_unasked(runs, tmp_path):
    run = shutil.copytree(runs["pile-on"], tmp_path / "run")
    with pytest.raises(ValueError, match="holds a run already"):
        train(CONFIG["steal-the-pile"], run)
    with pytest.raises(ValueError, match="holds other files"):
        train(CONFIG["pile-on"], tmp_path, overwrite=True)
    with pytest.raises(ValueError, match="device"):
        train(make_config("pile-on", device="cuda:99"), run, overwrite=True)
    with (
        RunWriter(CONFIG["pile-on"], run, True, False),
        pytest.raises(ValueError, match="another process"),
    ):
        resume(run)
    assert digest(run) == digest(runs["pile-on"])
    assert digest(train(CONFIG["steal-the-pile"], run, overwrite=True)) == digest(
        runs["steal-the-pile"]
    )


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: data[: len(data) // 2], "damaged"),
        (lambda data: b"", "damaged"),
        (lambda data: data[:-5] + bytes([data[-5] ^ 1]) + data[-4:], "checksum"),
        (lambda data: data.replace(b'format\\": 4', b'format\\": 9'), "newer pilegym"),
        (lambda data: data.replace(b"pilegym", b"someone", 1), "not a .* file of pilegym"),
    ],
)
def test_a_damaged_file_is_named(damage, cause, runs, tmp_path):
    run = shutil.copytree(runs["pile-on"], tmp_path / "run")
    for name in ("checkpoint.safetensors", "best.safetensors"):
        (run / name).write_bytes(damage((run / name).read_bytes()))
    with pytest.raises(ValueError, match=f"checkpoint.safetensors .*{cause}"):
        resume(run)
    with pytest.raises(ValueError, match=f"best.safetensors .*{cause}"):
        agents.load("pile-on", run)


def test_a_mismatched_file_is_named(command, runs, tmp_path):
    with pytest.raises(ValueError, match="weights for pile-on"):
        agents.load("steal-the-pile", runs["pile-on"])
    run = shutil.copytree(runs["pile-on"], tmp_path / "run")
    assert (
        "seed = 0, not 5" in command("train", "pile-on", "--out", run, "--resume", "--seed", 5)[2]
    )
    shutil.copy(runs["steal-the-pile"] / "checkpoint.safetensors", run)
    with pytest.raises(ValueError, match="another run"):
        resume(run)
    tensors, header = unpack("weights", run / "best.safetensors")
    header["network"]["width"] = 16
    (run / "best.safetensors").write_bytes(pack("weights", tensors, header))
    with pytest.raises(ValueError, match="do not fit"):
        agents.load("pile-on", run)


@both_games
def test_stock_mlp_weights_play_like_the_sb3_policy(game, tmp_path):
    config = make_config(game, **TINY | {"steps": 128}, policy="mlp")
    agent = agents.load(game, train(config, tmp_path))
    policy = MaskablePPO(
        "MlpPolicy", make_vec_env(agent.game.env_id, 8), policy_kwargs={"net_arch": [8]}
    ).policy
    policy.load_state_dict(agent.network.state_dict())
    observations, _ = gymnasium.make_vec(agent.game.env_id, 8).reset(seed=0)
    expected = policy.get_distribution(torch.as_tensor(observations))
    logits = agent.network(observations).logits.log_softmax(1)
    assert torch.allclose(logits, expected.distribution.logits, atol=1e-5)


@pytest.mark.parametrize(
    ("game", "env_id", "policy"),
    [
        ("pile-on", "PileOnSmall-v0", PileOnPolicy),
        ("pile-on", "PileOnSmall-v0", "MlpPolicy"),
        ("steal-the-pile", "StealThePile-v0", StealThePilePolicy),
    ],
)
def test_peoples_own_sb3_scripts(game, env_id, policy, tmp_path):
    env = make_vec_env(env_id, 8, illegal="raise")
    model = MaskablePPO(policy, env, n_steps=8, n_epochs=1, seed=0).learn(128)
    assert len(evaluate_policy(model, env, 2, return_episode_rewards=True)[0]) == 2
    model.save(tmp_path / "model.zip")
    with pytest.raises(ValueError, match="--trust"):
        agents.load(game, tmp_path / "model.zip")
    options = {"ranks": 9} if game == "pile-on" else {"opponents": "greedy"}
    result = evaluate(game, [model, tmp_path / "model.zip"], deals=3, trust=True, **options)
    np.testing.assert_equal(*result.games.values())
    assert result.summary["results"][0]["illegal"] == 0


def test_sharply_peaked_logits_are_no_problem():
    env = make_vec_env("PileOn-v0", 64, illegal="raise")
    model = MaskablePPO(PileOnPolicy, env, n_steps=2, n_epochs=1, seed=0)
    with torch.no_grad():
        model.policy.network.move[-1].weight.mul_(1e4)
    model.learn(256)
    masks = env.action_masks()
    actions, _ = model.predict(env.engine.observe().observations, action_masks=masks)
    assert masks[range(64), actions].all()
    assert all(each.isfinite().all() for each in model.policy.parameters())


def test_loading_and_playing_leave_torchs_generator_alone():
    before = torch.get_rng_state()
    observation, info = gymnasium.make("PileOn-v0").reset(seed=0)
    agents.load("pile-on", "ppo").act(observation, info["action_mask"])
    assert torch.equal(torch.get_rng_state(), before)
