"""Starting from weights, tracks, callbacks, longer runs, and runs that go wrong."""

import dataclasses
import json
import pathlib
import shlex
import shutil

import pytest
import torch
from safetensors.torch import save_file
from spreading import TINY_RUN, flags, run_contents, tiny_config
from support import SAMPLES
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from pilegym import agents
from pilegym.agents.neural import weights
from pilegym.cli.train import new_folder
from pilegym.train import TrainConfig, make_config, resume, train
from pilegym.train.config import SETTINGS
from pilegym.train.io import shell
from pilegym.train.jobs import Workers
from pilegym.train.runs import cluster, training
from pilegym.train.runs.folder import RunFolder

pytestmark = pytest.mark.usefixtures("blank_curves")
STEAL = "steal-the-pile"
CONFIG = tiny_config(STEAL, steps=128, checkpoint_every=64)  # two updates a stage


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    return train(CONFIG, tmp_path_factory.mktemp("finished"))


@pytest.fixture
def run(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "run")


def logged(run, tag):
    return [each.step for each in EventAccumulator(str(run / "tensorboard")).Reload().Scalars(tag)]


def test_the_callback_and_tensorboard_get_each_update(finished, tmp_path):
    seen = []
    assert run_contents(train(CONFIG, tmp_path, callback=seen.append)) == run_contents(finished)
    assert [each["steps"] for each in seen] == logged(tmp_path, "value_loss") == [32, 64, 96, 128]
    validated = [each["steps"] for each in seen if "validation" in each]
    assert validated == logged(tmp_path, "validation") == [64, 128]


@pytest.mark.parametrize("stop", [32, 64, 96])
def test_a_stopped_run_has_its_weights_and_resumes_exactly(stop, finished, tmp_path):
    train(CONFIG, tmp_path, callback=lambda figures: figures["steps"] < stop)
    assert weights.unpack("weights", tmp_path / "latest.safetensors")[1]["steps"] == stop
    assert run_contents(resume(tmp_path)) == run_contents(finished)
    assert logged(tmp_path, "value_loss") == [32, 64, 96, 128]


def test_a_finished_run_gets_longer(command, run):
    assert command("train", STEAL, "--out", run, "--resume", "--steps", 192)[0] == 0
    assert [row["steps"] for row in RunFolder(run).load().history] == [64, 128, 192]
    assert make_config(STEAL, run / "config.toml") == dataclasses.replace(CONFIG, steps=192)
    with pytest.raises(ValueError, match="steps = 192, not 64"):
        resume(run, steps=64)


def test_a_run_starts_from_weights_and_keeps_their_track(tmp_path):
    sizes = {k: v for k, v in TINY_RUN.items() if k not in ("width", "depth")}
    config = make_config("pile-on", **sizes, init="ppo", learning_rate=1e-9, track="reward")
    with pytest.raises(ValueError, match="weights of ppo put this run on the track taught"):
        train(config, tmp_path)
    tuned = agents.load("pile-on", train(dataclasses.replace(config, track="auto"), tmp_path))
    ppo = agents.load("pile-on", "ppo")
    torch.testing.assert_close(tuned.network.state_dict(), ppo.network.state_dict())
    assert tuned.track == ppo.track == "taught"


def test_a_run_resumes_without_the_weights_that_it_started_from(run, tmp_path):
    config = dataclasses.replace(CONFIG, init=str(run))
    unbroken = train(config, tmp_path / "unbroken")
    with pytest.raises(ZeroDivisionError):
        train(config, tmp_path / "broken", callback=lambda _: 1 / 0)
    shutil.rmtree(run)
    assert run_contents(resume(tmp_path / "broken")) == run_contents(unbroken)


@pytest.mark.parametrize(
    ("game", "settings", "cause"),
    [
        (STEAL, {"init": "counting"}, "init takes ppo"),
        (STEAL, {"init": "ppo"}, "does not fit the network"),
        (STEAL, {"init": SAMPLES / "run-v1-pile-on"}, "weights for pile-on"),
        (STEAL, {"track": "taught"}, "track reward, not taught"),
        *(
            ("pile-on", {"track": "reward", name: 0.5}, "track taught, not reward")
            for name in ("verdict_weight", "early_end_share", "retry_share")
        ),
    ],
)
def test_a_start_that_does_not_fit_is_refused(game, settings, cause, tmp_path):
    with pytest.raises(ValueError, match=cause):
        train(tiny_config(game, **settings), tmp_path / "run")
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(("game", "track"), [("pile-on", "taught"), (STEAL, "reward")])
@pytest.mark.parametrize("version", [1, 2])
def test_a_stored_run_keeps_its_settings_and_its_track(game, track, version, tmp_path):
    run = shutil.copytree(SAMPLES / f"run-v{version}-{game}", tmp_path / "run")
    then = TrainConfig(**json.loads((run / "run.json").read_text())["settings"])
    assert make_config(game, run / "config.toml") == then
    assert agents.load(game, run).track == agents.load(game, resume(run)).track == track
    assert RunFolder(run).load().steps == then.total_steps


def test_the_fields_own_words_are_settings(command):
    assert make_config(STEAL, ent_coef=0.2, vf_coef=1) == make_config(
        STEAL, entropy_weight=0.2, value_weight=1
    )
    assert "entropy_weight must be" in command("train", STEAL, "--ent-coef=-1")[2]
    with pytest.raises(ValueError, match="twice"):
        make_config(STEAL, ent_coef=0.2, entropy_weight=0.2)


def test_a_run_that_diverges_keeps_its_last_good_weights(run, monkeypatch):
    before = run_contents(run)
    monkeypatch.setattr(TrainConfig, "vf_coef", 1e39)
    with pytest.raises(ValueError, match="diverged after 128 steps"):
        resume(run, steps=192)
    assert run_contents(run) | {"config": ""} == before | {"config": ""}


@pytest.mark.parametrize("value", [torch.nan, torch.inf])
def test_weights_that_are_not_finite_are_neither_saved_nor_loaded(value, run):
    tensors, header = weights.unpack("weights", run / "best.safetensors")
    tensors["logit.bias"][0] = value
    with pytest.raises(ValueError, match="not finite"):
        weights.pack("weights", tensors, header)
    header["sha256"] = weights._digest(tensors)
    save_file(tensors, run / "best.safetensors", {"pilegym": json.dumps(header)})
    with pytest.raises(ValueError, match="not all finite"):
        agents.load(STEAL, run)


@pytest.mark.filterwarnings("ignore:overflow", "ignore:invalid value")
@pytest.mark.parametrize(
    "settings",
    [
        {"num_envs": 65536, "rollout_steps": 65536},
        *(
            {name: 1e300}
            for name, field in SETTINGS.items()
            if field.type is float and name in CONFIG.settings() and name != "max_grad_norm"
        ),
    ],
    ids=str,
)
def test_a_huge_setting_gets_one_line(settings, command, tmp_path):
    whole_games = TINY_RUN | {"rollout_steps": 32}
    code, _, said = command("train", STEAL, "--out", tmp_path, *flags(whole_games | settings))
    assert (code, said.count("\n")) == (2, 1)
    assert not list(tmp_path.glob("*.safetensors"))


def test_too_little_memory_gets_one_line(tmp_path):
    with pytest.raises(ValueError, match="more memory"):
        train(CONFIG, tmp_path, callback=lambda _: torch.empty(2**60, dtype=torch.int8))


def test_an_edited_config_is_pointed_out(run):
    (run / "config.toml").write_text(dataclasses.replace(CONFIG, gamma=0.5).to_toml())
    with pytest.warns(UserWarning, match=r"config.toml are ignored \(gamma\)"):
        resume(run)


def test_a_table_that_is_open_elsewhere_does_not_end_a_run(finished, tmp_path, monkeypatch):
    def replace(partial, path, replace=pathlib.Path.replace):
        if path.name == "progress.csv":
            raise PermissionError(13, "Access is denied")
        return replace(partial, path)

    with monkeypatch.context() as patch:
        patch.setattr(pathlib.Path, "replace", replace)
        with pytest.warns(UserWarning, match="progress.csv is in use"):
            train(CONFIG, tmp_path)
    assert run_contents(resume(tmp_path)) == run_contents(finished)


@pytest.mark.parametrize("step", ["first_checkpoint", "_train_to_the_end"])
def test_the_hint_after_ctrl_c_is_true(step, command, run, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(training, step, interrupt)
        hint = command("train", STEAL, "--out", run, "--overwrite", "--seed=7", *flags(TINY_RUN))[2]
    if step == "first_checkpoint":
        assert "--resume" not in hint
    else:
        assert command(*shlex.split(hint.partition("pilegym ")[2]))[0] == 0
        assert RunFolder(run).load().settings["seed"] == 7


def test_a_hint_is_quoted_for_its_shell(monkeypatch):
    monkeypatch.setattr(shell.sys, "platform", "win32")
    assert shell.shell_line([r"runs\a", r"my runs\b"]) == r'runs\a "my runs\b"'


def test_runs_that_start_together_get_a_folder_each(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert new_folder(STEAL) != new_folder(STEAL)
    assert command("train", STEAL, "--device=cuda:99")[0] == 2
    assert len(list(tmp_path.glob("runs/*"))) == 2


@pytest.mark.parametrize(
    ("device", "gpus", "expected"),
    [
        ("cuda:1", 2, ("cuda", 1)),
        ("auto", 2, ("cuda", 1)),
        ("auto", 0, ("auto", 0)),
        ("cpu", 2, ("cpu", 0)),
    ],
)
def test_a_cluster_job_uses_the_one_gpu_that_it_reserves(device, gpus, expected, tmp_path):
    class Cluster(Workers):
        def cluster_gpus(self):
            return gpus

        def map(self, function, jobs, nogil, cpus, gpus):
            config, named, *_ = next(jobs)
            raise LookupError(named.get("device", config.device), gpus)

    configs = {tmp_path: dataclasses.replace(CONFIG, device=device)}
    with pytest.raises(LookupError) as asked:
        cluster.train_on_cluster(configs, [], Cluster(), overwrite=False, progress=False)
    assert asked.value.args == expected
