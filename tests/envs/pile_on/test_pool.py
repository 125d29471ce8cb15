"""Pools of numbered deals."""

import contextlib
import itertools

import gymnasium
import models
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from hypothesis import given, settings
from support import pile_on_tables

from pilegym import agents
from pilegym.envs import simulator
from pilegym.envs.games import FRONTIER, SUITE, find_env, suite_deals
from pilegym.envs.pile_on import holdout
from pilegym.envs.pile_on.deals import games_at, numbered_games, slots_of
from pilegym.envs.pile_on.options import PileOnOptions
from pilegym.envs.pile_on.solvability import solvable
from pilegym.envs.pile_on.table import Table

POOL = [20_005, 20_017, 20_099]


def assert_dealt(observations, numbers):
    for observation, number in zip(observations, numbers, strict=True):
        assert models.piles_in(observation) == models.numbered_deal(int(number))


@pytest.mark.parametrize("deals", [POOL, np.array(POOL), range(20_009, 20_000, -3)])
@pytest.mark.parametrize("mode", ["next-step", "same-step"])
def test_every_reset_draws_from_the_pool(deals, mode):
    env = gymnasium.make_vec("PileOn-v0", 4, deals=deals, max_episode_steps=1, autoreset_mode=mode)
    observations, infos = env.reset(seed=0)
    drawn = set()
    for _ in range(12):
        assert_dealt(observations, infos["deal"])  # action 0 moves nothing
        drawn |= {*infos["deal"]}
        observations, *_, infos = env.step([0] * 4)
    assert drawn == {*deals}


def test_a_pool_changes_in_mid_run_on_every_kind_of_env_with_stable_baselines():
    from pilegym.train import make_vec_env

    single, sim = gymnasium.make("PileOn-v0"), simulator("PileOn-v0")
    batch = gymnasium.make_vec("PileOn-v0", 2, max_episode_steps=1)
    sb3 = make_vec_env("PileOn-v0", 2, max_episode_steps=1)
    single.reset(), batch.reset(), sb3.reset()
    for each in (single.unwrapped, sim, batch, sb3):
        each.set_deals(POOL, weights=[0, 2.5, 0])
    assert (single.step(0)[-1]["deal"], single.reset()[1]["deal"]) == (0, POOL[1])
    assert [batch.step([0, 0])[-1]["deal"].tolist() for _ in "ab"] == [[0, 0], [POOL[1]] * 2]
    assert_dealt(sb3.step(np.zeros(2, int))[0], [POOL[1]] * 2)
    assert_dealt(sim.observe(sim.reset(2))[0], [POOL[1]] * 2)
    assert single.reset(options={"deal": 7})[1]["deal"] == 7
    batch.call("set_deals", None)
    assert batch.reset()[1]["deal"].tolist() == [0, 0]
    with pytest.raises(ValueError, match="no indices"):
        sb3.env_method("set_deals", POOL, indices=[0])


@pytest.mark.parametrize("weights", [None, [1, 2, 5], [1e308] * 3])
def test_deals_come_as_often_as_their_weights_say(weights):
    env = gymnasium.make_vec("PileOnCompact-v0", 20_000)
    env.set_deals(POOL, weights)
    counts = (env.reset(seed=0)[1]["deal"][:, None] == POOL).sum(0)
    shares = np.array([1, 2, 5]) / 8 if weights == [1, 2, 5] else np.full(3, 1 / 3)
    assert np.abs(counts - 20_000 * shares).max() < 300  # over four standard deviations


def test_a_range_of_any_length_takes_no_memory():
    numbers = gymnasium.make_vec("PileOn-v0", 99, deals=range(10_001, 2**31)).reset(seed=0)[1][
        "deal"
    ]
    assert 10_000 < numbers.min() < 2**28 < 2**30 < numbers.max() < 2**31


def test_deals_that_are_won_or_hopeless_are_passed_over():
    options = {"ranks": 2, "spaces": 1, "deals": range(20_001, 20_200)}
    won = {n for n in options["deals"] if models.is_won(models.numbered_deal(n, 2, 1))}
    drawn = {*gymnasium.make_vec("PileOn-v0", 4000, **options).reset(seed=0)[1]["deal"]}
    assert won
    assert drawn == {*options["deals"]} - won
    with pytest.raises(ValueError, match="won already"):
        gymnasium.make("PileOn-v0", **options | {"deals": sorted(won)})
    options |= {"ranks": 4, "deals": range(20_001, 20_040), "solvable_only": True}
    winners = {n for n in options["deals"] if agents.solve(models.numbered_deal(n, 4, 1))}
    assert {*gymnasium.make_vec("PileOn-v0", 500, **options).reset(seed=0)[1]["deal"]} == winners
    with pytest.raises(ValueError, match="cannot be won"):
        gymnasium.make("PileOn-v0", **options | {"deals": sorted({*options["deals"]} - winners)})


@pytest.mark.parametrize(
    ("spaces", "deals", "weights", "overlap"),
    [
        (2, range(10_000, 20_000), None, "deals 1 to 10,000"),
        (2, range(30_000, 0, -10_000), None, "deals 1 to 10,000"),
        (2, [50_000, 17], None, "deals 1 to 10,000"),
        (2, [50_000, 17], [1, 0], None),
        (2, range(10_001, 20_000), None, None),
        (1, range(10_001, 20_000), None, "pile-on-hard-v1"),
        (1, range(10_001, 20_000, 2), None, None),  # its first deal is 11,450, and its next 23,321
    ],
)
def test_a_pool_that_holds_test_deals_must_be_asked_for(spaces, deals, weights, overlap):
    refusal = pytest.raises(ValueError, match=f"{overlap}.*allow_test_deals")
    with refusal if overlap else contextlib.nullcontext():
        simulator("PileOn-v0", spaces=spaces).set_deals(deals, weights)
    allowed = gymnasium.make("PileOn-v0", spaces=spaces, allow_test_deals=True).unwrapped
    allowed.set_deals(deals, weights)
    assert allowed.reset()[1]["deal"] in deals


@pytest.mark.parametrize("env_id", SUITE[:4])
def test_the_suites_test_deals_are_the_first_solvable_ones(env_id):
    numbers, options = suite_deals(env_id), find_env(env_id).options
    games = numbered_games(range(1, numbers[-1] + 1), options["ranks"], options["spaces"])
    assert games["deal"][solvable(games) & ~games["won"]].tolist() == numbers.tolist()
    assert len(numbers) == 1000
    with pytest.raises(ValueError, match="test deals"):
        gymnasium.make_vec(env_id, deals=numbers[-1:])
    assert gymnasium.make(env_id).reset(options={"deal": numbers[0]})[1]["deal"] == numbers[0]


def up_to_symmetry(observations):
    """The same number for deals of four ranks that differ only in rank names and pile order."""
    piles = observations[:, :16].reshape(-1, 4, 4) - 1
    renamed = np.array(list(itertools.permutations(range(4))))[:, piles]
    return (np.sort(renamed @ 4 ** np.arange(4)) @ 256 ** np.arange(4)).min(0)


@pytest.mark.parametrize("deals", [None, range(10_001, 10**6)])
def test_a_suite_id_deals_no_test_deal_even_renamed(deals):
    sim = simulator("PileOn4x1-v0")
    tests = sim.observe(sim.reset(1000, options={"deal": suite_deals("PileOn4x1-v0")}))[0]
    twins = {}
    for allow in (False, True):
        options = {"deals": deals, "allow_test_deals": allow, "max_episode_steps": 1}
        env = gymnasium.make_vec("PileOn4x1-v0", 2000, autoreset_mode="same-step", **options)
        dealt = np.concatenate([env.reset(seed=0)[0], env.step(np.zeros(2000, int))[0]])
        twins[allow] = np.isin(up_to_symmetry(dealt), up_to_symmetry(tests)).sum()
    assert twins[False] == 0 < twins[True]


@pytest.mark.parametrize("env_id", FRONTIER)
def test_a_frontier_id_keeps_its_test_deals_out(env_id):
    numbers, engine = suite_deals(env_id), simulator(env_id).engine
    assert not engine.pool.accepts(numbered_games(numbers[:50], *engine.table)).any()
    with pytest.raises(ValueError, match="test deals"):
        gymnasium.make_vec(env_id, deals=numbers[-1:])


@settings(max_examples=15)
@given(table=pile_on_tables)
def test_a_twin_of_a_test_deal_is_a_test_deal(table):
    table, random = Table(**table), np.random.default_rng(0)
    slots = slots_of(numbered_games([1, 77, 10_000], *table))
    slots = slots[:, random.permutation(table.places)]
    renamed = np.append(0, random.permutation(table.ranks) + 1)[slots]
    sim = simulator("PileOn-v0", **table.sizes)
    assert sim.is_test_deal(sim.determinize(renamed.reshape(3, -1))).all()
    if not holdout.twins_are_likely(table):
        assert not sim.is_test_deal(sim.reset(100, options={"deal": range(10_001, 10_101)})).any()


def test_hold_out_covers_all_test_deals_of_a_small_table():
    tests = up_to_symmetry(slots_of(numbered_games(range(1, 10_001), 4, 2)).reshape(10_000, -1))
    for hold_out in (False, True):
        env = gymnasium.make_vec("PileOn-v0", 2000, ranks=4, hold_out=hold_out)
        assert np.isin(up_to_symmetry(env.reset(seed=0)[0]), tests).any() != hold_out


@pytest.mark.parametrize(
    ("options", "numbers", "meets"),
    [
        ({"ranks": 3, "spaces": 1, "hold_out": True}, range(1, 100), True),  # nothing would be left
        ({"ranks": 5}, range(1, 100), True),
        ({"ranks": 5, "hold_out": True}, range(1, 10_001), False),
        ({"ranks": 5, "hold_out": True, "allow_test_deals": True}, range(1, 100), True),
        (find_env("PileOn4x1-v0").options, suite_deals("PileOn4x1-v0"), False),
        (find_env("PileOn4x1-v0").options, range(1, 10_001), True),
        ({}, range(1, 10_001), False),
        ({"deals": range(1, 50), "allow_test_deals": True}, range(1, 100), True),
    ],
)
def test_it_is_known_when_training_may_meet_test_deals(options, numbers, meets):
    assert holdout.may_meet(PileOnOptions(**options), numbers) is meets


def test_solvable_only_works_on_large_tables_or_refuses():
    table = {"ranks": 16, "capacity": 5}
    observations, _ = gymnasium.make_vec("PileOn-v0", 30, solvable_only=True, **table).reset(seed=0)
    assert solvable(games_at(observations.astype(np.int64))).all()
    assert not solvable(numbered_games(range(1, 31), **table)).all()
    with pytest.raises(ValueError, match="too rare, or too hard"):
        gymnasium.make("PileOn-v0", ranks=30, spaces=1, solvable_only=True)


@pytest.mark.parametrize("deals", [range(20_001, 2**31, 7), np.array(POOL), [*np.array(POOL)]])
@pytest.mark.parametrize("make", [gymnasium.make, gymnasium.make_vec])
def test_a_spec_with_a_pool_comes_back_from_json(make, deals):
    env = make("PileOn-v0", deals=deals, ranks=np.int64(5))
    again = make(EnvSpec.from_json(env.spec.to_json()))
    np.testing.assert_equal(again.reset(seed=0), env.reset(seed=0))


@pytest.mark.parametrize(
    ("deals", "weights", "cause"),
    [
        ([], None, "an empty one"),
        ("123", None, "not str"),
        (None, [1], "not NoneType"),
        (range(100), None, "deal must be .* not 0"),
        (range(1, 10**30), None, "deal must be"),
        (np.array([5, 2**31]), None, "deal must be"),
        ([1.5], None, "deal must be"),
        (POOL, [1, 2], "3 numbers"),
        (POOL, ["1", "2", "3"], "3 numbers"),
        (POOL, [1, -1, 1], "not negative"),
        (POOL, [1, np.nan, 1], "finite"),
        (POOL, [0, 0, 0], "not all 0"),
    ],
)
def test_a_bad_pool_names_its_cause_and_changes_nothing(deals, weights, cause):
    env = gymnasium.make("PileOn-v0", deals=POOL[:1])
    with pytest.raises(ValueError, match=cause):
        env.unwrapped.set_deals(deals, weights)
    assert env.reset()[1]["deal"] == POOL[0]
