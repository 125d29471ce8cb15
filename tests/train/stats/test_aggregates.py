"""Worked examples. tests/integration/test_rliable.py holds the same statistics to rliable's."""

import numpy as np
import pytest

from pilegym.train.stats import aggregates
from pilegym.train.stats.aggregates import estimate

SCORES = np.array([[-0.2, 0.5], [0.0, 0.7], [0.1, 0.9], [0.3, 3.0]])


def test_the_aggregates_of_a_worked_example():
    assert estimate(aggregates.iqm, SCORES)["value"] == pytest.approx(0.4)
    assert estimate(aggregates.mean, SCORES)["value"] == pytest.approx(5.3 / 8)
    assert estimate(aggregates.optimality_gap, SCORES)["value"] == pytest.approx(1 - 3.3 / 8)


def test_a_profile_counts_the_runs_strictly_above_each_score():
    shares = aggregates.profile(SCORES)["value"]
    above = dict(zip(aggregates.THRESHOLDS, shares, strict=True))
    assert [above[score] * 8 for score in (-0.2, 0, 0.49, 0.5, 1)] == [7, 6, 4, 3, 1]


def test_improvement_pairs_the_tasks_and_counts_a_tie_as_half():
    other = np.array([[0.0, 0.0], [0.2, 0.0]])
    expected = (3.5 / 8 + 1) / 2
    assert aggregates.improvement(SCORES, other)["value"] == pytest.approx(expected)
    assert aggregates.improvement(other, SCORES)["value"] == pytest.approx(1 - expected)


def test_an_interval_rests_on_the_spread_within_each_task():
    only_tasks_differ = np.tile([0.1, 0.4, 0.9], (5, 1))
    found = estimate(aggregates.mean, only_tasks_differ)
    assert 0 < found["high"] - found["low"] < 0.002
    scores = np.random.default_rng(0).normal([0.2, 0.5, 0.8], 0.01, (100, 3))
    found = estimate(aggregates.mean, scores)
    assert found["high"] - found["low"] == pytest.approx(2 * 1.96 * 0.01 / np.sqrt(300), rel=0.1)


def test_an_interval_keeps_to_the_scores_that_are_possible():
    found = estimate(aggregates.mean, np.array([[0.0], [0.1], [0.9]]), bounds=([0], [1]))
    assert (found["low"], found["high"]) == pytest.approx((0, 1))


def test_two_seeds_give_no_interval():
    assert estimate(aggregates.iqm, SCORES[:2])["low"] is None
    assert aggregates.profile(SCORES[:2])["low"] is None
    assert aggregates.improvement(SCORES, SCORES[:2])["low"] is None
