"""Recording results, reading their scores, and what `pilegym verify` catches."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pytest

from pilegym import agents
from pilegym.train import Evaluation, evaluate, suite

TWO = SMALL, LARGER = suite.TASKS[:2]
STEAL = "StealThePile2p-v0"
SAMPLE = Path(__file__).parents[2] / "samples" / "suite-v1"


def file_of(folder, task=SMALL, seed=0, steps=1_000_000):
    return Path(folder, f"{task}_seed-{seed}_steps-{steps}.jsonl")


def edit(path, change):
    header, games = map(json.loads, path.read_text().splitlines())
    change(header, games)
    path.write_text(f"{json.dumps(header)}\n{json.dumps(games)}\n")


def first_legal(observations, masks):
    return masks.argmax(1)


@pytest.mark.parametrize("task", [*suite.TASKS, *suite.FRONTIER[:5]])
def test_a_policy_sees_the_tasks_env_and_random_scores_zero(task, tmp_path):
    env, rng = gymnasium.make(task), np.random.default_rng(0)

    def uniform(observations, masks):
        assert env.observation_space.contains(observations[0])
        assert masks.shape[1] == env.action_space.n
        return (rng.random(masks.shape) * masks).argmax(1)

    score = suite.record(tmp_path, task, agents.batched(uniform), seed=3, steps=1e6)
    assert abs(score) < 0.07  # three standard errors
    assert [path.name for path in tmp_path.iterdir()] == [file_of("", task, 3).name]


def test_a_result_says_what_was_measured(tmp_path):
    score = suite.record(
        tmp_path, SMALL, agents.batched(first_legal), seed=7, steps=500, track="raw"
    )
    stored = Evaluation.load(file_of(tmp_path, seed=7, steps=500))
    (row,) = stored.summary["results"]
    assert stored.extra.items() >= {"protocol": "suite-v1", "seed": 7, "steps": 500}.items()
    assert (stored.summary["set"], row["track"], row["games"]) == (f"{SMALL}-test", "raw", 1000)
    zero = suite.REFERENCES[SMALL][0]
    assert score == pytest.approx((row["win_rate"]["mean"] - zero) / (1 - zero))
    assert suite.scores(tmp_path, tasks=SMALL).tolist() == [[score]]


def test_nothing_is_overwritten_unasked(folders):
    before = file_of("weak").read_bytes()
    with pytest.raises(ValueError, match="exists already"):
        suite.record("weak", SMALL, "greedy", seed=0, steps=1e6)
    assert file_of("weak").read_bytes() == before
    suite.record("weak", SMALL, "greedy", seed=0, steps=1e6, overwrite=True)
    assert file_of("weak").read_bytes() == file_of("strong").read_bytes()


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"task": "pile-on"}, "task must be one of"),
        ({"seed": -1}, "seed must be"),
        ({"steps": 0.5}, "steps must be"),
        ({"track": "raw"}, "is on the track rules"),
        (
            {"policy": agents.batched(first_legal, handmade_inputs=True), "track": "raw"},
            "engineered features",
        ),
    ],
)
def test_a_bad_record_is_refused_and_leaves_nothing(changes, cause, tmp_path):
    usual = {"task": SMALL, "policy": "random", "seed": 0, "steps": 1}
    with pytest.raises(ValueError, match=cause):
        suite.record(tmp_path, **usual | changes)
    assert not list(tmp_path.iterdir())


def test_scores_have_a_row_for_each_seed_and_a_column_for_each_task(folders):
    scores = suite.scores("strong", tasks=TWO)
    assert scores.shape == (3, 2)
    assert scores[1, 0] == suite.record("again", SMALL, "greedy", seed=1, steps=0)
    assert (suite.scores("strong", tasks=TWO[::-1]) == scores[:, ::-1]).all()
    assert (suite.scores("strong", tasks=TWO, steps=1e4) == suite.scores("weak", tasks=TWO)).all()


def test_holes_are_refused_by_name(folders):
    with pytest.raises(ValueError, match=f"PileOn9x2-v0 seed 0, 1, 2;.*--task {SMALL} --task"):
        suite.scores("weak")
    file_of("weak", LARGER, 1).unlink()
    with pytest.raises(ValueError, match=f"at 1,000,000 steps for {LARGER} seed 1"):
        suite.scores("weak", tasks=TWO)
    with pytest.raises(ValueError, match="no results at 5 steps, only at 10000, 1000000"):
        suite.scores("weak", tasks=TWO, steps=5)


def test_seeds_on_different_tracks_are_not_averaged(folders):
    suite.record("weak", LARGER, agents.batched(first_legal), seed=1, steps=1e6, overwrite=True)
    with pytest.raises(ValueError, match=f"mixes tracks: {LARGER} seed 1 .* has undeclared"):
        suite.scores("weak", tasks=TWO)


def test_seeds_in_different_modes_are_not_averaged(tmp_path):
    for seed, deterministic in enumerate([None, False]):
        suite.record(tmp_path, SMALL, "ppo", seed=seed, steps=1e9, deterministic=deterministic)
    with pytest.raises(ValueError, match=f"mixes modes: {SMALL} seed 1 .* has sample"):
        suite.scores(tmp_path, tasks=SMALL)


def test_a_policy_that_names_no_track_is_undeclared(tmp_path):
    suite.record(tmp_path, SMALL, agents.batched(first_legal), seed=0, steps=1e6)
    assert Evaluation.load(file_of(tmp_path)).summary["results"][0]["track"] == "undeclared"


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    score = suite.record("~/res", SMALL, "random", seed=0, steps=0)
    assert suite.scores("~/res", tasks=SMALL).tolist() == [[score]]
    suite.compare("A=~/res", tasks=SMALL).write_report("~/table.md")
    assert [path.name for path in tmp_path.iterdir()] == ["home"]


def test_stray_files_are_ignored(folders):
    before = suite.verify("weak")
    name = file_of("weak").name
    for stray in (f"{name}.sha256", f"{name}.bak", f"{name}~", f"._{name}", "log.jsonl"):
        Path("weak", stray).write_text("no result")
    assert suite.verify("weak") == before


@pytest.mark.parametrize("protocol", ["mine", "suite-v1", ["a"], None])
def test_a_users_own_fields_are_not_read_as_the_suites(protocol, tmp_path):
    extra = {"protocol": protocol, "task": "mine", "seed": "a"}
    evaluate(SMALL, "random", deals=3).save(tmp_path / "mine.jsonl", extra=extra)
    assert "all 3 games replay" in suite.verify(tmp_path / "mine.jsonl")


def win_a_lost_game(header, games):
    games["scores"][games["scores"].index(0)] = 1


def swap_in_a_won_game(header, games):
    lost, won = games["scores"].index(0), games["scores"].index(1)
    games["moves"][lost], games["scores"][lost] = games["moves"][won], 1


def drop_a_game(header, games):
    games["games"] = games["games"].partition(",")[2]
    kept = len(game_numbers(games["games"]))
    games["moves"], games["scores"] = games["moves"][-kept:], games["scores"][-kept:]


def drop_a_deal(header, games):
    drop_a_game(header, games)
    header["deals"] = games["games"]


def repeat_a_game(header, games):
    games["games"] += f",{game_numbers(games['games'])[0]}"
    games["moves"].append(games["moves"][0])
    games["scores"].append(games["scores"][0])


def game_numbers(text):
    ends = [run.split("-") for run in text.split(",")]
    return [number for run in ends for number in range(int(run[0]), int(run[-1]) + 1)]


TAMPERING = {
    "a score": (win_a_lost_game, "on deal .* its score is 1, but its moves give 0"),
    "another deal's moves": (swap_in_a_won_game, "on deal .* does not hold"),
    "a move": (lambda h, g: g["moves"].__setitem__(0, "z"), "move 1 is not possible"),
    "a missing game": (drop_a_game, "on deal .* is missing"),
    "a smaller set": (drop_a_deal, "lacks games of the test set"),
    "made-up losses": (lambda h, g: h["extra"].update(omitted_losses=-500), "lacks games"),
    "a repeated game": (repeat_a_game, "on deal .* stored twice"),
    "the set": (lambda h, g: h.update(set="pile-on-v1"), "set"),
    "the table": (lambda h, g: h["options"].update(spaces=2), "spaces"),
    "the task": (lambda h, g: h["extra"].update(task=LARGER), "not those of the test set"),
    "the seed": (lambda h, g: h["extra"].update(seed=4), "checksum"),
    "the steps": (lambda h, g: h["extra"].update(steps=10), "checksum"),
    "the track": (lambda h, g: h["identities"]["random"].update(track="raw"), "checksum"),
    "the protocol": (lambda h, g: h["extra"].update(protocol="suite-v2"), "'suite-v2', not"),
    "no protocol": (lambda h, g: h.update(extra={}), "no result of the suite"),
    "no identity": (lambda h, g: h["identities"]["random"].pop("digest"), "digest"),
}


@pytest.mark.parametrize("what", TAMPERING)
def test_tampering_is_caught(what, folders, command):
    change, cause = TAMPERING[what]
    edit(file_of("weak"), change)
    code, out, err = command("verify", "weak")
    assert (code, out) == (1, "")
    assert file_of("weak").name in err
    with pytest.raises(ValueError, match=cause):
        suite.scores("weak", tasks=TWO)


@pytest.mark.parametrize("copy", [{"seed": 3}, {"steps": 100}, {"task": "PileOn9x2-v0"}])
def test_a_copy_cannot_stand_for_another_result(copy, folders, command):
    shutil.copy(file_of("weak"), file_of("weak", **copy))
    code, _, err = command("verify", "weak")
    assert code == 1
    assert f"is a copy, or was renamed: it holds {SMALL} seed 0" in err


def test_a_weaker_opponent_cannot_stand_for_counting(tmp_path):
    path = file_of(tmp_path, STEAL)
    extra = {"protocol": "suite-v1", "task": STEAL, "seed": 0, "steps": 10**6}
    evaluate(STEAL, "greedy", opponents="random").save(path, extra=extra)
    with pytest.raises(ValueError, match="not one agent at the table of"):
        suite.verify(tmp_path)
    path.write_text(path.read_text().replace('"random"', '"counting"'))
    with pytest.raises(ValueError, match="on deal 1 does not hold: counting plays other moves"):
        suite.verify(tmp_path)


def test_verify_gives_no_verdict_on_nothing(folders, command):
    Path("empty").mkdir()
    assert command("verify", "empty") == (1, "", "pilegym: empty holds no results\n")
    assert command("verify", "nowhere")[0] == 2
    file_of("weak").write_text("")
    assert command("verify", "weak")[0] == command("verify", file_of("weak"))[0] == 1


def test_verify_says_what_holds_and_what_the_protocol_still_asks(folders, command):
    assert command("verify", file_of("weak"))[1].endswith("all 1,000 games replay.\n")
    file_of("weak", LARGER, 1).unlink()
    code, out, _ = command("verify", "weak")
    assert code == 0
    for said in ("11 results files", "2 of 6 tasks", "3 of 5 seeds", f"lacks {LARGER} seed 1"):
        assert said in out


def test_a_stored_result_verifies_without_torch():
    code = (
        "import sys; from pilegym.train import suite; print(suite.verify(sys.argv[1])); "
        "assert 'torch' not in sys.modules"
    )
    done = subprocess.run([sys.executable, "-c", code, SAMPLE], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert "every game" in done.stdout


def test_a_name_that_is_a_baseline_and_a_folder_is_refused(folders, monkeypatch):
    shutil.copytree("strong", "shipped/weak")
    monkeypatch.setattr("pilegym.train.suite.sources.BASELINES", folders / "shipped")
    with pytest.raises(ValueError, match=r"both a shipped baseline and a path here: write \./weak"):
        suite.scores("weak", tasks=TWO)
    assert suite.scores("./weak", tasks=TWO).max() < 0.1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "protocol"),
    [(name, each) for each in suite.PROTOCOLS for name in suite.baselines(each)],
)
def test_a_shipped_baseline_follows_the_whole_protocol(name, protocol):
    assert "Not the full protocol" not in suite.verify(name, protocol)
    (row,) = suite.compare(name, protocol=protocol).summary["agents"]
    curves = {"raw": suite.CURVE, "rules": (0,), "planning": (row["steps"],)}
    assert tuple(point["steps"] for point in row["curve"]) == curves[row["track"]]


@pytest.mark.parametrize("task", [SMALL, STEAL])
def test_validation_deals_are_played_as_no_test_set(task):
    deals = suite.validation_deals(task, 20)
    summary = evaluate(task, "random", deals=deals).summary
    assert (summary["set"], summary["deal_count"]) == (None, 20)
    assert summary["deals"][0] > 2_000_000
