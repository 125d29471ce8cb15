"""The suite's statistics beside those of rliable, which needs a pandas older than 3."""

import numpy as np
import pytest
from rliable import library, metrics

from pilegym.train.stats import aggregates

REPS = 3000


def some_scores(seeds, seed):
    """Tasks of different levels and spreads, with ties, and scores below 0 and above 1."""
    noise = np.random.default_rng(seed).normal(size=(seeds, 6))
    return np.round([0, 0.1, 0.5, 0.6, 0.9, 1] + noise * [0.05, 0.1, 0.3, 0.2, 0.1, 0.1], 2)


def assert_agrees(ours, value, ends, tolerance):
    np.testing.assert_allclose(ours["value"], value, atol=1e-12)
    np.testing.assert_allclose([ours["low"], ours["high"]], np.squeeze(ends), atol=tolerance)


@pytest.mark.parametrize("seeds", [3, 5, 10])
@pytest.mark.parametrize("name", ["iqm", "mean", "optimality_gap"])
def test_aggregates(name, seeds):
    scores = some_scores(seeds, 0)
    theirs = getattr(metrics, f"aggregate_{name}")
    values, ends = library.get_interval_estimates({"x": scores}, theirs, reps=REPS)
    ours = aggregates.estimate(getattr(aggregates, name), scores)
    assert_agrees(ours, values["x"], ends["x"], 0.1 * (ours["high"] - ours["low"]))


def test_probability_of_improvement():
    x, y = some_scores(5, 1), some_scores(7, 2)
    values, ends = library.get_interval_estimates(
        {"x,y": (x, y)}, metrics.probability_of_improvement, reps=1000
    )
    assert_agrees(
        aggregates.estimate(aggregates.improvement, x, y), values["x,y"], ends["x,y"], 0.04
    )


def test_performance_profile():
    scores = some_scores(5, 3)
    values, ends = library.create_performance_profile(
        {"x": scores}, aggregates.THRESHOLDS, reps=1000
    )
    one_run = 1 / scores.size
    assert_agrees(
        aggregates.estimate(aggregates.profile, scores), values["x"], ends["x"], 1.01 * one_run
    )
