"""The baselines of Steal the Pile on any table, in any form."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tables import TINY, positions, random_actions, seeds, tables

from pilegym import agents
from pilegym.agents.steal_the_pile.heuristics import CountingAgent
from pilegym.envs.games import STEAL_THE_PILE
from pilegym.envs.steal_the_pile.one_seat import StealThePileEngine

heuristics = st.sampled_from(["greedy", "counting"])


def load(name, **settings):
    return agents.load("steal-the-pile", name, seed=0, **settings)


@pytest.mark.parametrize("name", ["greedy", "counting", "ismcts"])
@settings(max_examples=10)
@given(table=tables(), seed=seeds)
def test_moves_are_legal_and_the_history_changes_none(name, table, seed):
    plain, recalled = (positions(table, seed, 1, history=each) for each in (False, True))
    actions = load(name, budget=8).act(*plain)
    assert plain[1][np.arange(len(actions)), actions].all()
    assert np.array_equal(load(name, budget=8).act(*recalled), actions)


class ShownOnly:
    """Gives an agent nothing but observations and masks."""

    stateless, thread_safe, form, fused = True, False, "plain", None

    def __init__(self, agent):
        self.init, self.step, self.reset = agent.init, agent.step, agent.reset


@given(
    names=st.lists(st.sampled_from(["greedy", "counting", "random"]), min_size=1, max_size=3),
    table=tables(),
    seed=seeds,
)
def test_opponents_that_read_the_game_play_as_from_observations(names, table, seed):
    """The second engine's opponents cannot see a hidden card, so those of the first use none."""
    opponents, random = [*map(load, names)], np.random.default_rng(seed)
    reading, shown = (
        StealThePileEngine(16, opponents=each, **table)
        for each in (opponents, [*map(ShownOnly, opponents)])
    )
    outputs, _ = reading.reset(seed), shown.reset(seed)
    for _ in range(30):
        actions = random_actions(outputs.masks, random)
        outputs, _ = reading.step(actions), shown.step(actions)
        assert reading.get_state() == shown.get_state()


def test_a_subclass_with_its_own_choice_is_asked_for_it():
    class Cheat(CountingAgent):
        def choose(self, observations, masks, keys):
            return masks.argmin(1)

    assert load("counting").fused
    engine = StealThePileEngine(opponents=[Cheat(STEAL_THE_PILE)])
    assert engine.reset(0, {"seat": 1}).infos["opponent_illegal"].all()


@settings(max_examples=10)
@given(name=heuristics, table=tables(), narrowed=st.booleans(), seed=seeds)
def test_probabilities_are_the_frequencies_of_the_choices(name, table, narrowed, seed):
    agent, random, draws = load(name), np.random.default_rng(seed), 1000
    observations, masks = positions(table, seed, 1)
    masks = masks & (random.random(masks.shape) < (0.6 if narrowed else 1))
    chances = agent.probabilities(observations, masks)
    keys = random.integers(2**63, size=len(masks) * draws)
    actions = agent.choose(observations.repeat(draws, 0), masks.repeat(draws, 0), keys)
    counts = np.array(
        [np.bincount(row, minlength=masks.shape[1]) for row in actions.reshape(-1, draws)]
    )
    assert chances.sum(1) == pytest.approx(1)
    assert np.array_equal(counts > 0, chances > 0)
    assert np.abs(counts / draws - chances).max() < 0.07


def test_the_search_counts_its_moves_and_gives_fixed_probabilities():
    agent, (observations, masks) = load("ismcts", budget=10), positions(TINY, 0, 20)
    first = np.flatnonzero(masks[:20].sum(1) == 2)[0]
    agent.act(observations[first], masks[first])
    assert agent.simulated_steps == 10 * 8  # whole games
    chances = agent.probabilities(observations, masks)
    assert chances.sum(1) == pytest.approx(1)
    assert not chances[masks == 0].any()
    assert np.array_equal(
        agent.probabilities(observations[::-1].copy(), masks[::-1].copy()), chances[::-1]
    )
