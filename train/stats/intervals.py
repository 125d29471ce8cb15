"""Estimates with 95% intervals. Each is a dict of `mean`, `low`, `high` and `samples`.

`tests/train/stats/test_coverage.py` measures how often each interval holds the truth.
"""

from typing import Any

import numpy as np
from scipy import special

from ...envs.core.arrays import Array

CONFIDENCE = 0.95
FEWEST_SAMPLES = 3  # from which a spread is estimated
_TAIL = (1 - CONFIDENCE) / 2

Estimate = dict[str, Any]


def proportion(successes: Array) -> Estimate | None:
    """The exact interval, for outcomes that are 0 or 1."""
    if not len(successes):
        return None
    return _estimate(successes, *binomial(successes.mean(), len(successes)))


def binomial(share: Any, trials: int) -> tuple[Array, Array]:
    """Clopper and Pearson's interval. Wilson's fails for a rate of less than one in the trials."""
    hits, misses = share * trials, (1 - share) * trials
    low = np.where(hits > 0, special.betaincinv(hits, misses + 1, _TAIL), 0.0)
    return low, np.where(misses > 0, special.betaincinv(hits + 1, misses, 1 - _TAIL), 1.0)


def mean(samples: Array, bounds: tuple[float, float] | None = None) -> Estimate | None:
    """Student's interval, for independent samples.

    Given the `bounds` that a sample can reach, each end is found as if that bound had been met
    once more. Otherwise it is widened for skew, and samples that show no spread get no interval.
    """
    if not (count := len(samples)):
        return None
    if bounds and bounds[0] <= samples.min() <= samples.max() <= bounds[1]:
        error = np.std(np.concatenate([samples, bounds]), ddof=1) / np.sqrt(count)
        margin = special.stdtrit(count - 1, 1 - _TAIL) * error if count > 1 else np.inf
        centres = (samples.sum() + np.array(bounds)) / (count + 1)
        return _estimate(samples, *np.clip(centres + np.array([-margin, margin]), *bounds))
    if count < FEWEST_SAMPLES or not np.ptp(samples):
        return _estimate(samples, None, None)
    centre = samples.mean()
    below, above = margins(centre, samples.std(ddof=1) / np.sqrt(count), count - 1)
    return _estimate(samples, centre - below, centre + above)


def margins(means: Any, errors: Any, freedom: Any) -> tuple[Array, Array]:
    """How far an interval reaches below and above a mean with this standard error.

    A few skewed samples often miss their tail, and then look both too low and too alike. So
    Student's margin grows where there are few, and again on the side away from a nearby 0 or 1.
    Both factors come from simulation, and tend to 1 with more samples.
    """
    margin = special.stdtrit(freedom, 1 - _TAIL) * (1 + 4 / freedom) * errors
    below, above = (1 + errors / np.maximum(abs(means - end) / 2, errors) for end in (1, 0))
    return margin * below, margin * above


def by_deal(deals: Array, values: Array) -> Array:
    """The mean of each deal's replays. They share their cards, so together they are one sample."""
    _, index, counts = np.unique(deals, return_inverse=True, return_counts=True)
    means: Array = np.bincount(index, values) / counts
    return means


def _estimate(samples: Array, low: Any, high: Any) -> Estimate:
    return {
        "mean": float(samples.mean()),
        "low": None if low is None else float(low),
        "high": None if high is None else float(high),
        "samples": len(samples),
    }
