"""`pilegym suite`, and the example that scores another framework's agent."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from torch import nn

from pilegym import agents
from pilegym.train import Evaluation, make_config, suite, train
from pilegym.train.runs.trainer import Trainer
from pilegym.train.suite import runner

SMALL, LARGER = suite.TASKS[:2]
TINY = {"policy": "mlp", "steps": 256, "num_envs": 16, "rollout_steps": 4, "batch_size": 64}
FLAGS = [word for name, value in TINY.items() for word in (f"--{name.replace('_', '-')}", value)]
EXAMPLE = Path(__file__).parents[3] / "examples" / "suite_sb3.py"


class Linear(nn.Module):
    def __init__(self, observation_space, action_space):
        super().__init__()
        self.layer = nn.Linear(observation_space.sample().size, int(action_space.n) + 1)

    def forward(self, observations):
        outputs = self.layer(observations.flatten(1).float())
        return outputs[:, 1:], outputs[:, 0]


@pytest.fixture(autouse=True)
def short_curve(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(runner, "CURVE", (100, 10**6))


NETS = """
import torch
from torch import nn

def squash(x):
    return x.relu()

class Mine(nn.Module):
    def __init__(self, observation_space, action_space):
        super().__init__()
        self.hidden = nn.Linear(observation_space.sample().size, 16)
        self.out = nn.Linear(16, int(action_space.n) + 1)
        nn.init.zeros_(self.out.weight)

    def forward(self, observations):
        hidden = squash(self.hidden(observations))  # features
        return self.out(hidden)[:, 1:], self.out(hidden)[:, 0]
"""


def mine(old="", new=""):
    """The class `nets:Mine`, after an edit of its file."""
    exec(NETS.replace(old, new), names := {"__name__": "nets"})
    return names["Mine"]


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).glob("*.jsonl")}


def test_cells_share_a_folder_and_the_final_policy_is_scored(command):
    cell = ["suite", "--out", "mine", "--task", SMALL, *FLAGS, "--sample"]
    assert command(*cell, "--seed", 1)[0] == 0
    code, out, err = command(*cell, "--seeds", 2)
    assert code == 0
    assert "1 of 2 runs are done already" in err
    assert f"[2/2] {SMALL} seed 0 at 256 steps" in err
    (row,) = json.loads(command(*out.partition(": pilegym ")[2].split(), "--json")[1])["agents"]
    assert (row["track"], row["mode"], row["seeds"]) == ("raw", "sample", [0, 1])
    assert [point["steps"] for point in row["curve"]] == [100, 256]
    last = f"mine/runs/{SMALL}/seed-1/latest.safetensors"
    again = suite.record("again", SMALL, last, seed=1, steps=256, deterministic=False)
    assert again == row["scores"][1][0]


def test_a_stopped_run_goes_on_to_the_same_results(monkeypatch):
    cell = {"tasks": SMALL, "seeds": 1, **TINY, "policy": Linear, "checkpoint_every": 128}
    suite.run("whole", **cell)
    take, reached = Trainer.take_checkpoint, []

    def stop_at_the_second(self, metrics):
        reached.append(metrics["steps"])
        if len(reached) == 2:
            raise KeyboardInterrupt
        return take(self, metrics)

    monkeypatch.setattr(Trainer, "take_checkpoint", stop_at_the_second)
    with pytest.raises(KeyboardInterrupt):
        suite.run("stopped", **cell)
    suite.run("stopped", **cell)
    assert reached == [128, 256, 256]
    assert contents("stopped") == contents("whole") != {}


def test_a_folder_keeps_to_one_set_of_settings():
    suite.run("mine", tasks=SMALL, seeds=1, **TINY)
    before = contents("mine")
    for change in ({"gamma": 0.5}, {"steps": 512}, {"policy": Linear}, {"deterministic": True}):
        with pytest.raises(ValueError, match=f"this folder has {next(iter(change))} = "):
            suite.run("mine", tasks=LARGER, seeds=1, **TINY | change)
    with pytest.raises(ValueError, match="belongs to a run of `pilegym suite`"):
        suite.record("mine", LARGER, "random", seed=0, steps=256)
    assert contents("mine") == before

    suite.record("other", SMALL, "random", seed=1, steps=256)
    with pytest.raises(ValueError, match="holds results that `pilegym suite` did not make"):
        suite.run("other", tasks=SMALL, seeds=1, **TINY)
    shutil.copytree("other", "mine", dirs_exist_ok=True)
    with pytest.raises(ValueError, match="mixes trainer settings"):
        suite.scores("mine", tasks=SMALL)

    for path in [*Path("mine").glob("*steps-256.jsonl")]:
        path.unlink()
    assert Evaluation.load(next(Path("mine").glob("*.jsonl"))).extra["steps"] == 100
    with pytest.raises(ValueError, match="no results at 256 steps"):
        suite.scores("mine", tasks=SMALL)  # an unfinished run has no final score


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--task", "PileOn-v0"], "task must be one of"),
        (["--seed", 1, "--seeds", 2], "not both"),
        (["--seeds", 0], "seeds must be"),
        (["--policy", "shared"], "raw"),
        (["--policy", "nowhere:Net"], "nowhere"),
        (["--ranks", 3], "--ranks"),
        (["--config", "pretrained.toml"], "'init'"),
    ],
)
def test_what_the_protocol_forbids_is_refused_before_any_work(words, cause, command):
    Path("pretrained.toml").write_text('init = "ppo"')
    code, _, err = command("suite", "--out", "mine", *words)
    assert code == 2
    assert cause in err
    assert not Path("mine").exists()


def test_an_edited_network_class_is_refused():
    cell = {"tasks": SMALL, **TINY, "steps": 64}
    suite.run("mine", seeds=1, **cell | {"policy": mine()})
    edits = {
        "16": "17",
        "x.relu()": "x.tanh()",
        "zeros_": "ones_",
        "out(hidden)[:, 0]": "out(hidden.detach())[:, 0]",
    }
    for edit in edits.items():
        with pytest.raises(ValueError, match="nets:Mine has changed since this folder began"):
            suite.run("mine", seeds=2, **cell | {"policy": mine(*edit), "tasks": LARGER})
    suite.run("mine", seeds=2, **cell | {"policy": mine("# features", "# a new comment")})
    assert suite.scores("mine", tasks=SMALL).shape == (2, 1)
    suite.run("other", seeds=[2], **cell | {"policy": mine("x.relu()", "x.tanh()")})
    shutil.copytree("other", "mine", dirs_exist_ok=True)
    with pytest.raises(ValueError, match="mixes networks"):
        suite.verify("mine")


def test_a_stray_file_does_not_count_as_a_result():
    suite.run("mine", tasks=SMALL, seeds=1, **TINY)
    before, last = contents("mine"), Path(f"mine/{SMALL}_seed-0_steps-256.jsonl")
    last.rename(f"{last}.bak")
    suite.run("mine", tasks=SMALL, seeds=1, **TINY)
    assert contents("mine") == before


def test_a_run_folder_is_recorded_by_its_final_weights_and_its_true_steps():
    run = train(make_config(SMALL, **TINY, validation_deals=0, save_at=[64]), "run")
    shutil.copy(run / "steps-64.safetensors", run / "best.safetensors")
    for name, weights in {"folder": run, "file": run / "latest.safetensors"}.items():
        suite.record(name, SMALL, weights, seed=0, steps=256)
    found = [Evaluation.load(next(Path(name).iterdir())).summary for name in ("folder", "file")]
    assert found[0]["results"][0]["digest"] == found[1]["results"][0]["digest"]
    for policy in (run, agents.load(SMALL, run / "latest.safetensors")):
        with pytest.raises(ValueError, match="has learned from 256 steps, more than steps=100"):
            suite.record("short", SMALL, policy, seed=0, steps=100)


def test_a_network_that_fails_leaves_the_folder_free():
    class Broken(Linear):
        def forward(self, observations):
            raise RuntimeError("no")

    with pytest.raises(ValueError, match="no"):
        suite.run("mine", tasks=SMALL, seeds=1, **TINY | {"policy": Broken})
    suite.run("mine", tasks=SMALL, seeds=1, **TINY)
    assert suite.scores("mine", tasks=SMALL).shape == (1, 1)


@pytest.mark.slow
def test_workers_give_the_same_results():
    cells = {"tasks": SMALL, "seeds": 2, **TINY}
    suite.run("here", **cells)
    suite.run("there", workers=2, **cells)
    assert contents("there") == contents("here") != {}


@pytest.mark.slow
def test_the_example_reports_beside_the_baselines_and_a_second_person_verifies(command):
    words = ["--steps=10000", "--seeds=2", f"--task={SMALL}", "--task=StealThePile2p-v0"]
    done = subprocess.run([sys.executable, EXAMPLE, *words], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    page = Path("results/my-ppo/report.html").read_text(encoding="utf-8")
    for said in ("my-ppo", "10,000 steps, not 1,000,000", *suite.baselines()):
        assert said in page
    shutil.move("results/my-ppo", "received")
    code, out, _ = command("verify", "received")
    assert code == 0
    assert "every game of its 4 results files replays" in out
