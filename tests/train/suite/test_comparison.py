import json
import shutil
from pathlib import Path

import pytest
from scipy import stats

from pilegym import agents
from pilegym.train import Evaluation, evaluate, suite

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
    assert strong["mean"]["value"] == pytest.approx(scores.mean())
    for task, mean in zip(strong["tasks"], scores.mean(0), strict=True):
        assert task["low"] < task["value"] == pytest.approx(mean)
    six_of_six = pytest.approx(0.025 ** (1 / 6))
    assert summary["improvement"] == [
        {"agent": "strong", "over": "weak", "value": 1, "low": six_of_six, "high": 1}
    ]
    printed = command("compare", "strong", "weak", *TASK_FLAGS)[1]
    for name in ("iqm", "mean"):
        assert "{value:.3f} [{low:.3f}, {high:.3f}]".format(**strong[name]) in printed
    assert "Not the full protocol: 2 of 6 tasks; strong has 3 of 5 seeds;" in printed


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
    for seed in range(3):
        suite.record("twice", SMALL, agents.batched(lambda o, m: m.argmax(1)), seed=seed, steps=1e6)
    summary = suite.compare("twice", "weak", tasks=SMALL).summary
    twice, weak = summary["agents"]
    assert twice["iqm"]["low"] is summary["improvement"][0]["low"] is None
    assert weak["iqm"]["low"] < weak["iqm"]["high"]
    assert "twice declares no track" in summary["departures"]
    assert any("one policy as seeds 0 and 1" in each for each in summary["departures"])


def test_a_baseline_is_read_by_name_with_its_curve(folders, monkeypatch):
    shutil.copytree("strong", "shipped/base")
    remove("shipped/base", "*-10000.jsonl")
    rows = [*(f"base,{SMALL},{seed},10000,1" for seed in range(3)), f"other,{SMALL},1,10000,0"]
    Path("shipped/curves.csv").write_text("\n".join(["baseline,task,seed,steps,score", *rows]))
    for module in ("sources", "folders"):
        monkeypatch.setattr(f"pilegym.train.suite.{module}.BASELINES", folders / "shipped")
    assert [suite.baselines(steps=steps) for steps in (1e4, 5, 1e6)] == [["base"], [], ["base"]]
    assert suite.baselines("frontier-v1") == []
    assert (suite.scores("base", tasks=TWO) == suite.scores("strong", tasks=TWO)).all()
    assert suite.scores("base", tasks=SMALL, steps=10_000).tolist() == [[1], [1], [1]]


def test_an_agent_that_does_not_learn_joins_at_any_number_of_steps(folders):
    for seed in range(3):
        suite.record("fixed", SMALL, "tips", seed=seed, steps=0)
    own = suite.scores("fixed", tasks=SMALL).tolist()
    for steps, compared in ((None, 1_000_000), (1e4, 10_000)):
        summary = suite.compare("fixed", "weak", tasks=SMALL, steps=steps).summary
        assert [each["steps"] for each in summary["agents"]] == [0, compared]
        assert summary["agents"][0]["scores"] == own
    assert "steps, not" not in suite.verify("fixed")


def test_a_search_is_shown_beside_its_score(folders):
    searcher = agents.load(SMALL, "rollout", budget=2)
    suite.record("search", SMALL, searcher, seed=0, steps=0)
    file = f"search/{SMALL}_seed-0_steps-0.jsonl"
    cost = Evaluation.load(file).summary["results"][0]["simulated_steps"]
    weak = f"weak/{SMALL}_seed-0_steps-10000.jsonl"
    for found in (suite.compare("search", "weak", tasks=SMALL), suite.compare(file, weak)):
        _, header, rows = found.tables[0]
        assert header[-2:] == ["budget", "simulated steps/game"]
        assert [row[-2:] for row in rows] == [["2", f"{cost:,.0f}"], ["-", "-"]]
        assert found.summary["agents"][0]["simulated_steps"] == cost > 0
    assert "simulated" not in str(suite.compare("weak", tasks=SMALL))


def test_labels(folders):
    Path("weak").rename("lr=0.1")
    for words, label in {"lr=0.1": "lr=0.1", "A=lr=0.1": "A", "k=5=strong": "k=5"}.items():
        assert suite.compare(words, tasks=SMALL).summary["agents"][0]["agent"] == label
    with pytest.raises(ValueError, match="by its own name"):
        suite.compare("A=strong", "A=lr=0.1", tasks=SMALL)
    with pytest.raises(ValueError, match="'A=nowhere' is no folder"):
        suite.compare("A=nowhere")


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


def test_two_opponents_of_one_name_are_told_apart(tmp_path):
    files = [tmp_path / f"{opponent}.jsonl" for opponent in ("random", "greedy")]
    for path in files:
        opponents = {"rival": path.stem}
        evaluate("StealThePile2p-v0", "random", opponents=opponents, deals=2).save(path)
    with pytest.raises(ValueError, match="their opponents differ"):
        suite.compare(*files)
