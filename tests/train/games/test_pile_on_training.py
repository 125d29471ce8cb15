"""The solver's labels, and the curriculum with and without the solver."""

import itertools
from dataclasses import replace

import gymnasium
import numpy as np
import pytest
from released import positions
from spreading import learner_of, tiny_config

from pilegym import agents, envs
from pilegym.envs.games import suite_deals
from pilegym.envs.pile_on.deals import numbered_games
from pilegym.envs.pile_on.engine import PileOnEngine
from pilegym.envs.pile_on.holdout import fingerprints, is_test_deal
from pilegym.envs.pile_on.solvability import solvable
from pilegym.seeds import hard_deals
from pilegym.train import evaluate, train
from pilegym.train.games.pile_on.curriculum import _stalling
from pilegym.train.games.pile_on.labels import winnable_after
from pilegym.train.games.registry import find_task


@pytest.mark.parametrize("options", [{}, {"ranks": 9}])
def test_each_label_is_the_solvers_answer(options):
    simulator = envs.simulator("PileOn-v0", **options)
    observations = positions("pile-on", options)[0][:24]
    observations = observations[~simulator.ended(simulator.determinize(observations))]
    actions = agents.load("pile-on", "ppo").network.encode(observations)[-1]
    rows, columns = np.nonzero(actions)
    engine = PileOnEngine(len(rows), **options)
    engine.set_state(simulator.determinize(observations[rows]))
    stalls = _stalling(engine.games, actions[rows, columns])
    engine.step(actions[rows, columns])
    expected = np.zeros(actions.shape, bool)
    expected[rows, columns] = solvable(engine.games) & ~stalls
    assert 0 < expected.sum() < len(rows)
    np.testing.assert_array_equal(winnable_after(observations, actions), expected)


def endings(**settings):
    """Of games that `tips` plays in the curriculum: the engine as each ended, and after that."""
    engine = learner_of("pile-on", num_envs=64, **settings).engine
    tips = agents.load("pile-on", "tips", 0)
    outputs, before, after, cut = engine.reset(0), [], [], []
    for _ in range(50):
        outputs = engine.step(tips.act(*outputs[:2]))
        games = engine.games.copy()
        rows, last = engine.restart_ended(outputs)
        before.append(games[rows]), after.append(engine.games[rows]), cut.append(last.truncated)
    return map(np.concatenate, (before, after, cut))


def test_on_the_reward_track_games_end_by_the_rules_alone():
    ended, restarted, cut = endings(track="reward", cut_share=0.5, rewind_share=1)
    lost = ended["lost"]
    assert not ended["breaks"][ended["won"]].any()
    assert (cut & ~ended["won"]).any()
    assert (restarted["breaks"][lost] > ended["breaks"][lost]).all()
    assert (restarted["dealt_breaks"][lost] == ended["dealt_breaks"][lost]).all()
    assert 0 < solvable(restarted[lost]).mean() < 1  # nothing has looked for a winnable position


def test_with_the_solver_games_end_early_and_retries_can_be_won():
    ended, restarted, _ = endings(early_end_share=1, retry_share=1)
    assert ended["breaks"][ended["won"]].all()
    retried = restarted["breaks"] < restarted["dealt_breaks"]
    assert retried.any()
    assert solvable(restarted[retried]).all()


def test_a_pool_holds_all_games_and_no_benchmark_deal():
    _, restarted, _ = endings(deals=3, early_end_share=1)
    assert set(restarted["deal"]) == {100_000_001, 100_000_002, 100_000_003}


def validation_deals(game, count, **settings):
    config = tiny_config(game, **settings)
    return find_task(game).validation_deals(count, config.tables()[0])


def test_validation_with_one_space_keeps_clear_of_the_hard_set():
    usual, one_space = (validation_deals("pile-on", 10**5, spaces=spaces) for spaces in (2, 1))
    assert len(usual) == len(one_space) == 10**5
    assert np.isin(usual, hard_deals()).any()
    assert not np.isin(one_space, hard_deals()).any()


def test_validation_on_the_suite_is_solvable_and_like_no_test_deal():
    def shapes(deals):
        """Which cards of each pile are equal, and to which of the other piles', in any order."""
        piles = numbered_games(deals, 4, 1)["cards"][:, :16].reshape(-1, 4, 4) & 15
        orders = list(itertools.permutations(range(1, 5)))
        codes = np.array([(0, *order) for order in orders])[:, piles] @ 5 ** np.arange(4)
        return (np.sort(codes) @ 625 ** np.arange(4)).min(0)

    deals, tested = validation_deals("PileOn4x1-v0", 1000), shapes(suite_deals("PileOn4x1-v0"))
    assert len(deals) > 990
    assert solvable(numbered_games(deals, 4, 1)).all()
    assert not np.isin(shapes(deals), tested).any()
    assert np.isin(shapes(np.arange(2_000_001, 2_005_001)), tested).any()


@pytest.mark.parametrize("track", ["raw", "reward"])
def test_no_run_on_a_suite_table_meets_a_test_deal_whatever_its_id(track):
    sizes = {"ranks": 4, "spaces": 1, "num_envs": 2000, "steps": 2000}
    learner = learner_of("pile-on", policy="mlp", track=track, **sizes)
    learner.engine.reset(0)
    tested = fingerprints(numbered_games(suite_deals("PileOn4x1-v0"), 4, 1))
    assert not np.isin(fingerprints(learner.engine.games), tested).any()


def test_test_deals_must_be_asked_for_by_name_and_the_weights_say_so(tmp_path, monkeypatch):
    def config(**options):
        own = replace(gymnasium.spec("PileOn-v0"), id="Own-v0", kwargs=options)
        monkeypatch.setitem(gymnasium.registry, "Own-v0", own)
        return tiny_config("Own-v0", policy="mlp", track="raw", steps=32, validation_deals=0)

    with pytest.raises(ValueError, match="test deals"):
        train(config(deals=range(1, 1001)), tmp_path / "first")
    first = train(config(deals=range(1, 1001), allow_test_deals=True), tmp_path / "first")
    second = train(config().replace(init=first), tmp_path / "second")
    assert agents.load("pile-on", second).identity()["trained_on_test_deals"]


@pytest.mark.parametrize("policy", ["relational", "mlp"])
def test_a_table_of_another_capacity_trains_and_keeps_its_weights_to_itself(policy, tmp_path):
    table = {"ranks": 8, "spaces": 2, "capacity": 6}  # with 60 entries, as 13 ranks have
    run = train(tiny_config("pile-on", policy=policy, steps=32, **table), tmp_path)
    assert evaluate("pile-on", run, deals=2, **table).summary["results"][0]["illegal"] == 0
    with pytest.raises(ValueError, match=r"capacity 6, not 4|another size"):
        evaluate("pile-on", run, deals=2, ranks=8, spaces=7)


@pytest.mark.parametrize("settings", [{"policy": "shared"}, {"policy": "mlp", "track": "reward"}])
def test_the_help_for_the_game_refuses_a_larger_table(settings, tmp_path):
    with pytest.raises(ValueError, match="at most 13 ranks"):
        train(tiny_config("pile-on", ranks=14, **settings), tmp_path)


@pytest.mark.parametrize("settings", [{"track": "raw"}, {}, {"deals": 500}], ids=str)
def test_training_meets_no_test_deal(settings):
    learner = learner_of("pile-on", ranks=4, spaces=2, num_envs=1000, steps=1000, **settings)
    learner.engine.reset(0)
    assert not is_test_deal(learner.engine.games).any()


@pytest.mark.filterwarnings("ignore::pilegym.train.ScoreWarning")
def test_weights_from_a_table_too_small_for_that_are_marked_there_alone(tmp_path):
    config = tiny_config("pile-on", ranks=3, spaces=1, track="raw", steps=32, validation_deals=0)
    first = train(config, tmp_path / "first")
    run = train(config.replace(ranks=4, init=first), tmp_path / "second")
    for ranks, met in ((3, True), (4, False)):
        (row,) = evaluate("pile-on", run, deals=2, ranks=ranks, spaces=1).summary["results"]
        assert row["trained_on_test_deals"] is met
