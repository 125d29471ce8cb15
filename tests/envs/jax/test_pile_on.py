"""JAX's Pile-On against the plain model and the Gymnasium env, and its tables of deals."""

import models
import numpy as np
import pytest
from hypothesis import given, settings
from tables import random_actions, seeds

import pilegym.envs.jax as pj
from pilegym import agents
from pilegym.envs import simulator
from pilegym.envs.games import SUITE, suite_deals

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


def moves_by_action(env, piles, moves):
    """In the compact format, an action stands for the last move of its pair, the longest."""
    return {models.action_of(piles, move) // (4 if env.compact else 1): move for move in moves}


def cards_of(table):
    return table.piles[..., None] >> np.arange(0, 16, 4) & 15


@pytest.mark.parametrize(("env_id", "options"), TABLES)
@settings(max_examples=15)
@given(seed=seeds)
def test_each_step_is_that_of_the_plain_model(batch_of, env_id, options, seed):
    batch, random = batch_of(env_id, **options), np.random.default_rng(seed)
    env = batch.env
    piles = models.numbered_deal(seed % 2**30 + 1, env.ranks, env.places - env.ranks)
    state = batch.init_from(batch.repeat([pile or [0] * 4 for pile in piles]))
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


@pytest.mark.parametrize(("env_id", "options"), TABLES + LARGE)
def test_whole_batches_go_as_in_the_simulator(batch_of, env_id, options):
    """Random moves lose early and `tips` goes deep, so the loss test meets all stages."""
    batch, sim = batch_of(env_id, **options), simulator(env_id, **options)
    tips, random, wins, losses = agents.load(env_id, "tips"), np.random.default_rng(0), 0, 0
    for seed, skill in enumerate((0.0, 0.7, 1.0)):
        games = sim.reset(batch.size, seed=seed * batch.size)
        observations, masks = sim.observe(games)
        state = batch.init_from(observations.reshape(batch.size, -1, 4).astype(np.int32))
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
        wins, losses = wins + sim.won(games).sum(), losses + sim.lost(games).sum()
    assert wins + losses >= batch.size


def test_a_shuffle_is_uniform_over_the_deals_that_are_not_won(batch_of):
    batch = batch_of(TABLES[-1][0], **TABLES[-1][1])
    deals = np.concatenate([batch.init(batch.keys(seed)).observation for seed in range(300)])
    distinct, counts = np.unique(deals, axis=0, return_counts=True)
    assert len(distinct) == 70 - 2
    assert not any(models.is_won(models.piles_in(deal)) for deal in distinct)
    assert ((counts - counts.mean()) ** 2 / counts.mean()).sum() < 110  # chi-squared, p = 0.001


def named_in_order(cards):
    """Each deal as one number, with its ranks renamed in the order in which they appear."""
    flat = cards.reshape(len(cards), -1).astype(np.int64)
    first = (flat[:, :, None] == flat[:, None, :]).argmax(2)
    return first @ np.random.default_rng(0).integers(2**50, size=flat.shape[1])


@pytest.mark.parametrize("env_id", SUITE[:4])
def test_a_suite_table_holds_solvable_deals_and_no_test_deal(env_id):
    env = pj.make(env_id, **({} if env_id == SUITE[0] else {"table_size": 5000}))
    cards, spaces = cards_of(env.deals), env.places - env.ranks
    tests = [models.numbered_deal(int(deal), env.ranks, 0) for deal in suite_deals(env_id)]
    assert not np.isin(named_in_order(cards), named_in_order(np.array(tests))).any()
    assert len(np.unique(env.deals.piles, axis=0)) > 0.99 * len(cards) >= 0.99 * 5000
    assert all(agents.solve(deal + [[]] * spaces) for deal in cards[:30].tolist())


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
