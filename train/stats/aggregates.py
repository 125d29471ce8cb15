"""The statistics of Agarwal et al. (2021), on normalised scores of shape (..., seeds, tasks).

Their bootstrap is too narrow with few seeds, so the intervals are built from Student's and from
the binomial. Each estimate is a dict of the `value`, and the `low` and `high` ends or None.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import stats

from ...envs.core.arrays import Array
from .intervals import FEWEST_SAMPLES, Estimate, binomial, margins

THRESHOLDS = np.arange(-20, 121) / 100  # of a performance profile
_ONE_GAME = 0.001  # the least spread between seeds, since all may have won equally many by chance

Statistic = Callable[[Array], Any]


def iqm(scores: Array) -> Any:
    """The interquartile mean: the mean of the middle half of all runs."""
    return stats.trim_mean(scores.reshape(*scores.shape[:-2], -1), 0.25, axis=-1)


def mean(scores: Array) -> Any:
    return scores.mean((-2, -1))


def optimality_gap(scores: Array) -> Any:
    """How far a run falls short of a score of 1, on average."""
    return 1 - mean(np.minimum(scores, 1))


def estimate(
    statistic: Statistic, scores: Array, bounds: Any = (-np.inf, np.inf), interval: bool = True
) -> Estimate:
    """One of the statistics above. `bounds` has the least and the most score of each task.

    Each task in turn is moved to either end of the interval of its own mean. The tasks are
    independent, so the changes of the statistic add up as squares.
    """
    value, (seeds, tasks) = statistic(scores), scores.shape[-2:]
    if not interval or seeds < FEWEST_SAMPLES:
        return _estimate(value)
    whole = scores.repeat(4, -2)  # so that the IQM trims exactly a quarter, or else it is biased
    centre = statistic(whole)

    def changes(shifts: Array) -> Array:
        moved = whole[..., None, :, :] + (shifts[..., None] * np.eye(tasks))[..., None, :]
        return np.asarray(statistic(moved) - centre[..., None])

    means, errors = scores.mean(-2), np.hypot(scores.std(-2, ddof=1), _ONE_GAME) / np.sqrt(seeds)
    weights = (changes(2 * errors) - changes(-2 * errors)) ** 2 + 1e-30
    if statistic is iqm:  # runs in two clusters move it more than their tasks' means suggest
        middle = np.clip(scores, *np.quantile(scores, [0.25, 0.75], (-2, -1), keepdims=True))
        variance = middle.var(-2, ddof=1).sum(-1) / seeds * (2 / tasks) ** 2
        errors *= np.sqrt(np.maximum(1, variance / (weights.sum(-1) / 4**2)))[..., None]
    freedom = (seeds - 1) * weights.sum(-1) ** 2 / (weights**2).sum(-1)  # Satterthwaite's
    below, above = margins(means, errors, freedom[..., None])
    slopes = np.maximum(abs(changes(-below)) / below, abs(changes(above)) / above)
    least = 2 * _ONE_GAME / np.sqrt(seeds * tasks)  # where runs tie, no one task moves the IQM
    ends = [value]
    for margin, bound in zip((below, above), np.asarray(bounds, float), strict=True):
        reach = np.linalg.norm(slopes * np.minimum(margin, abs(bound - means)), axis=-1)
        reach, room = np.maximum(reach, least), statistic(np.full((4, tasks), bound)) - centre
        ends.append(centre + np.clip(room, -reach, reach))
    return _estimate(value, np.min(ends, 0), np.max(ends, 0))


def profile(scores: Array, interval: bool = True) -> Estimate:
    """The share of runs above each of `THRESHOLDS`."""
    shares = mean(scores[..., None, :, :] > THRESHOLDS[:, None, None])
    return _share(shares, scores.shape[-2], scores.shape[-1], interval)


def improvement(ours: Array, theirs: Array, interval: bool = True) -> Estimate:
    """The probability that a run of ours beats a run of theirs on a random task. A tie is half."""
    signs = np.sign(ours[..., :, None, :] - theirs[..., None, :, :])
    # All pairs of runs vary no more than as many disjoint pairs as can be formed.
    pairs = min(ours.shape[-2], theirs.shape[-2])
    return _share((1 + signs.mean((-3, -2, -1))) / 2, pairs, ours.shape[-1], interval)


def _share(share: Array, seeds: int, tasks: int, interval: bool) -> Estimate:
    shown = interval and seeds >= FEWEST_SAMPLES
    return _estimate(share, *binomial(share, seeds * tasks)) if shown else _estimate(share)


def _estimate(value: Array, low: Any = None, high: Any = None) -> Estimate:
    named = {"value": value, "low": low, "high": high}
    return {name: np.asarray(each).tolist() for name, each in named.items()}
