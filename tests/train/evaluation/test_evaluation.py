"""The benchmark, its intervals and its outputs."""

import csv
import json
import re
import sys

import models
import numpy as np
import pytest
from support import ROOT, SAMPLES

from pilegym import agents
from pilegym.train import Evaluation, evaluate
from pilegym.train.evaluation.printout import headline, tables
from pilegym.train.games import deal_sets
from pilegym.train.games.registry import find_task
from pilegym.train.games.steal_the_pile.sets import decks
from pilegym.train.jobs import Workers
from pilegym.train.stats import intervals

GAMES = ["pile-on", "steal-the-pile"]


def first_legal(observation, action_mask):
    return action_mask.argmax()


@pytest.mark.parametrize(
    ("game", "players", "options", "change"),
    [
        ("pile-on", ["random", "tips", "solver", "ppo"], {"ranks": 9}, {"batch_size": 1}),
        (GAMES[1], ["random", "ismcts", "ppo"], {"players": 3, "budget": 8}, {"batch_size": 4}),
        ("pile-on", ["random", "tips"], {"ranks": 9}, {"batch_size": 2, "workers": 2}),
    ],
)
def test_results_depend_on_neither_batch_size_nor_workers(game, players, options, change):
    whole = evaluate(game, players, deals=3, **options)
    result = evaluate(game, players, deals=3, **options, **change)
    assert result.summary == whole.summary
    np.testing.assert_equal(result.games, whole.games)
    other, *_ = evaluate(game, "random", deals=3, seed=1, **options).games.values()
    assert (other["actions"] != next(iter(whole.games.values()))["actions"]).all()


def test_pile_on_rows_replay_in_the_model():
    result = evaluate("pile-on", ["greedy", "tips", "solver"], deals=range(345, 360))
    for columns in result.games.values():
        for row in (
            dict(zip(columns, each, strict=True)) for each in zip(*columns.values(), strict=True)
        ):
            positions = [models.numbered_deal(int(row["deal"]))]
            for action in map(int, row["actions"].split()):
                move = action // 60, action // 4 % 15, action % 4 + 1
                positions.append(models.moved(positions[-1], move))
            winnable = [agents.solve(each) is not None for each in positions]
            assert (row["solvable"], row["score"]) == (winnable[0], models.is_won(positions[-1]))
            assert row["losing_move"] == (
                winnable.index(False) if winnable[0] > winnable[-1] else -1
            )
            if row["score"]:
                best = agents.solve(positions[0], optimal=True)
                assert row["excess_moves"] == len(positions) - 1 - len(best)
    solver = result.summary["results"][-1]
    assert solver["win_rate"]["mean"] == result.summary["solvable"]["mean"] == 14 / 15
    assert (solver["share_of_solvable"]["mean"], solver["excess_moves"]["mean"]) == (1, 0)


def test_steal_the_pile_rows_replay_in_the_model():
    result = evaluate("steal-the-pile", "greedy", deals=6, players=3)
    (columns,) = result.games.values()
    assert [*zip(columns["deal"], columns["seat"], strict=True)] == [
        (deal, seat) for deal in range(1, 7) for seat in range(3)
    ]
    decks = (ROOT / "seeds" / "steal_the_pile_v1_decks_1.txt").read_text().split()
    for row, (deal, seat) in enumerate(zip(columns["deal"], columns["seat"], strict=True)):
        model = models.StealThePile(3, models.piles_from(decks[deal - 1])[0])
        for action in columns["actions"][row].split():
            model.play(int(action))
        assert columns["cards"][row] == model.final_counts()[seat]
        assert columns["score"][row] == pytest.approx((model.rewards("win")[seat] * 2 + 1) / 3)
    assert result.summary["results"][0]["win_share"]["samples"] == 6


def test_several_agents_give_cross_play_and_paired_differences():
    summary = evaluate("steal-the-pile", ["random", "greedy"], deals=300).summary
    shares = {(r["agent"], r["opponent"]): r["win_share"]["mean"] for r in summary["results"]}
    assert len(shares) == 6
    assert shares["greedy", "random"] > 0.55 > 0.45 > shares["random", "greedy"]
    first = summary["differences"][0]
    expected = shares["greedy", "counting"] - shares["random", "counting"]
    assert first["difference"]["mean"] == pytest.approx(expected)


def test_deals_that_are_won_at_the_start_count_as_won():
    (columns,) = evaluate("pile-on", "solver", deals=200, ranks=2).games.values()
    assert columns["score"].all()
    assert (columns["moves"] == 0).any()


@pytest.mark.parametrize("game", GAMES)
@pytest.mark.parametrize("action", [1, -5, 10**6])
def test_an_illegal_move_is_counted_and_loses(game, action):
    (result,) = evaluate(game, lambda *_: action, deals=5).summary["results"]
    assert result["illegal"] == result["games"]
    assert (result.get("win_rate") or result["win_share"])["mean"] == 0


def test_a_policy_that_raises_is_reported_with_its_deal(command, tmp_path, monkeypatch):
    (tmp_path / "fragile_policy.py").write_text(
        "def act(observation, mask):\n"
        f"    assert observation[:4].tolist() != {models.numbered_deal(7)[0]}, 'oops'\n"
        "    return mask.argmax()\n"
    )
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.path", sys.path.copy())
    code, _, error = command("eval", "pile-on", "-a", "fragile_policy:act", "--deals", 9)
    assert code == 2
    assert "AssertionError on deal 7: oops" in error
    assert "--deals 7-7" in error


def test_a_policy_with_memory_plays_one_game_at_a_time():
    class Counter:
        def __init__(self):
            self.moves = []

        def reset(self):
            self.moves.append(0)

        def act(self, observation, action_mask):
            self.moves[-1] += 1
            return action_mask.argmax()

    policy = Counter()
    (columns,) = evaluate("pile-on", policy, deals=4).games.values()
    assert policy.moves == columns["moves"].tolist()


def test_the_decks_are_what_the_command_builds(tmp_path):
    paths = list(find_task("steal-the-pile").rebuild(tmp_path, Workers()))
    assert len(paths) == 2
    for path in paths:
        assert (ROOT / "seeds" / path.name).read_text() == path.read_text()


def test_validation_shares_no_deck_with_the_benchmark():
    benchmark = {deck.tobytes() for deck in decks(range(1, 5001), 1)}
    assert len(benchmark) == 5000
    validation = decks(deal_sets.FIRST_VALIDATION_DEAL + np.arange(5000), 1)
    assert not benchmark & {deck.tobytes() for deck in validation}


@pytest.mark.parametrize("game", GAMES)
def test_names_stay_text_in_every_output(game, tmp_path):
    name = "=1+1 <script>[/bold] $\\x$"
    result = evaluate(game, {name: "greedy", "_other": first_legal}, deals=3)
    result.write_csv(tmp_path / "games.csv")
    result.write_report(tmp_path / "report.html")
    assert name in str(result)
    assert (
        next(csv.DictReader((tmp_path / "games.csv").read_text().splitlines()))["agent"]
        == f"'{name}"
    )
    page = (tmp_path / "report.html").read_text()
    assert "<script" not in page
    assert "&lt;script&gt;" in page
    assert set(re.findall(r'(?:src|href)="(.{5})', page)) == {"data:"}


def test_control_codes_and_bytes_that_are_no_text_reach_no_output(tmp_path):
    result = evaluate(GAMES[1], {"a\x1b[2J\udcff": "greedy", "b\0": "random"}, deals=3)
    result.write_csv(tmp_path / "games.csv")
    result.write_report(tmp_path / "report.html")
    result.save(tmp_path / "results")
    assert Evaluation.load(tmp_path / "results").summary == result.summary
    summary = result.summary | {"env": "\x1b", "warnings": ["\x1b"]}
    texts = [(tmp_path / name).read_text(encoding="utf-8") for name in ("games.csv", "report.html")]
    for text in (*texts, str(Evaluation(summary, {}))):
        assert "a?[2J?" in text
        assert text.replace("\n", "").isprintable()


@pytest.mark.parametrize("name", ["report.pdf", "report.MD"])
def test_a_report_in_another_format_is_refused_before_any_game(command, tmp_path, name):
    code, out, error = command("eval", "pile-on", "-a", "missing", "--report", tmp_path / name)
    assert (code, out, "is an HTML page" in error) == (2, "", True)
    with pytest.raises(ValueError, match="is an HTML page"):
        evaluate("pile-on", "tips", deals=1).write_report(tmp_path / name)


def assert_within(old, new):
    """Later releases may add keys, and compute intervals otherwise."""
    if isinstance(old, dict):
        for key in old.keys() - {"low", "high"}:
            assert_within(old[key], new[key])
    elif isinstance(old, list):
        for pair in zip(old, new, strict=True):
            assert_within(*pair)
    else:
        assert new == pytest.approx(old)


@pytest.mark.parametrize("game", GAMES)
def test_stored_results_are_reproduced(command, game):
    stored = json.loads((SAMPLES / f"results-v1-{game}.json").read_text())
    now = json.loads(
        command("eval", game, "-a", "random", "-a", "greedy", "--deals", 50, "--json")[1]
    )
    assert stored.keys() <= now.keys()
    assert headline(stored) == headline(now)
    assert_within(stored | {"pilegym": now["pilegym"]}, now)
    loaded = Evaluation.load(SAMPLES / f"results-v1-{game}.json")
    then, again = (tables(each)[0].rows[0][2:] for each in (loaded.summary, now))
    assert [cell.split()[0] for cell in then] == [cell.split()[0] for cell in again]
    with pytest.raises(ValueError, match="only a summary"):
        loaded.verify()


def test_outputs_are_not_overwritten_unasked(command, tmp_path):
    path = tmp_path / "games.csv"
    path.write_text("mine")
    arguments = "eval", "pile-on", "-a", "tips", "--deals", 2, "--csv", path
    assert (command(*arguments)[0], path.read_text()) == (2, "mine")
    assert (command(*arguments, "--overwrite")[0], len(path.read_text().splitlines())) == (0, 3)


def test_an_interval_is_not_clipped_to_bounds_that_the_scores_exceed():
    samples = np.array([4.0, 5.0, 9.0])
    assert intervals.mean(samples, (-1, 1)) == intervals.mean(samples)
