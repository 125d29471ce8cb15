import base64
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from pilegym import agents
from pilegym.train import evaluate, suite

TWO = SMALL, LARGER = suite.TASKS[:2]
TASK_FLAGS = ["--task", SMALL, "--task", LARGER]


def remove(folder, pattern):
    for path in Path(folder).glob(pattern):
        path.unlink()


def test_the_json_and_the_terminal_give_the_same_statistics(folders, command):
    summary = json.loads(command("compare", "strong", "weak", *TASK_FLAGS, "--json")[1])
    strong, weak = summary["agents"]
    scores = suite.scores("strong", tasks=TWO)
    assert strong["scores"] == scores.tolist()
    assert strong["iqm"]["value"] == pytest.approx(stats.trim_mean(scores, 0.25, axis=None))
    assert strong["optimality_gap"]["value"] == pytest.approx(1 - scores.mean())
    assert [point["value"] for point in strong["curve"]] == [
        weak["iqm"]["value"],
        strong["iqm"]["value"],
    ]
    assert summary["improvement"] == [
        {"agent": "strong", "over": "weak", "value": 1, "low": 1, "high": 1}
    ]
    printed = command("compare", "strong", "weak", *TASK_FLAGS)[1]
    assert "{value:.3f} [{low:.3f}, {high:.3f}]".format(**strong["iqm"]) in printed
    assert "Not the full protocol: 2 of 6 tasks; strong has 2 of 5 seeds;" in printed


def test_different_budgets_meet_only_at_a_point_that_is_asked_for(folders, command):
    remove("weak", "*-1000000.jsonl")
    code, _, err = command("compare", "weak", "strong", *TASK_FLAGS)
    assert code == 2
    assert "weak has 10,000 steps, strong has 1,000,000 steps" in err
    assert "--steps 10000" in err
    summary = suite.compare("weak", "strong", tasks=TWO, steps=1e4).summary
    assert summary["improvement"][0]["value"] == 0.5  # there both are `random`
    assert "10,000 steps, not 1,000,000" in summary["departures"]
    assert "strong is scored part-way through 1,000,000 steps" in summary["departures"]
    suite.record("odd", SMALL, "random", seed=0, steps=12_345)
    with pytest.raises(ValueError, match="share no point: record at 10000, 1000000"):
        suite.compare("odd", "strong", tasks=SMALL)


def test_one_policy_under_two_seeds_gets_no_interval(folders):
    for seed in (0, 1):
        suite.record("twice", SMALL, agents.batched(lambda o, m: m.argmax(1)), seed=seed, steps=1e6)
    summary = suite.compare("twice", "weak", tasks=SMALL).summary
    twice, weak = summary["agents"]
    assert twice["iqm"]["low"] is summary["improvement"][0]["low"] is None
    assert weak["iqm"]["low"] < weak["iqm"]["high"]
    assert any("one policy as seeds 0 and 1" in each for each in summary["departures"])


def test_a_baseline_is_read_by_name_with_its_curve(folders, monkeypatch):
    shutil.copytree("strong", "shipped/base")
    remove("shipped/base", "*-10000.jsonl")
    rows = [f"base,{SMALL},0,10000,1", f"base,{SMALL},1,10000,1", f"other,{SMALL},1,10000,0"]
    Path("curves.csv").write_text("\n".join(["baseline,task,seed,steps,score", *rows]))
    for module in ("sources", "folders"):
        monkeypatch.setattr(f"pilegym.train.suite.{module}.BASELINES", folders / "shipped")
    monkeypatch.setattr("pilegym.train.suite.folders.CURVES", folders / "curves.csv")
    assert (suite.scores("base", tasks=TWO) == suite.scores("strong", tasks=TWO)).all()
    assert suite.scores("base", tasks=SMALL, steps=10_000).tolist() == [[1], [1]]


def test_the_report_has_every_chart_and_keeps_names_as_text(folders, command):
    name = "_<b>$x^$&[red]"
    Path("strong").rename(name)
    arguments = ["compare", name, "weak", *TASK_FLAGS, "--report", "report.html"]
    code, out, _ = command(*arguments)
    page = Path("report.html").read_text(encoding="utf-8")
    assert code == 0
    assert name in out
    assert "<b>" not in page
    assert "_&lt;b&gt;$x^$&amp;[red]" in page
    assert "Not the full protocol: 2 of 6 tasks;" in page
    charts = [base64.b64decode(each).decode() for each in re.findall('base64,([^"]+)', page)]
    assert len(charts) == 5
    assert all("_&lt;b&gt;" in chart for chart in charts)
    assert "exists already" in command(*arguments)[2]


def test_two_files_are_compared_deal_by_deal(folders, command):
    name = f"{SMALL}_seed-0_steps-1000000.jsonl"
    files = [f"strong/{name}", f"weak/{name}"]
    summary = json.loads(command("compare", *files, "--json", "--report", "two.html")[1])
    together = evaluate(SMALL, ["random", "greedy"]).summary
    assert summary["differences"][0]["difference"] == together["differences"][0]["difference"]
    assert "Paired differences" in Path("two.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        (f"weak/{LARGER}_seed-0_steps-1000000.jsonl", "their envs differ"),
        (f"weak/{SMALL}_seed-0_steps-10000.jsonl", "their budgets of steps differ"),
        (f"./strong/{SMALL}_seed-0_steps-1000000.jsonl", "each only once"),
        ("few.jsonl", "their deals differ"),
        ("weak", "either folders, or two files"),
    ],
)
def test_files_that_measure_different_things_are_refused(other, cause, folders):
    evaluate(SMALL, "random", deals=10).save("few.jsonl")
    with pytest.raises(ValueError, match=cause):
        suite.compare(f"strong/{SMALL}_seed-0_steps-1000000.jsonl", other)


def test_one_seed_on_one_task_makes_a_report_with_no_intervals(folders):
    remove("weak", "*seed-1*")
    comparison = suite.compare("weak", "strong", tasks=SMALL)
    comparison.write_report("report.html")
    assert np.shape(comparison.summary["agents"][0]["scores"]) == (1, 1)
    assert comparison.summary["agents"][0]["iqm"]["low"] is None
    assert Path("report.html").read_text(encoding="utf-8").count("<figure>") == 5


def test_two_opponents_of_one_name_are_told_apart(tmp_path):
    files = [tmp_path / f"{opponent}.jsonl" for opponent in ("random", "greedy")]
    for path in files:
        opponents = {"rival": path.stem}
        evaluate("StealThePile2p-v0", "random", opponents=opponents, deals=2).save(path)
    with pytest.raises(ValueError, match="their opponents differ"):
        suite.compare(*files)
