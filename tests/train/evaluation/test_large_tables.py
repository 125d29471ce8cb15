"""Evaluations on large tables and on the frontier's ids."""

import csv
import json

import gymnasium
import models
import numpy as np
import pytest
import torch

from pilegym import agents
from pilegym.agents.neural.mlp import MlpNetwork
from pilegym.envs.games import FRONTIER, PILE_ON, suite_deals
from pilegym.envs.pile_on.deals import numbered_games
from pilegym.envs.pile_on.solvability import solvable
from pilegym.train import Evaluation, NetworkAgent, evaluate
from pilegym.train.games.deal_sets import scored_options
from pilegym.train.games.pile_on import task
from pilegym.train.games.registry import find_task

pytestmark = pytest.mark.filterwarnings("ignore:.*ran out of moves")


def last_legal(_, masks):
    return masks.shape[1] - 1 - masks[:, ::-1].argmax(1)


@pytest.mark.parametrize(
    "options",
    [{"ranks": 5, "capacity": 7}, {"ranks": 20}, {"ranks": 64, "spaces": 8, "capacity": 2}],
)
def test_a_large_table_is_scored_stored_and_shown_again(command, tmp_path, options):
    flags = [f"--{key}={value}" for key, value in options.items()]
    files = "--out", tmp_path / "out", "--csv", tmp_path / "csv", "--report", tmp_path / "page.html"
    code, out, _ = command("eval", "pile-on", "-a", "random", "--deals=3", "--json", *flags, *files)
    loaded = Evaluation.load(tmp_path / "out", verify=True)
    assert (code, loaded.summary) == (0, json.loads(out))
    assert all(f"{key}{value}" in loaded.summary["set"] for key, value in options.items())
    capacity = options.get("capacity", 4)
    for row in csv.DictReader((tmp_path / "csv").read_text().splitlines()):
        piles = models.numbered_deal(int(row["deal"]), **options)
        for action in map(int, row["actions"].split()):
            move = *divmod(action // capacity, len(piles)), action % capacity + 1
            assert move in models.legal_moves(piles)
            piles = models.moved(piles, move)
        assert float(row["score"]) == models.is_won(piles)
    for name in ("out", "csv"):
        assert command("play", "pile-on", "--replay", tmp_path / name, "--delay=0")[0] == 0


def test_the_last_of_hundreds_of_legal_moves_on_the_largest_table_is_stored(tmp_path):
    options = {"ranks": 64, "spaces": 8, "capacity": 8, "deals": 1}
    policy = agents.batched(lambda *seen: last_legal(*seen) if seen[0][0, -8] == 0 else [-1])
    played = evaluate("pile-on", policy, **options)
    played.save(tmp_path / "out")
    assert ord(json.loads((tmp_path / "out").read_text().splitlines()[1])["moves"][0][0]) > 500
    np.testing.assert_equal(Evaluation.load(tmp_path / "out").games, played.games)


def test_an_undecided_deal_is_never_counted_as_unsolvable(command, tmp_path, monkeypatch):
    decided = evaluate("pile-on", "tips", ranks=20, deals=12)
    winnable = suite_deals("PileOn20x2-v0")
    assert decided.summary["solvable"]["mean"] == (winnable <= 12).sum() / 12 < 1
    assert "(ceiling)" in str(decided)
    monkeypatch.setattr(task, "_SEARCH_LIMIT", 10)
    undecided = evaluate("pile-on", "tips", ranks=20, deals=12)
    assert "solvable" not in undecided.summary
    assert "solvable" not in undecided.games["tips", None]
    flags = "-a", "tips", "--ranks=20", "--delay=0", "--deal"
    assert "cannot be won" not in command("play", "pile-on", *flags, winnable[0])[1]


@pytest.mark.parametrize("env_id", FRONTIER)
def test_a_frontier_id_plays_its_own_deals_under_its_own_limit(env_id):
    env = gymnasium.make("PileOn20x2-v0" if env_id == "PileOnTransfer-v0" else env_id)
    seen = []

    def policy(observations, masks):
        seen.append(observations[0])
        return last_legal(observations, masks)

    result = evaluate(env_id, agents.batched(policy), deals=3)
    [games] = result.games.values()
    assert result.summary["set"] == f"{env_id}-test"
    assert np.array_equal(games["deal"], suite_deals(env_id)[:3])
    np.testing.assert_equal(seen[0], env.reset(options={"deal": games["deal"][0]})[0])
    assert games["moves"].max() == env.spec.max_episode_steps
    validation = find_task(env_id).validation_deals(30, scored_options(env_id))
    assert len(set(validation[validation > 2_000_000])) == 30
    assert solvable(numbered_games(validation, *env.unwrapped.engine.table)).all()


@pytest.mark.parametrize(
    ("env_id", "options"),
    [
        ("PileOn13x2Deep6-v0", {"capacity": 4}),
        ("PileOn20x2-v0", {"capacity": 5}),
        ("PileOnTransfer-v0", {"ranks": 13}),
        ("pile-on", {"set": "pile-on-hard-v1", "capacity": 5}),
    ],
)
def test_a_set_is_played_on_no_other_table(env_id, options):
    with pytest.raises(ValueError, match="is played with"):
        evaluate(env_id, "random", **options)


def test_the_default_agents_are_those_that_can_play_the_table():
    rows = evaluate("pile-on", ranks=5, capacity=5, deals=1).summary["results"]
    assert [row["agent"] for row in rows] == ["random", "greedy", "tips"]
    with pytest.raises(ValueError, match=r"student.*capacity"):
        evaluate("pile-on", "student", ranks=5, capacity=5, deals=1)


def test_a_network_is_refused_on_another_table_with_as_many_slots():
    agent = NetworkAgent(PILE_ON, MlpNetwork(8, 1, 24, 12, 144), observation_size=24)  # 4 x 2
    with pytest.raises(ValueError, match="has 144 actions, not 288"):
        evaluate("pile-on", agent, ranks=10, capacity=2, deals=1)


def test_the_transfer_names_a_policy_that_is_tied_to_its_training_table():
    with pytest.raises(ValueError, match=r"scored on the larger table of PileOn20x2-v0.*small"):
        evaluate("PileOnTransfer-v0", {"small": agents.from_logits(torch.nn.Linear(60, 225))})


@pytest.mark.parametrize("env_id", ["PileOn6x1-v0", "PileOn20x2-v0"])
@pytest.mark.parametrize("given", [range, lambda *ends: list(range(*ends))])
def test_an_id_with_a_winnable_test_set_is_scored_on_winnable_deals_alone(env_id, given, tmp_path):
    deals, table = given(10_000_001, 10_000_021), gymnasium.make(env_id).unwrapped.engine.table
    winnable = np.array(deals)[solvable(numbered_games(deals, *table))].tolist()
    evaluate(env_id, "random", deals=deals).save(tmp_path / "out")
    assert 0 < len(winnable) < len(deals)
    assert Evaluation.load(tmp_path / "out").games["random", None]["deal"].tolist() == winnable


def test_stored_games_on_deals_that_cannot_be_won_still_open(tmp_path):
    options = {"ranks": 6, "spaces": 1, "compact": True, "deals": range(20_001, 20_021)}
    evaluate("pile-on", "random", **options).save(path := tmp_path / "out")
    path.write_text(path.read_text().replace("PileOn-v0", "PileOn6x1-v0"))
    assert Evaluation.load(path).summary["results"][0]["games"] == 20
