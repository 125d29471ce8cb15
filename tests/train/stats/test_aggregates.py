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
    shares = estimate(aggregates.profile, SCORES)["value"]
    above = dict(zip(aggregates.THRESHOLDS, shares, strict=True))
    assert [above[score] * 8 for score in (-0.2, 0, 0.49, 0.5, 1)] == [7, 6, 4, 3, 1]


def test_improvement_pairs_the_tasks_and_counts_a_tie_as_half():
    other = np.array([[0.0, 0.0], [0.2, 0.0]])
    expected = (3.5 / 8 + 1) / 2
    assert estimate(aggregates.improvement, SCORES, other)["value"] == pytest.approx(expected)
    assert estimate(aggregates.improvement, other, SCORES)["value"] == pytest.approx(1 - expected)


def test_the_bootstrap_resamples_seeds_within_each_task():
    only_tasks_differ = np.tile([0.0, 0.4, 1.0], (5, 1))
    found = estimate(aggregates.mean, only_tasks_differ)
    assert found["low"] == pytest.approx(found["high"])
    scores = np.random.default_rng(0).normal([0, 5, 9], 1, (100, 3))
    found = estimate(aggregates.mean, scores)
    assert found["high"] - found["low"] == pytest.approx(2 * 1.96 / np.sqrt(300), rel=0.1)
    assert estimate(aggregates.mean, scores) == found


def test_one_seed_gives_no_interval():
    assert estimate(aggregates.iqm, SCORES[:1])["low"] is None
    assert estimate(aggregates.improvement, SCORES, SCORES[:1])["low"] is None
