"""The compact form against the plain one and the model."""

import gymnasium
import models
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import pile_on_tables, random_action

from pilegym import agents
from pilegym.envs import simulator
from pilegym.envs.pile_on import validity


@pytest.mark.parametrize("mask", ["legal", "useful"])
@given(table=pile_on_tables, seed=st.integers(0, 2**32))
def test_an_action_moves_as_many_cards_as_fit(mask, table, seed):
    options = table | {"mask": mask}
    ranks, spaces, capacity = table["ranks"], table["spaces"], table["capacity"]
    compact, plain = (gymnasium.make(name, **options) for name in ("PileOnCompact-v0", "PileOn-v0"))
    (seen, info), (observation, plain_info) = compact.reset(seed=seed), plain.reset(seed=seed)
    random, places = np.random.default_rng(seed), ranks + spaces
    for _ in range(20):
        assert (seen.dtype, seen.tolist()) == (np.int8, observation.tolist())
        most = np.zeros(places**2, int)
        for source, target, count in models.legal_moves(models.piles_in(observation)):
            most[source * places + target] = count
        as_plain = np.arange(places**2) * capacity + np.maximum(most, 1) - 1
        allowed, plain_allowed = info["action_mask"], plain_info["action_mask"]
        assert np.array_equal(allowed, plain_allowed[as_plain])
        action = random_action(allowed | (random.random() < 0.2), random)

        shown, masks, to_given = validity.to_form(observation[None], plain_allowed[None], "compact")
        np.testing.assert_equal((shown[0], masks[0]), (seen, allowed))
        assert (shown.dtype, masks.dtype) == (np.int8, np.int8)
        assert to_given(np.array([action])) == as_plain[action]
        shown, masks, to_given = validity.to_form(seen[None], allowed[None], "plain")
        assert np.array_equal(np.flatnonzero(masks), as_plain[allowed == 1])
        assert (shown.dtype, masks.dtype, masks.shape) == (
            np.int64,
            np.int8,
            (1, capacity * places**2),
        )
        assert to_given(as_plain[[action]]) == action

        seen, *results, info = compact.step(action)
        observation, *expected, plain_info = plain.step(as_plain[action])
        assert (results, info["illegal"]) == (expected, plain_info["illegal"])


def can_be_won(sim, states):
    """By a search of all positions that the mask leads to."""
    seen = set()
    while len(states) and not sim.won(states).any():
        observations, masks = sim.observe(states)
        for row, observation in enumerate(observations):
            position = str(sorted(models.piles_in(observation)))
            masks[row] *= position not in seen
            seen.add(position)
        rows, actions = masks.nonzero()
        states, *_ = sim.step(states[rows], actions)
    return len(states) > 0


@pytest.mark.parametrize(("ranks", "capacity"), [(3, 4), (5, 4), (6, 4), (4, 5)])
def test_the_same_deals_can_be_won(ranks, capacity):
    sims = [
        simulator(name, ranks=ranks, spaces=1, capacity=capacity)
        for name in ("PileOnCompact-v0", "PileOn-v0")
    ]
    deals = sims[0].reset(40, seed=0)
    compact, plain = ([can_be_won(sim, deal) for deal in deals] for sim in sims)
    assert compact == plain
    assert 0 < sum(plain) < len(deals)


def test_the_solver_wins_the_same_full_deals_in_either_form():
    sim = simulator("PileOnCompact-v0")
    numbers = [*range(345, 360), 386]
    states, solver = (
        sim.reset(len(numbers), options={"deal": numbers}),
        agents.load("pile-on", "solver"),
    )
    while not sim.ended(states).all():
        states, *_ = sim.step(states, solver.act(*sim.observe(states)))
    assert np.array(numbers)[~sim.won(states)].tolist() == [352, 386]


@pytest.mark.parametrize("action", [-1, 225, -(2**40)])
def test_an_action_outside_one_form_stays_outside_the_other(action):
    sim = simulator("PileOn-v0")
    *_, to_given = validity.to_form(*sim.observe(sim.reset()), "compact")
    assert not 0 <= to_given(np.array([action])) < 900


def test_illegal_raise_names_the_rule():
    env = gymnasium.make("PileOnCompact-v0", illegal="raise")
    env.reset(options={"deal": 1})
    with pytest.raises(ValueError, match="pile 1 shows 6"):
        env.step(1)
    assert not env.step(13)[-1]["illegal"]


@given(table=pile_on_tables, seed=st.integers(0, 2**32), value=st.integers(-1, 70))
def test_an_observation_with_one_wrong_entry_is_refused(table, seed, value):
    sim, random = simulator("PileOn-v0", **table), np.random.default_rng(seed)
    observations, masks = sim.observe(sim.reset(2, seed))
    assert validity.check_observations(observations)[1] == masks.shape[1]
    row, slot = random.integers(observations.shape)
    observations[row, slot] = value + (value == observations[row, slot])
    for check in (validity.check_observations, sim.determinize):
        with pytest.raises(ValueError, match=r"Pile-On|another table"):
            check(observations)


def test_a_batch_may_mix_only_classic_tables():
    def seen(ranks, spaces, capacity=4):
        piles = models.numbered_deal(1, ranks, spaces, capacity)
        return [rank for pile in piles for rank in pile or [0] * capacity]

    assert validity.check_observations(np.array([seen(13, 2), seen(12, 3)]))[1] == 900
    for mixed in (
        [seen(13, 4), seen(16, 1)],
        [seen(16, 1), seen(13, 4)],
        [seen(4, 2), seen(2, 1, 8)],
    ):
        with pytest.raises(ValueError, match="observation 1 is of another table"):
            validity.check_observations(np.array(mixed))
