"""The statistics of Agarwal et al. (2021), on normalised scores of shape (seeds, tasks).

Each statistic takes a sequence with the scores of each task, whose last axis is the seeds. SciPy
resamples each of those on its own, which is the stratified bootstrap.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy import stats

from ...envs.core.arrays import Array

RESAMPLES = 5000
THRESHOLDS = np.arange(-20, 121) / 100  # of a performance profile

Statistic = Callable[[Sequence[Array]], Any]


def iqm(tasks: Sequence[Array]) -> Any:
    """The interquartile mean: the mean of the middle half of all runs."""
    return stats.trim_mean(np.concatenate(tasks, -1), 0.25, axis=-1)


def mean(tasks: Sequence[Array]) -> Any:
    return np.concatenate(tasks, -1).mean(-1)


def optimality_gap(tasks: Sequence[Array]) -> Any:
    """How far a run falls short of a score of 1, on average."""
    return 1 - np.minimum(np.concatenate(tasks, -1), 1).mean(-1)


def profile(tasks: Sequence[Array]) -> Any:
    """The fraction of runs above each of `THRESHOLDS`."""
    return np.less.outer(THRESHOLDS, np.concatenate(tasks, -1)).mean(-1)


def improvement(tasks: Sequence[Array]) -> Any:
    """The probability that a run of one agent beats a run of another, on a random task.

    The first half of `tasks` is the first agent's. A tie counts as half.
    """
    half = len(tasks) // 2
    probabilities = [
        stats.mannwhitneyu(x, y, axis=-1, method="asymptotic").statistic
        / (x.shape[-1] * y.shape[-1])
        for x, y in zip(tasks[:half], tasks[half:], strict=True)
    ]
    return np.mean(probabilities, axis=0)


def estimate(statistic: Statistic, *scores: Array, interval: bool = True) -> dict[str, Any]:
    """A statistic's `value`, and the `low` and `high` ends of its 95% percentile interval.

    One seed shows no spread, and so has no interval.
    """
    tasks = [column for matrix in scores for column in matrix.T]
    found = {"value": statistic(tasks).tolist(), "low": None, "high": None}
    if interval and min(map(len, tasks)) > 1:
        ends = stats.bootstrap(
            tasks,
            lambda *resampled, axis: statistic(resampled),
            n_resamples=RESAMPLES,
            method="percentile",
            rng=0,
        ).confidence_interval
        found |= {"low": ends.low.tolist(), "high": ends.high.tolist()}
    return found
