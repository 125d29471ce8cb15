"""The second protocol, beside the first."""

import argparse
import json
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from pilegym.train import Evaluation, evaluate, suite
from pilegym.train.suite import sources

SPARSE, TRANSFER, SMALL = "PileOn13x2Sparse-v0", "PileOnTransfer-v0", suite.TASKS[0]
ROOT = Path(__file__).parents[3]
PAGE = (ROOT / "docs" / "suite.md").read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def tips(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tips")
    for task in suite.FRONTIER:
        suite.record(folder, task, "tips", seed=0, steps=0)
    return folder


def test_the_task_decides_the_protocol_and_the_headline_is_the_mean(tips, command):
    summary = json.loads(command("compare", tips, "--json")[1])
    (row,) = summary["agents"]
    assert (summary["protocol"], summary["tasks"]) == ("frontier-v1", list(suite.FRONTIER))
    assert row["curve"][0]["value"] == row["mean"]["value"] != row["iqm"]["value"]
    assert suite.compare(tips).tables[0].header[4:6] == ["mean", "IQM"]
    assert summary["departures"] == []


def test_a_folder_with_both_protocols(tips, folders):
    with pytest.raises(
        ValueError, match=r"protocols differ: .* has frontier-v1; weak has suite-v1"
    ):
        suite.compare(tips, "weak")
    shutil.copytree(tips, "weak", dirs_exist_ok=True)
    with pytest.raises(ValueError, match="choose a protocol"):
        suite.scores("weak")
    assert suite.scores("weak", protocol="frontier-v1").shape == (1, 6)
    assert sources.tasks_for([tips, "weak"], None, None) == list(suite.FRONTIER)
    assert suite.scores("weak", tasks=SMALL).shape == (3, 1)
    assert re.findall(r"(\S+-v1): every game", suite.verify("weak")) == list(suite.PROTOCOLS)
    assert "frontier" not in suite.verify("weak", "suite-v1")
    for wrong in ({"tasks": [SMALL, SPARSE]}, {"tasks": SPARSE, "protocol": "suite-v1"}):
        with pytest.raises(ValueError, match="is a task of frontier-v1, not of suite-v1"):
            suite.scores("weak", **wrong)


def test_the_transfer_is_validated_on_the_table_that_it_is_scored_on():
    deals = suite.validation_deals(TRANSFER, 5)
    assert deals.tolist() == suite.validation_deals("PileOn20x2-v0", 5).tolist()
    assert evaluate(TRANSFER, "random", deals=deals).summary["set"] is None


def test_a_network_that_is_tied_to_its_table_is_refused_before_it_trains(tmp_path):
    with pytest.raises(ValueError, match=f"mlp cannot play the test set of {TRANSFER}"):
        suite.run(tmp_path, tasks=TRANSFER, policy="mlp", num_envs=4, batch_size=20)
    assert not list(tmp_path.iterdir())


def test_a_large_baseline_is_shipped_without_its_losses_and_keeps_its_score(
    tips, tmp_path, monkeypatch
):
    (tmp_path / "curves.csv").write_text("baseline,task,seed,steps,score\n")
    for module in ("sources", "folders"):
        monkeypatch.setattr(f"pilegym.train.suite.{module}.BASELINES", tmp_path)
    ship = runpy.run_path(ROOT / "benchmarks" / "suite_data.py")["ship"]
    ship.__globals__.update(LARGEST_WHOLE=0, SEEDS={"small": 1})
    for task in suite.FRONTIER:
        ship(argparse.Namespace(name="small", folder=tips, overwrite=False), task)
    assert (suite.scores("small") == suite.scores(tips)).all()
    stored = Evaluation.load(tmp_path / "small" / f"{SPARSE}_seed-0_steps-0.jsonl.gz")
    assert stored.extra["omitted_losses"] == 1000 - stored.summary["deal_count"] > 500


def test_the_manual_has_the_constants_and_every_key_of_the_json(tips):
    rows = re.findall(r"^\| `(\S+-v0)` .* (\S+) \| (\S+) \|$", PAGE, re.MULTILINE)
    documented = {task: (float(low), float(high)) for task, low, high in rows}
    assert documented == suite.REFERENCES | suite.PROTOCOLS["frontier-v1"].references
    summary = suite.compare(tips, tasks=SPARSE).summary
    keys = {*summary, *summary["agents"][0], *summary["agents"][0]["curve"][0]}
    assert keys <= set(re.findall(r"`(\w+)`", PAGE.partition("`--json`")[2]))


@pytest.mark.slow
def test_a_new_user_follows_the_manual(tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1], {})
    compare, verify = (
        shlex.split(re.search(f"^pilegym ({name} .*)", PAGE, re.MULTILINE)[1])
        for name in ("compare", "verify")
    )
    code, _, err = command(*compare)
    assert code == 0, err
    table = Path("table.tex").read_text(encoding="utf-8")
    for agent in ("Ours", "relational", "pqn", "tips"):
        assert re.search(rf"{{{agent}}} & \w+ & \d & \S+ \\scriptsize\[", table)
    assert Path("curves.pdf").read_bytes().startswith(b"%PDF")
    Path("torch.py").write_text("raise ModuleNotFoundError('torch')")  # `-c` looks here first
    words = [sys.executable, "-c", "from pilegym.cli import main; main()", *verify]
    done = subprocess.run(words, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "frontier-v1: every game of its 18 results files replays" in done.stdout
