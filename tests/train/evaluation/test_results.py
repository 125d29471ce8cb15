"""Tracks, ratings, chosen deals, warnings and journals."""

import csv
import json
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support import SAMPLES

from pilegym import agents
from pilegym.train import Evaluation, evaluate, play_out, suite
from pilegym.train.evaluation.evaluate import ScoreWarning
from pilegym.train.evaluation.printout import headline, tables
from pilegym.train.stats.ratings import ratings

STEAL = "steal-the-pile"
HARD = "pile-on-hard-v1"


def first_legal(observation, mask):
    return mask.argmax()


def test_every_shipped_agent_has_its_track():
    expected = {"ppo": "taught", "student": "taught", "ppo-reward": "reward", "solver": "exact"}
    expected |= dict.fromkeys(["rollout", "beam"], "planning") | {"relational": "raw"}
    for name in agents.names("pile-on"):
        assert agents.load("pile-on", name).track == expected.get(name, "rules"), name
    expected = {"ppo": "reward", "selfplay": "reward", "ismcts": "planning"}
    for name in agents.names(STEAL):
        assert agents.load(STEAL, name).track == expected.get(name, "rules"), name


def test_tracks_stand_in_every_output(tmp_path):
    declared = agents.batched(lambda _, masks: masks.argmax(1), track="reward")
    entrants = {"mine": declared, "other": first_legal, "ismcts": "ismcts"}
    result = evaluate(STEAL, entrants, deals=10, budget=4)
    tracks = {"mine": "reward", "other": "undeclared", "ismcts": "planning", "counting": "rules"}
    for table in tables(result.summary):
        assert table.header[1] == "track"
        assert all(row[1] == tracks[row[0]] for row in table.rows)
    steps = {row["agent"]: row["simulated_steps"] for row in result.summary["results"]}
    assert steps["mine"] is None
    assert steps["ismcts"] > 100
    result.write_csv(tmp_path / "games.csv")
    rows = csv.DictReader((tmp_path / "games.csv").read_text().splitlines())
    assert {row["agent"]: row["track"] for row in rows}.items() < tracks.items()
    result.write_report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert all(part in page for part in ("Ratings", "Cross-play: blue", "reward: learned from"))
    with pytest.raises(ValueError, match="exists already"):
        result.write_report(tmp_path / "report.html")


def test_a_declared_track_never_overrides_a_known_one():
    rows = evaluate(STEAL, [first_legal, "greedy"], deals=1, track="taught").summary["results"]
    assert {row["agent"]: row["track"] for row in rows} == {
        "first_legal": "taught",
        "greedy": "rules",
    }
    assert rows[1]["opponent_track"] == "taught"
    for track, cause in (("reward", "is on the track rules"), ("best", "track must be one of")):
        with pytest.raises(ValueError, match=cause):
            evaluate("pile-on", "tips", deals=1, track=track)


def test_a_users_planner_reports_its_search_and_is_on_the_planning_track(tmp_path):
    class Planner:
        budget, simulated_steps, network_evaluations = 16, 0, 0

        def act(self, observation, mask):
            self.simulated_steps += 10
            self.network_evaluations += 2
            return mask.argmax()

        def rows(self, observations, masks):
            return list(map(self.act, observations, masks))

    def search(_, masks):
        search.simulated_steps += 10 * len(masks)
        search.network_evaluations += 2 * len(masks)
        return masks.argmax(1)

    search.simulated_steps = search.network_evaluations = 0
    for policy in (Planner(), *(agents.batched(f, budget=16) for f in (search, Planner().rows))):
        evaluate(STEAL, policy, deals=2).save(tmp_path / "results", overwrite=True)
        [row] = Evaluation.load(tmp_path / "results").summary["results"]
        keys = "track", "budget", "simulated_steps", "network_evaluations"
        assert [row[key] for key in keys] == ["planning", 16, 240, 48]


def test_a_stored_planner_that_declared_no_track_keeps_its_checksum():
    folder = SAMPLES / "suite-v1-undeclared"  # as 0.3.0 recorded it
    [row] = Evaluation.load(next(folder.iterdir())).summary["results"]
    assert (row["track"], row["simulated_steps"] > 0) == ("undeclared", True)
    assert suite.scores(folder, tasks="PileOn4x1-v0").item() == pytest.approx(-0.05992127)


def test_an_unbeaten_agents_rating_has_an_interval_of_some_width():
    found = ratings({("a", "b"): np.ones(10), ("b", "a"): np.zeros(10)}, 2)["a"]
    assert found["high"] - found["low"] > 100


def test_cross_play_is_rated():
    rated = evaluate(STEAL, ["random", "greedy"], deals=400).summary["ratings"]
    assert [row["agent"] for row in rated] == ["counting", "greedy", "random"]
    assert rated[1]["rating"]["low"] > rated[2]["rating"]["high"]
    assert evaluate(STEAL, "random", deals=2).summary["ratings"] == []


@pytest.mark.parametrize("game", ["pile-on", STEAL])
def test_chosen_deals_go_as_in_the_whole_set(game, command):
    (whole,) = evaluate(game, "random", deals=99).games.values()
    result = evaluate(game, "random", deals=[99, 5, 17])
    (chosen,) = result.games.values()
    rows = [row for deal in (99, 5, 17) for row in np.flatnonzero(whole["deal"] == deal)]
    np.testing.assert_equal(chosen, {name: column[rows] for name, column in whole.items()})
    assert "3 chosen deals from 5 to 99" in headline(result.summary)
    printed = command("eval", game, "-a", "random", "--deals", "99,5,17", "--json")[1]
    assert json.loads(printed) == result.summary


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"deals": [1, 2, 1]}, "deal 1 is listed twice"),
        ({"deals": []}, "1 to 1,000,000 numbers"),
        ({"deals": [1.5]}, "whole number"),
        ({"deals": range(1, 10**12)}, "1 to 1,000,000 numbers"),
        ({"set": "pile-on-hard-v2"}, "set must be one of"),
        ({"set": HARD, "spaces": 2}, "is played with spaces=1"),
        ({"set": HARD, "deals": [5]}, "deal 5 is not in"),
        ({"set": HARD, "deals": 1001}, "from 1 to 1,000"),
    ],
)
def test_a_bad_choice_of_deals_is_refused(settings, cause):
    with pytest.raises(ValueError, match=cause):
        evaluate("pile-on", "tips", **settings)


def test_the_hard_set_is_played_and_replayed(command, tmp_path):
    flags = "--set", HARD, "--deals", 3, "--csv", tmp_path / "games.csv", "--json"
    summary = json.loads(command("eval", "pile-on", "-a", "solver", *flags)[1])
    assert (summary["set"], summary["deals"]) == (HARD, [11450, 51785])
    assert (summary["options"]["spaces"], summary["results"][0]["win_rate"]["mean"]) == (1, 1)
    assert "Won in" in command("play", "pile-on", "--replay", tmp_path / "games.csv")[1]
    again = evaluate("pile-on", "tips", set=HARD, deals=range(23321, 23322))
    assert again.summary["deal_count"] == 1


def test_harder_fifths_are_won_less():
    (row,) = evaluate("pile-on", "tips", deals=1000).summary["results"]
    rates = [fifth["win_rate"]["mean"] for fifth in row["by_difficulty"]]
    assert rates[0] > rates[2] > rates[4]
    assert np.mean(rates) == pytest.approx(row["win_rate"]["mean"])
    bounds = [bound for fifth in row["by_difficulty"] for bound in fifth["difficulty"]]
    assert bounds == sorted(bounds)


def test_the_cause_is_named_where_most_games_time_out():
    def to_and_fro(observation, mask):
        last = np.flatnonzero(mask[13 * 60 :])
        return 13 * 60 + last[-1] if len(last) else mask.argmax()

    with pytest.warns(ScoreWarning, match="ran out of moves in 3 of 3 games.*--mask useful"):
        evaluate("pile-on", to_and_fro, deals=3)


def test_an_illegal_action_is_recorded_and_a_name_stays_one_cell(tmp_path):
    evaluate("pile-on", {"a\r=1+1": lambda *_: -7}, deals=2).write_csv(tmp_path / "games.csv")
    with (tmp_path / "games.csv").open(newline="") as file:
        rows = [(row["agent"], row["illegal_action"]) for row in csv.DictReader(file)]
    assert rows == [("a\n=1+1", "-7")] * 2


def test_what_a_policy_prints_stays_out_of_the_json(tmp_path):
    (tmp_path / "noisy.py").write_text(
        "import ctypes, os, sys\n"
        "def act(_, mask):\n"
        "    os.write(1, b'raw'), sys.__stdout__.write('python'), ctypes.CDLL(None).puts(b'c')\n"
        "    return 0\n"
    )
    arguments = "-m", "pilegym", "eval", "pile-on", "-a", "noisy:act", "--deals=2", "--json"
    done = subprocess.run([sys.executable, *arguments], cwd=tmp_path, capture_output=True)
    assert json.loads(done.stdout)["results"][0]["illegal"] == 2


class Model:
    """Names the first legal move, and fails once its credit is spent."""

    def __init__(self, credit, failure=KeyboardInterrupt):
        self.credit, self.failure = credit, failure

    def __call__(self, prompt):
        self.credit -= 1
        if self.credit < 0:
            raise self.failure()
        return prompt.partition("Legal moves:\n")[2].splitlines()[0]


def with_model(model, concurrency=1, **settings):
    policy = agents.from_text(model, concurrency=concurrency)
    return evaluate(STEAL, {"model": policy}, **{"deals": 3} | settings)


def calls_for(deals):
    return with_model(Model(1000), deals=deals).summary["results"][0]["calls"]


def test_an_interrupted_evaluation_pays_for_no_finished_game_again(tmp_path):
    journal, expected = tmp_path / "journal.jsonl", with_model(Model(6 * 24))
    with pytest.raises(KeyboardInterrupt):
        with_model(Model(calls_for(2) + 5), journal=journal)
    with journal.open("a") as file:
        file.write('{"pairing": ["mod')  # as after a crash in mid-line
    resumed = with_model(Model(calls_for([3])), 2, journal=journal, resume=True)
    assert resumed.summary == expected.summary
    np.testing.assert_equal(resumed.games, expected.games)
    with pytest.raises(ValueError, match="has seed = 0, not 1"):
        with_model(Model(0), journal=journal, seed=1)


def test_paid_games_are_kept_without_a_journal_too(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.warns(match="--journal") as warned, pytest.raises(ValueError, match="TimeoutError"):
        with_model(Model(calls_for(2), TimeoutError))
    journal = re.search(r"--journal (\S+)", str(warned[0].message))[1]
    resumed = with_model(Model(calls_for([3])), journal=journal, resume=True)
    assert resumed.summary["results"][0]["games"] == 6
    with_model(Model(1000), deals=1)
    assert [path.name for path in tmp_path.glob("runs/[!.]*")] == [Path(journal).name]


def test_sigterm_keeps_paid_games_as_ctrl_c_does(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = Model(calls_for(1), lambda: signal.raise_signal(signal.SIGTERM))
    with pytest.warns(match="--journal"), pytest.raises(KeyboardInterrupt):
        with_model(model)
    [journal] = tmp_path.glob("runs/*")
    assert with_model(Model(0), journal=journal, resume=True, deals=1).summary["deal_count"] == 1
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL


def test_a_stored_journal_opens_and_another_file_is_left_alone(tmp_path):
    journal = shutil.copy(SAMPLES / "journal-v1.jsonl", tmp_path)
    with pytest.raises(ValueError, match="resume=True"):
        with_model(Model(0), journal=journal, deals=1)
    assert with_model(Model(0), journal=journal, resume=True, deals=1).summary["deal_count"] == 1
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(ValueError, match="no journal"):
        with_model(Model(0), journal=tmp_path / "notes.txt")
    assert (tmp_path / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize(("game", "agent"), [("pile-on", "tips"), (STEAL, "greedy")])
def test_episodes_are_the_games_of_an_evaluation(game, agent):
    (columns,) = evaluate(game, agent, deals=[20_001, 20_007]).games.values()
    episodes = list(play_out(game, agent, [20_001, 20_007]))
    assert [(e.deal, e.score) for e in episodes] == [
        *zip(columns["deal"], columns["score"], strict=True)
    ]
    for episode, actions in zip(episodes, columns["actions"], strict=True):
        moves = len(episode.actions)
        assert len(episode.observations) == len(episode.action_masks) == moves + 1
        assert episode.action_masks[range(moves), episode.actions].all()
        recorded = iter(map(int, actions.split()))
        assert all(action in recorded for action in episode.actions)
        assert episode.terminated
        assert (episode.rewards.sum() >= 1) == (episode.score == 1)


def test_small_games_are_evaluated_and_replayed(command, tmp_path):
    flags = "--ranks", 3, "--hand", 2, "--deals", 5, "--csv", tmp_path / "games.csv", "--json"
    summary = json.loads(command("eval", STEAL, "-a", "greedy", *flags)[1])
    assert summary["options"] == {"players": 2, "decks": 1, "ranks": 3, "hand": 2}
    assert summary["results"][0]["cards"]["mean"] < 12
    assert "Move 8" in command("play", STEAL, "--replay", tmp_path / "games.csv")[1]
