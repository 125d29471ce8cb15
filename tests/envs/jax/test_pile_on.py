"""JAX's Pile-On against the plain model and the Gymnasium env, and its tables of deals."""

import gymnasium
import jax
import models
import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from tables import random_actions, seeds

import pilegym.envs.jax as pj
from pilegym import agents
from pilegym.envs import simulator
from pilegym.envs.games import FRONTIER, SUITE, suite_deals
from pilegym.envs.jax.base import random_bits, shuffled
from pilegym.envs.jax.piles import unpack
from pilegym.envs.pile_on.deals import games_at
from pilegym.envs.pile_on.solvability import solvable

TABLES = [
    ("PileOn4x1-v0", {}),
    ("PileOn-v0", {"ranks": 6, "spaces": 1, "solvable_only": True}),
    ("PileOnSmall-v0", {"mask": "useful", "reward": "sparse"}),
    ("PileOn-v0", {"ranks": 2, "spaces": 1, "max_episode_steps": 4}),
]
LARGE = [
    ("PileOn-v0", {}),
    ("PileOnOneSpace-v0", {}),
    ("PileOn-v0", {"spaces": 4, "compact": True, "mask": "useful"}),
]


# A card has one digit up to rank 15, eight cards fill an integer, and a set of ranks holds 32.
EDGES = [
    {"ranks": 15, "spaces": 2, "capacity": 8, "compact": True},
    {"ranks": 16, "spaces": 1, "capacity": 2, "mask": "useful"},
    {"ranks": 40, "spaces": 2, "capacity": 5, "compact": True, "mask": "useful"},
    {"ranks": 64, "spaces": 8, "capacity": 8, "compact": True},
]
any_table = st.fixed_dictionaries(
    {
        "ranks": st.integers(2, 64),
        "spaces": st.integers(1, 8),
        "capacity": st.integers(2, 8),
        "compact": st.booleans(),
        "mask": st.sampled_from(["legal", "useful"]),
    }
)


def moves_by_action(env, piles, moves):
    """In the compact format, an action stands for the last move of its pair, the longest."""
    counts = env.capacity if env.compact else 1
    return {models.action_of(piles, move) // counts: move for move in moves}


def cards_of(env):
    """The deals of an env's table, by deal, place and level."""
    planes = env.deals.piles.reshape(len(env.deals.piles), -1).astype(np.int32)
    return np.asarray(unpack(planes, env.capacity)).reshape(-1, env.ranks, env.capacity)


@pytest.mark.parametrize(("env_id", "options"), TABLES)
@settings(max_examples=15)
@given(seed=seeds)
def test_each_step_is_that_of_the_plain_model(batch_of, env_id, options, seed):
    follow_the_plain_model(batch_of(env_id, **options), seed)


@settings(max_examples=5)
@given(options=any_table, seed=seeds)
@example(options=EDGES[0], seed=0)
@example(options=EDGES[1], seed=0)
@example(options=EDGES[2], seed=0)
@example(options=EDGES[3], seed=0)
def test_each_step_is_that_of_the_plain_model_at_any_size(batch_of, options, seed):
    follow_the_plain_model(batch_of("PileOn-v0", **options), seed)


def follow_the_plain_model(batch, seed):
    env, random = batch.env, np.random.default_rng(seed)
    spaces = env.places - env.ranks
    piles = models.numbered_deal(seed % 2**30 + 1, env.ranks, spaces, env.capacity)
    state = batch.init_from(batch.repeat([pile or [0] * env.capacity for pile in piles]))
    dealt_breaks = models.breaks(piles)
    for step in range(1, 31):
        assert models.piles_in(state.observation[0]) == piles
        assert state.terminated[0] == (models.is_won(piles) or models.is_lost(piles))
        legal = moves_by_action(env, piles, models.legal_moves(piles))
        shown = (
            moves_by_action(env, piles, models.useful_moves(piles)) if env.useful_mask else legal
        )
        assert set(np.flatnonzero(state.legal_action_mask[0])) == set(
            shown or range(env.num_actions)
        )
        if state.ended[0]:
            break
        action = random.choice(list(legal) if random.random() < 0.8 else env.num_actions)
        after = models.moved(piles, legal[action]) if action in legal else piles
        progress = (models.breaks(piles) - models.breaks(after)) / max(dealt_breaks, 1)
        state, piles = batch.step(state, batch.repeat(action)), after
        reward = models.is_won(piles) + progress * env.progress_reward
        assert state.rewards[0] == pytest.approx([reward])
        assert state.illegal[0] == (action not in legal)
        assert state.truncated[0] == (step == env.max_episode_steps)


@pytest.mark.parametrize(
    ("env_id", "options"), TABLES + LARGE + [("PileOn-v0", each) for each in EDGES[:3]]
)
def test_whole_batches_go_as_in_the_simulator(batch_of, env_id, options):
    """Random moves lose early and `tips` goes deep, so the loss test meets all stages."""
    batch, sim = batch_of(env_id, **options), simulator(env_id, **options)
    tips, random, wins, losses = agents.load(env_id, "tips"), np.random.default_rng(0), 0, 0
    capacity = batch.env.capacity
    for seed, skill in enumerate((0.0, 0.7, 1.0)):
        games = sim.reset(batch.size, seed=seed * batch.size)
        observations, masks = sim.observe(games)
        state = batch.init_from(observations.reshape(batch.size, -1, capacity).astype(np.int32))
        while not state.ended.all():
            actions = random_actions(masks, random)
            actions = np.where(
                random.random(batch.size) < skill, tips.act(observations, masks), actions
            )
            games, rewards, ended = sim.step(games, actions)
            state, (observations, masks) = batch.step(state, actions), sim.observe(games)
            assert (state.observation == observations).all()
            assert (state.legal_action_mask == masks | ~masks.any(1, keepdims=True)).all()
            assert np.allclose(state.rewards[:, 0], rewards)
            assert (state.terminated == sim.won(games) | sim.lost(games)).all()
            assert (state.terminated | state.truncated == ended).all()
        assert (sim.won(sim.determinize(state.observation)) == sim.won(games)).all()
        wins, losses = wins + sim.won(games).sum(), losses + sim.lost(games).sum()
    assert wins + losses >= batch.size


def test_a_shuffle_is_uniform_over_the_deals_that_are_not_won(batch_of):
    batch = batch_of(TABLES[-1][0], **TABLES[-1][1])
    deals = np.concatenate([batch.init(batch.keys(seed)).observation for seed in range(300)])
    distinct, counts = np.unique(deals, axis=0, return_counts=True)
    assert len(distinct) == 70 - 2
    assert not any(models.is_won(models.piles_in(deal)) for deal in distinct)
    assert ((counts - counts.mean()) ** 2 / counts.mean()).sum() < 110  # chi-squared, p = 0.001


@pytest.mark.parametrize(("ranks", "copies"), [(2, 2), (13, 8), (35, 3), (64, 8)])
def test_a_deck_of_any_size_is_ranked_by_its_lots(ranks, copies):
    seed = np.array([ranks, copies], np.uint32)
    lots = np.asarray(random_bits(seed, np.arange(ranks * copies)))
    deck = jax.jit(shuffled, static_argnums=(1, 2))(seed, ranks, copies)
    assert np.array_equal(deck, lots.argsort().argsort() // copies + 1)


def test_a_large_table_deals_whole_decks_and_starts_again_at_its_step_limit(batch_of):
    batch = batch_of("PileOn-v0", **EDGES[0])
    state = batch.init(batch.keys(0))
    assert batch.env.max_episode_steps == models.step_limit(models.piles_in(state.observation[0]))
    late = state.replace(step_count=batch.repeat(batch.env.max_episode_steps - 1))
    after = batch.auto_reset(late, batch.repeat(0), batch.keys(1))
    assert after.truncated.all()
    dealt = np.concatenate([state.observation, after.observation])
    assert len(np.unique(dealt, axis=0)) == len(dealt)
    assert (np.sort(dealt[:, : 15 * 8]) == np.arange(1, 16).repeat(8)).all()


@pytest.mark.parametrize("env_id", FRONTIER)
def test_a_frontier_id_has_the_table_and_options_of_its_gymnasium_env(env_id):
    env, theirs = pj.make(env_id, table_size=100), gymnasium.make(env_id)
    options = theirs.unwrapped.engine.options
    assert (env.ranks, env.places - env.ranks, env.capacity) == options.table
    assert env.observation_shape == theirs.observation_space.shape
    assert env.num_actions == theirs.action_space.n
    assert env.max_episode_steps == theirs.spec.max_episode_steps
    assert env.progress_reward == (options.reward == "progress")
    assert (env.deals is not None) == options.solvable_only  # or else each deal is a new shuffle


def named_in_order(cards):
    """Each deal as one number, with its ranks renamed in the order in which they appear."""
    flat = cards.reshape(len(cards), -1).astype(np.int64)
    first = (flat[:, :, None] == flat[:, None, :]).argmax(2)
    return first @ np.random.default_rng(0).integers(2**50, size=flat.shape[1])


@pytest.mark.parametrize("env_id", SUITE[:4])
def test_a_suite_table_holds_solvable_deals_and_no_test_deal(env_id):
    env = pj.make(env_id, **({} if env_id == SUITE[0] else {"table_size": 5000}))
    cards, spaces = cards_of(env), env.places - env.ranks
    tests = [models.numbered_deal(int(deal), env.ranks, 0) for deal in suite_deals(env_id)]
    assert not np.isin(named_in_order(cards), named_in_order(np.array(tests))).any()
    assert len(np.unique(cards, axis=0)) > 0.99 * len(cards) >= 0.99 * 5000
    assert all(agents.solve(deal + [[]] * spaces) for deal in cards[:30].tolist())


@pytest.mark.parametrize("deals", [None, range(10**6, 10**6 + 10_000)])
def test_hold_out_keeps_test_deals_off_a_small_table_that_no_id_has(deals):
    tests = np.array([models.numbered_deal(deal, 4, 0) for deal in range(1, 10_001)])

    def twins(**options):
        cards = cards_of(pj.make("PileOn-v0", ranks=4, table_size=10_000, **options))
        return np.isin(named_in_order(cards), named_in_order(tests)).sum()

    assert twins(deals=deals, hold_out=True) == 0
    assert twins(deals=deals, solvable_only=True) > 10


def test_a_large_table_deals_its_numbered_deals_and_solvable_ones(batch_of):
    numbers = range(20_001, 20_011)
    options = {"ranks": 17, "spaces": 3, "capacity": 8, "compact": True, "deals": numbers}
    dealt = (batch := batch_of("PileOn-v0", **options)).init(batch.keys(0)).observation
    expected = [models.numbered_deal(number, 17, 3, 8) for number in numbers]
    assert sorted(map(models.piles_in, np.unique(dealt, axis=0))) == sorted(expected)
    cards = cards_of(pj.make("PileOn20x2-v0", solvable_only=True, table_size=20))
    assert solvable(games_at(np.pad(cards.reshape(20, -1), ((0, 0), (0, 8))).astype(int))).all()


def test_a_pool_is_its_own_deals_less_those_that_the_env_skips(batch_of):
    numbers = range(20_001, 20_041)
    batch = batch_of("PileOn4x1-v0", deals=numbers)
    sim = simulator("PileOn4x1-v0", deals=numbers)
    expected = np.unique(sim.observe(sim.reset(2000, seed=0))[0], axis=0)
    dealt = np.concatenate([batch.init(batch.keys(seed)).observation for seed in range(20)])
    assert len(batch.env.deals) == len(expected) < len(numbers)
    assert np.array_equal(np.unique(dealt, axis=0), expected)
    assert np.array_equal(
        pj.make("PileOn4x1-v0", deals=list(numbers)).deals.piles, batch.env.deals.piles
    )


def test_a_pool_larger_than_the_table_is_sampled():
    assert len(pj.make("PileOn-v0", deals=range(10**6, 10**9), table_size=100).deals) == 100
