"""The suite's statistics equal those of rliable, which needs a pandas older than 3."""

import numpy as np
import pytest
from rliable import library, metrics

from pilegym.train.stats import aggregates


def some_scores(seeds, seed):
    """Tasks of different levels and spreads, with ties, and scores below 0 and above 1."""
    noise = np.random.default_rng(seed).normal(size=(seeds, 6))
    return np.round([0, 0.1, 0.5, 0.6, 0.9, 1] + noise * [0.05, 0.1, 0.3, 0.2, 0.1, 0.1], 2)


@pytest.mark.parametrize("seeds", [3, 5, 10])
@pytest.mark.parametrize("name", ["iqm", "mean", "optimality_gap"])
def test_aggregates(name, seeds):
    """Our intervals contain those of the bootstrap, which are too narrow."""
    scores = some_scores(seeds, 0)
    theirs = getattr(metrics, f"aggregate_{name}")
    values, ends = library.get_interval_estimates({"x": scores}, theirs, reps=3000)
    ours, (low, high) = aggregates.estimate(getattr(aggregates, name), scores), ends["x"].ravel()
    assert ours["value"] == pytest.approx(values["x"])
    assert ours["low"] < low < high < ours["high"]


def test_probability_of_improvement():
    x, y = some_scores(5, 1), some_scores(7, 2)
    theirs = metrics.probability_of_improvement(x, y)
    assert aggregates.improvement(x, y)["value"] == pytest.approx(theirs)


def test_performance_profile():
    scores = some_scores(5, 3)
    values, _ = library.create_performance_profile({"x": scores}, aggregates.THRESHOLDS, reps=10)
    np.testing.assert_allclose(aggregates.profile(scores)["value"], values["x"], atol=1e-12)
