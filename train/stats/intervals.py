"""Estimates with 95% intervals. Each is a dict of `mean`, `low`, `high` and `samples`."""

from typing import Any

import numpy as np
from scipy import stats

from ...envs.core.arrays import Array

CONFIDENCE = 0.95

Estimate = dict[str, Any]


def proportion(successes: Array) -> Estimate | None:
    """Wilson's interval, for outcomes that are 0 or 1."""
    if not len(successes):
        return None
    test = stats.binomtest(int(successes.sum()), len(successes))
    low, high = test.proportion_ci(CONFIDENCE, "wilson")
    return _estimate(successes, low, high)


def mean(samples: Array, bounds: tuple[float, float] | None = None) -> Estimate | None:
    """Student's interval, for independent samples.

    Given the `bounds` that a sample can reach, the spread is estimated as if each had been met
    once more. Otherwise a rare outcome that no sample shows would give an interval of no width.
    """
    if not len(samples):
        return None
    if bounds and not bounds[0] <= samples.min() <= samples.max() <= bounds[1]:
        bounds = None  # a registered game may score on another scale
    if len(samples) == 1:
        return _estimate(samples, *(bounds or (None, None)))
    spread = np.std(np.concatenate([samples, bounds or ()]), ddof=1)
    quantile = stats.t.ppf((1 + CONFIDENCE) / 2, len(samples) - 1)
    reach = quantile * spread / np.sqrt(len(samples))
    ends = samples.mean() + np.array([-reach, reach])
    return _estimate(samples, *(np.clip(ends, *bounds) if bounds else ends))


def by_deal(deals: Array, values: Array) -> Array:
    """The mean of each deal's replays. They share their cards, so together they are one sample."""
    _, index, counts = np.unique(deals, return_inverse=True, return_counts=True)
    means: Array = np.bincount(index, values) / counts
    return means


def _estimate(samples: Array, low: float | None, high: float | None) -> Estimate:
    return {
        "mean": float(samples.mean()),
        "low": None if low is None else float(low),
        "high": None if high is None else float(high),
        "samples": len(samples),
    }
