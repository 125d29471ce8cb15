"""Starting from weights, tracks, callbacks, longer runs, and runs that go wrong."""

import errno
import json
import pathlib
import random
import shlex
import shutil

import numpy as np
import pytest
import torch
from spreading import TINY_RUN, by_checkpoints, flags, run_contents, tiny_config
from support import SAMPLES
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from pilegym import agents
from pilegym.agents.neural import weights
from pilegym.cli.train import new_folder
from pilegym.train import make_config, resume, train, train_seeds
from pilegym.train.configs.config import all_settings, stored_settings
from pilegym.train.io import tables
from pilegym.train.jobs import Workers
from pilegym.train.learning.ppo import PPO
from pilegym.train.runs import training
from pilegym.train.runs.folder import RunFolder, RunWriter

pytestmark = pytest.mark.usefixtures("blank_curves")
STEAL = "steal-the-pile"
CONFIG = tiny_config(STEAL, steps=128, checkpoint_every=64)  # two updates a checkpoint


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
    train(CONFIG, tmp_path, callback=lambda metrics: metrics["steps"] < stop)
    assert weights.unpack("weights", tmp_path / "latest.safetensors")[1]["steps"] == stop
    assert run_contents(resume(tmp_path)) == run_contents(finished)
    assert logged(tmp_path, "value_loss") == [32, 64, 96, 128]


def test_a_finished_run_gets_longer(command, run):
    assert command("train", STEAL, "--out", run, "--resume", "--steps", 192)[0] == 0
    assert [row["steps"] for row in RunFolder(run).load().history] == [64, 128, 192]
    assert make_config(STEAL, run / "config.toml") == CONFIG.replace(steps=192)
    with pytest.raises(ValueError, match="steps = 192, not 64"):
        resume(run, steps=64)


def test_a_run_starts_from_weights_and_keeps_their_track(tmp_path):
    sizes = {k: v for k, v in TINY_RUN.items() if k not in ("width", "depth")}
    config = make_config("pile-on", **sizes, init="ppo", learning_rate=1e-9, track="reward")
    with pytest.raises(ValueError, match="weights of ppo put this run on the track taught"):
        train(config, tmp_path)
    tuned = agents.load("pile-on", train(config.replace(track="auto"), tmp_path))
    ppo = agents.load("pile-on", "ppo")
    torch.testing.assert_close(tuned.network.state_dict(), ppo.network.state_dict())
    assert tuned.track == ppo.track == "taught"


def test_a_run_resumes_without_the_weights_that_it_started_from(run, tmp_path):
    config = CONFIG.replace(init=str(run))
    unbroken = train(config, tmp_path / "unbroken")
    with pytest.raises(ZeroDivisionError):
        train(config, tmp_path / "broken", callback=lambda _: 1 / 0)
    shutil.rmtree(run)
    assert run_contents(resume(tmp_path / "broken")) == run_contents(unbroken)


@pytest.mark.parametrize(
    ("game", "settings", "cause"),
    [
        (STEAL, {"init": "counting"}, "counting"),
        (STEAL, {"init": "ppo"}, "does not fit the network"),
        (STEAL, {"init": SAMPLES / "run-v1-pile-on"}, "weights for pile-on"),
        (STEAL, {"init": "ppo", "policy": "mlp", "track": "raw"}, "track reward, not raw"),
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
@pytest.mark.parametrize("version", [1, 2, 3, 4])
def test_a_stored_run_resumes_with_its_settings_and_its_track(game, track, version, tmp_path):
    run = shutil.copytree(SAMPLES / f"run-v{version}-{game}", tmp_path / "run")
    track = "raw" if (game, version) == ("pile-on", 4) else track  # that sample is of PQN
    then, folder = json.loads((run / "run.json").read_text())["settings"], RunFolder(run)
    config, before = folder.config(), folder.load()
    assert config.settings().items() >= then.items()
    assert make_config(game, run / "config.toml") == config
    assert 0 < before.steps < config.total_steps
    assert agents.load(game, run).track == agents.load(game, resume(run)).track == track
    assert folder.load().history[: len(before.history)] == before.history
    assert logged(run, "validation") == [256, 512, 768]
    if game == STEAL:
        first = "snapshots/pool0/logit.weight"
        assert folder.load().tensors["state"][first].equal(before.tensors["state"][first])


def test_an_old_selfplay_run_keeps_its_first_checkpoint_as_the_opponent(tmp_path):
    run = shutil.copytree(SAMPLES / "run-v2-selfplay", tmp_path / "run")
    first = weights.unpack("weights", run / "latest.safetensors")[0]
    after = RunFolder(resume(run)).load()
    torch.testing.assert_close(weights.nested(after.tensors["state"])["first"], first)
    assert (after.steps, after.best_row) == (768, 2)


def test_weights_are_kept_at_the_step_counts_asked_for(finished, tmp_path):
    config = CONFIG.replace(save_at=[10, 70, 96, 1000])
    train(config, tmp_path / "run", callback=lambda metrics: metrics["steps"] < 96)
    run = resume(tmp_path / "run")
    kept = {n: weights.unpack("weights", run / f"steps-{n}.safetensors") for n in config.save_at}
    assert [header["steps"] for _, header in kept.values()] == [0, 64, 96, 128]
    assert run_contents(run)["checkpoint"] == run_contents(finished)["checkpoint"]
    stopped = train(CONFIG, tmp_path / "stopped", callback=lambda metrics: metrics["steps"] < 96)
    latest = weights.unpack("weights", stopped / "latest.safetensors")[0]
    torch.testing.assert_close(training.agent_at(run, config, 96).network.state_dict(), latest)


def test_the_callers_generators_are_left_alone(tmp_path, monkeypatch):
    def draws():
        return random.random(), np.random.random(), torch.rand(1).item()  # noqa: NPY002

    def seed():
        random.seed(5), np.random.seed(5), torch.default_generator.manual_seed(5)  # noqa: NPY002

    seed()
    expected, found = [draws() for _ in range(5)], []
    monkeypatch.setattr(torch.cuda, "manual_seed_all", pytest.fail)
    seed()
    train(CONFIG, tmp_path, callback=lambda _: found.append(draws()))
    assert [*found, draws()] == expected


def test_a_run_that_diverges_keeps_its_last_good_weights(run, monkeypatch):
    before = run_contents(run)
    monkeypatch.setattr(PPO, "entropy_weight", lambda _: 1e39)
    with pytest.raises(ValueError, match="diverged after 128 steps"):
        resume(run, steps=192)
    assert run_contents(run) | {"config": ""} == before | {"config": ""}


@pytest.mark.filterwarnings("ignore:overflow", "ignore:invalid value")
@pytest.mark.parametrize(
    "settings",
    [
        {"num_envs": 65536, "rollout_steps": 65536},
        *(
            {name: 1e300}
            for name, field in all_settings().items()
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


def test_too_little_memory_gets_one_line(tmp_path, monkeypatch):
    monkeypatch.setattr(PPO, "collect", lambda *_: torch.empty(2**60, dtype=torch.int8))
    with pytest.raises(ValueError, match="more memory"):
        train(CONFIG, tmp_path)


def test_an_edited_config_is_refused(run):
    (run / "config.toml").write_text(CONFIG.replace(gamma=0.5).to_toml())
    with pytest.raises(ValueError, match=r"config.toml was edited \(gamma\)"):
        resume(run)


@pytest.mark.parametrize("name", ["progress.csv", "best.safetensors", "checkpoint.safetensors"])
def test_a_file_that_is_open_elsewhere_does_not_end_a_run(name, finished, tmp_path, monkeypatch):
    refusals = iter([PermissionError(13, "Access is denied")])

    def replace(partial, path, replace=pathlib.Path.replace):
        if path.name == name and (error := next(refusals, None)):
            raise error
        return replace(partial, path)

    monkeypatch.setattr(pathlib.Path, "replace", replace)
    with pytest.warns(UserWarning, match=f"{name} is in use"):
        assert run_contents(train(CONFIG, tmp_path)) == run_contents(finished)


def test_a_file_system_without_locks_will_do(finished, tmp_path, monkeypatch):
    def flock(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr("fcntl.flock", flock)
    assert run_contents(train(CONFIG, tmp_path)) == run_contents(finished)


def test_a_single_run_and_seeds_never_share_a_folder(run, tmp_path):
    with pytest.raises(ValueError, match="holds a single run"):
        train_seeds(CONFIG, [0], run, overwrite=True)
    shutil.copytree(run, tmp_path / "seeds" / "seed-0")
    with pytest.raises(ValueError, match="holds other files"):
        train(CONFIG, tmp_path / "seeds", overwrite=True)


def test_the_printed_command_scores_the_run_at_its_table(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    settings = TINY_RUN | {"steps": 32, "policy": "mlp", "players": 3}
    said = command("train", STEAL, "--out", "ppo", *flags(settings))[1]
    code, printed, _ = command(*shlex.split(said.partition("pilegym ")[2]), "--deals=2", "--json")
    (row,) = json.loads(printed)["results"]
    assert (code, row["digest"]) == (0, agents.load(STEAL, tmp_path / "ppo").identity()["digest"])


@pytest.mark.parametrize("step", ["open", "publish"])
def test_the_hint_after_ctrl_c_is_true(step, command, run, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(RunWriter, step, interrupt)
        hint = command("train", STEAL, "--out", run, "--overwrite", "--seed=7", *flags(TINY_RUN))[2]
    if step == "open":
        assert "--resume" not in hint
    else:
        assert command(*shlex.split(hint.partition("pilegym ")[2]))[0] == 0
        assert RunFolder(run).config().seed == 7


def test_a_hint_is_quoted_for_its_shell(monkeypatch):
    monkeypatch.setattr(tables.sys, "platform", "win32")
    assert tables.shell_line([r"runs\a", r"my runs\b"]) == r'runs\a "my runs\b"'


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

        def map(self, function, jobs, cpus, gpus):
            raise LookupError(next(jobs)[0].device, gpus)

    with pytest.raises(LookupError) as asked:
        by_checkpoints(CONFIG.replace(device=device), tmp_path, Cluster())
    assert asked.value.args == expected


def test_the_printed_eval_command_runs_for_another_table_under_a_suite_id(tmp_path, command):
    words = "PileOn9x2-v0 --ranks 5 --policy mlp --steps 16 --num-envs 8 --validation-deals 0"
    printed = command("train", *words.split(), "--out", tmp_path / "run")[1]
    again = shlex.split(printed.partition("pilegym ")[2])
    code, out, _ = command(*again, "--deals", "2")
    assert (code, "pile-on-ranks5-v1" in out) == (0, True)


def test_a_start_that_was_killed_while_it_wrote_its_record_can_be_repeated(finished, tmp_path):
    for name in (".lock", ".run.json.0123abcd.partial"):
        (tmp_path / name).write_text("{")
    assert run_contents(train(CONFIG, tmp_path)) == run_contents(finished)
    assert not list(tmp_path.glob(".*.partial"))


def test_a_run_from_a_gpu_goes_on_with_another_device_and_other_threads(command, run):
    tensors, header = weights.unpack("checkpoint", run / "checkpoint.safetensors")
    header["settings"]["device"] = "cuda:99"
    (run / "checkpoint.safetensors").write_bytes(weights.pack("checkpoint", tensors, header))
    for name in ("run.json", "config.toml"):
        (run / name).write_text((run / name).read_text().replace('"cpu"', '"cuda:99"'))
    again = "train", STEAL, "--out", run, "--resume", "--steps", 160
    assert "'cuda:99' is not available" in command(*again)[2]
    assert command(*again, "--device", "cpu", "--threads", 2)[0] == 0
    folder = RunFolder(resume(run, steps=192, threads=1))
    assert (folder.load().steps, folder.config()) == (192, CONFIG.replace(steps=192))


def test_an_earlier_run_with_a_setting_that_it_ignored_still_opens():
    stored = make_config("StealThePile2p-v0").settings() | {"pool_size": 4}
    assert make_config(**stored_settings(stored, 3)) == make_config("StealThePile2p-v0")
