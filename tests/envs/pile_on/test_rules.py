"""Pile-On against the plain model."""

from functools import partial

import gymnasium
import models
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from hypothesis import given
from hypothesis import strategies as st
from support import any_position, pile_on_tables

from pilegym.envs import simulator
from pilegym.envs.pile_on.deals import numbered_deal

seeds = st.integers(0, 2**32)


@pytest.mark.parametrize("reward", ["progress", "sparse"])
@pytest.mark.parametrize("mask", ["legal", "useful"])
@given(table=pile_on_tables, seed=seeds)
def test_random_play_agrees_with_the_model(mask, reward, table, seed):
    env = gymnasium.make("PileOn-v0", **table, mask=mask, reward=reward)
    random = np.random.default_rng(seed)
    observation, info = env.reset(seed=seed)
    piles = models.piles_in(observation)
    assert [len(pile) for pile in piles] == [table["capacity"]] * table["ranks"] + [0] * table[
        "spaces"
    ]
    dealt_breaks, terminated = models.breaks(piles), False
    for _ in range(80 if table["ranks"] <= 13 else 12):
        advised = (models.legal_moves if mask == "legal" else models.useful_moves)(piles)
        expected = sorted(models.action_of(piles, move) for move in advised)
        assert np.flatnonzero(info["action_mask"]).tolist() == expected
        assert np.array_equal(env.unwrapped.action_masks(), info["action_mask"])
        if terminated:
            break
        # Mostly advised moves, but also other legal ones and any action at all
        legal = {models.action_of(piles, move): move for move in models.legal_moves(piles)}
        pool = [expected, list(legal), range(env.action_space.n)][
            random.choice(3, p=[0.7, 0.2, 0.1])
        ]
        action = random.choice(pool)
        after = models.moved(piles, legal[action]) if action in legal else piles
        observation, paid, terminated, _, info = env.step(action)
        progress = (models.breaks(piles) - models.breaks(after)) / dealt_breaks
        piles = after
        assert models.piles_in(observation) == piles
        assert info["illegal"] is (action not in legal)
        assert info["is_success"] is models.is_won(piles)
        assert paid == pytest.approx(models.is_won(piles) + progress * (reward == "progress"))
        assert terminated == (models.is_won(piles) or models.is_lost(piles))


@given(ranks=st.integers(2, 16), spaces=st.integers(1, 2), capacity=st.integers(2, 8), seed=seeds)
def test_any_position_is_refused_exactly_if_it_is_over(ranks, spaces, capacity, seed):
    table = {"ranks": ranks, "spaces": spaces, "capacity": capacity}
    env, random = gymnasium.make("PileOn-v0", **table), np.random.default_rng(seed)
    for _ in range(10):
        piles = any_position(table, random)
        if models.is_won(piles) or models.is_lost(piles):
            with pytest.raises(ValueError, match="won" if models.is_won(piles) else "lost"):
                env.reset(options={"piles": piles})
        else:
            assert models.piles_in(env.reset(options={"piles": piles})[0]) == piles


@pytest.mark.parametrize(
    ("number", "text"),
    [
        (1, "JQT7 2KQ6 9348 J2A8 5K4Q 7976 7Q33 5JT8 KA4T KAT6 9389 5422 A5J6"),
        (617, "7892 AA34 5K8T 3T72 5Q45 83JJ 2946 A6QJ T89Q 739J QT7K AK6K 6524"),
    ],
)
def test_known_deals(number, text):
    observation, _ = gymnasium.make("PileOn-v0").reset(options={"deal": number})
    assert models.piles_in(observation) == models.piles_from(text, spaces=2)


@given(number=st.integers(1, 2**31 - 1), table=pile_on_tables)
def test_numbered_deals(number, table):
    assert numbered_deal(number, **table) == models.numbered_deal(number, **table)


def test_shuffles_are_even():
    observations, _ = gymnasium.make_vec("PileOn-v0", 26_000).reset(seed=0)
    counts = np.array([(observations[:, :52] == rank).sum(0) for rank in range(1, 14)])
    assert np.abs(counts - 2000).max() < 4.5 * np.sqrt(2000)


def test_a_shuffle_that_is_won_already_is_redrawn():
    observations, _ = gymnasium.make_vec("PileOn-v0", 500, ranks=2).reset(seed=0)
    assert not any(models.is_won(models.piles_in(each)) for each in observations)


def test_a_position_without_breaks_pays_only_for_the_win():
    env = gymnasium.make("PileOn-v0", ranks=2, spaces=1)
    piles = [[1, 1], [1, 1], [2, 2, 2, 2]]
    env.reset(options={"piles": piles})
    assert env.step(models.action_of(piles, (0, 1, 1)))[1:3] == (0.0, False)
    assert env.step(models.action_of(piles, (0, 1, 1)))[1:3] == (1.0, True)


def test_an_unwinnable_game_goes_on_until_step_200():
    env = gymnasium.make("PileOn-v0")
    env.reset(options={"deal": 352})
    ends = [env.step(0)[2:4] for _ in range(200)]
    assert ends == [(False, False)] * 199 + [(False, True)]


def limit_of(env):
    """The step at which illegal moves end a game."""
    env.reset(seed=0)
    action = np.zeros(env.action_space.shape, int)[()]
    return next(step for step in range(1, 600) if np.any(env.step(action)[3]))


@pytest.mark.parametrize(
    "make",
    [gymnasium.make, gymnasium.make_vec, partial(gymnasium.make_vec, vectorization_mode="sync")],
)
@pytest.mark.parametrize(
    ("env_id", "options", "limit"),
    [
        ("PileOn-v0", {"ranks": 26, "capacity": 2}, 200),
        ("PileOn-v0", {"ranks": 14}, 224),
        ("PileOnSmall-v0", {"capacity": 8}, 288),
        ("PileOn26x3-v0", {}, 416),
        ("PileOn26x3-v0", {"ranks": 9}, 200),
        ("PileOn-v0", {"ranks": 26, "max_episode_steps": 200}, 200),
        ("PileOn26x3-v0", {"max_episode_steps": 500}, 500),
    ],
)
def test_the_step_limit_follows_the_table_unless_it_is_given(make, env_id, options, limit):
    env = make(env_id, **options)
    assert limit_of(env) == simulator(env_id, **options).engine.max_steps == limit
    if not isinstance(make, partial):
        assert limit_of(make(EnvSpec.from_json(env.spec.to_json()))) == limit
    assert gymnasium.spec("PileOn-v0").max_episode_steps == 200


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"deal": 0}, "deal must be"),
        ({"deal": 2**31}, "deal must be"),
        ({"deal": 1.5}, "deal must be"),
        ({"deal": "1"}, "deal must be"),
        ({"dael": 1}, "did you mean 'deal'"),
        ({"deal": 1, "piles": [[1, 2, 1, 2], [2, 1, 2, 1], []]}, "not both"),
        ({"piles": "1212 2121"}, "list of lists"),
        ({"piles": [1, 2, 1, 2]}, "pile 0 must be a list"),
        ({"piles": [[1, 2, 1, 2, 1], [2, 2, 1], []]}, "pile 0 has 5 cards"),
        ({"piles": [[1, 2, 1, 2], [2, 1, 2, 2], []]}, "3 of rank A, 5 of rank 2"),
        ({"piles": [[1, 2, 1, 2], [2, 1, 2, 99], []]}, "pile 1"),
        ({"piles": [[1, 0, 1, 2], [2, 1, 2, 1], [2]]}, "pile 0"),
        ({"piles": [[1, 3, 1, 3], [3, 1, 3, 1], []]}, "rank 3"),
        ({"piles": [[1, 2, 1, 2], [2, 1, 2, 1]]}, "spaces included"),
        ({"piles": [[1, 2, 1, 2], [2, 1, 2, 1], [], []]}, "3 places"),
        ({"piles": [[1, 2, 1], [2, 1, 2], []]}, "4 cards a rank, but the piles 3"),
        ({"piles": [[1, 2, 1, 2], [2, 1, 2, 1], [0]]}, "pile 2 is padded"),
        ({"piles": [[1, 20, 1, 20], [20, 1, 20, 1], []]}, "pile 0 has rank 20"),
        ({"piles": [[1], [2], []]}, "2 to 8 cards"),
    ],
)
def test_a_bad_reset_names_its_cause_and_changes_nothing(options, cause):
    env, twin = (gymnasium.make("PileOn-v0", ranks=2, spaces=1) for _ in range(2))
    env.reset(seed=1), twin.reset(seed=1)
    with pytest.raises(ValueError, match=cause):
        env.reset(seed=2, options=options)
    np.testing.assert_equal(env.step(8), twin.step(8))
    np.testing.assert_equal(env.reset(), twin.reset())


@pytest.mark.parametrize(
    ("move", "rule"),
    [
        ((0, 0, 1), "onto itself"),
        ((13, 0, 1), "pile 13 is empty"),
        ((0, 13, 2), "one rank"),
        ((0, 1, 1), "pile 1 shows 6"),
        ((1, 5, 1), "at most 4"),
    ],
)
def test_illegal_raise_names_the_rule(move, rule):
    env = gymnasium.make("PileOn-v0", illegal="raise")
    before, _ = env.reset(options={"deal": 1})
    piles = models.piles_in(before)
    with pytest.raises(ValueError, match=rule):
        env.step(models.action_of(piles, move))
    after = env.step(models.action_of(piles, (0, 13, 1)))[0]
    assert models.piles_in(after) == models.moved(piles, (0, 13, 1))
