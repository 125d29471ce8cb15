"""The grade of a position, against a plain model that makes real moves."""

import functools
import itertools

import models
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pilegym import agents
from pilegym.envs.pile_on import difficulty


def breaks_in(pile):
    return sum(lower != upper for lower, upper in itertools.pairwise(pile))


@functools.cache
def chance_to_lose(position):
    """Finds the piles that can be dug, and the slack, by trying all moves that dig none."""
    breaks, reached, digs = list(map(breaks_in, position)), [position], {}
    for piles in reached:
        for move in models.legal_moves(list(map(list, piles))):
            after = tuple(map(tuple, models.moved(list(map(list, piles)), move)))
            if list(map(breaks_in, after)) != breaks:
                digs.setdefault(move[0], after)
            elif after not in reached:
                reached.append(after)
    cards, slack = [*itertools.chain(*position)], max(piles.count(()) for piles in reached)
    if slack >= 3 or 39 * sum(breaks) <= (0, 14, 24)[slack] * (len(cards) - len(set(cards))):
        return 0
    return np.mean(list(map(chance_to_lose, digs.values()))) if digs else 1


@settings(max_examples=20)
@given(ranks=st.integers(2, 5), capacity=st.integers(2, 6), deal=st.integers(1, 10**6))
def test_it_is_the_chance_that_random_digging_loses(ranks, capacity, deal):
    piles = models.numbered_deal(deal, min(ranks, 20 // capacity), 1, capacity)
    expected = 1 if agents.solve(piles) is None else chance_to_lose(tuple(map(tuple, piles)))
    assert agents.difficulty(piles) == pytest.approx(expected)


def test_only_a_position_without_a_win_gets_1():
    assert agents.difficulty(models.numbered_deal(352)) == 1
    assert 0.9 < agents.difficulty(models.numbered_deal(11450, 13, 1)) < 1
    assert agents.difficulty([[1] * 4, [], [2] * 4]) == 0
    with pytest.raises(ValueError, match="each rank needs"):
        agents.difficulty([[1, 2, 1, 2], [1, 2, 1], []])


def test_the_order_of_the_piles_and_the_names_of_the_ranks_do_not_matter():
    piles = models.numbered_deal(7)
    other = [[14 - rank for rank in pile] for pile in piles[::-1]]
    assert agents.difficulty(other) == pytest.approx(agents.difficulty(piles), abs=1e-12)


def test_on_a_table_too_wide_for_exact_keys_the_order_of_the_piles_does_not_matter(monkeypatch):
    monkeypatch.setattr(difficulty, "WIDEST", 10**7)
    piles = models.numbered_deal(1, 13, 2, 8) + [[rank] * 8 for rank in range(14, 20)]
    assert 0 < agents.difficulty(piles) == pytest.approx(agents.difficulty(piles[::-1]), abs=1e-12)


def test_past_the_limit_on_work_a_sample_comes_close(monkeypatch):
    piles = models.numbered_deal(1, 9, 3)
    exact = agents.difficulty(piles)
    monkeypatch.setattr(difficulty, "WIDEST", 1000)
    assert 0 < abs(agents.difficulty(piles) - exact) < 0.05 < exact
