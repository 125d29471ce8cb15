"""Every interval that is labelled 95% holds the truth at least 93% of the time, where it is shown.

Curves have the intervals of `estimate` at each point, and a task's own is that of one column.
"""

import functools

import numpy as np
import pytest
from scipy import stats

from pilegym.train.stats import aggregates, intervals, ratings

FLOOR = 0.93
LEVELS = np.array([0.47, 0.39, 0.2, 0.3, 0.6, 0.8])
UNEQUAL = np.array([0.05, 0.04, 0.025, 0.015, 0.01, 0.005])
ONE_DOMINATES = np.array([0.06, 0.004, 0.004, 0.004, 0.004, 0.004])


def played(random, rates):
    """The share of 1,000 test games that is won."""
    return random.binomial(1000, np.clip(rates, 0, 1)) / 1000


# From a generator and a shape that ends in six tasks, the scores of runs
SCORES = {
    "unequal variances": lambda r, size: r.normal(LEVELS, UNEQUAL, size),
    "one task dominates": lambda r, size: r.normal(LEVELS, ONE_DOMINATES, size),
    "overlapping tasks": lambda r, size: r.normal(0.5, 3 * UNEQUAL, size),
    "around a score of 1": lambda r, size: r.normal(1.01, UNEQUAL, size),
    "a tail of bad runs": lambda r, size: LEVELS - r.exponential(UNEQUAL, size),
    "one skewed task dominates": lambda r, size: LEVELS + r.exponential(ONE_DOMINATES, size),
    "log-normal near 0": lambda r, size: played(r, UNEQUAL * r.lognormal(0, 1, size)),
    "mostly no win": lambda r, size: played(r, r.exponential(UNEQUAL / 100, size)),
    "near 1": lambda r, size: played(r, r.beta(1 / UNEQUAL, 0.5, size)),
    "half the runs fail": lambda r, size: r.normal(0.3 + 0.4 * (r.random(size) < 0.5), 0.1),
}
SEEDS, TASKS = (3, 5, 10), (1, 2, 6)
TRIALS = 1000


@functools.cache
def runs(kind, seeds, trials=TRIALS, stream=0):
    return SCORES[kind](np.random.default_rng([seeds, stream]), (trials, seeds, 6))


def population(kind, stream=0):
    return runs(kind, 20_000, 1, stream)[0]


def coverage(found, truth):
    return np.mean((np.array(found["low"]) <= truth) & (truth <= np.array(found["high"])), 0)


@pytest.mark.parametrize("kind", SCORES)
@pytest.mark.parametrize("statistic", [aggregates.mean, aggregates.iqm, aggregates.optimality_gap])
def test_aggregates(statistic, kind):
    for tasks in TASKS:
        truth = statistic(population(kind)[:, :tasks])
        for seeds in SEEDS:
            found = aggregates.estimate(statistic, runs(kind, seeds)[..., :tasks])
            assert coverage(found, truth) >= FLOOR, (seeds, tasks)


@pytest.mark.parametrize("kind", SCORES)
def test_profiles_and_improvement(kind, monkeypatch):
    monkeypatch.setattr(aggregates, "THRESHOLDS", np.array([0, 0.02, 0.3, 0.42, 0.95]))
    for tasks in TASKS:
        ours, theirs = (population(kind, stream)[:, :tasks] for stream in (0, 1))
        for seeds in SEEDS:
            x, y = runs(kind, seeds)[..., :tasks], runs(kind, 5, stream=1)[..., :tasks]
            truth = aggregates.profile(ours)["value"]
            assert coverage(aggregates.profile(x), np.array(truth)).min() >= FLOOR
            for lead in (0, 0.02, 0.1):
                truth = (1 + np.sign(ours + lead - theirs).mean()) / 2
                assert coverage(aggregates.improvement(x + lead, y), truth) >= FLOOR


def test_the_protocols_intervals_are_less_than_twice_as_wide_as_with_known_variances():
    found = aggregates.estimate(aggregates.mean, runs("unequal variances", 5))
    known = 2 * 1.96 * np.linalg.norm(UNEQUAL) / 6 / np.sqrt(5)
    assert np.median(np.subtract(found["high"], found["low"])) < 2 * known


@pytest.mark.parametrize("games", [1, 2, 5, 10, 30, 100, 300])
@pytest.mark.parametrize("bounds", [None, (0, 1), (-1, 1)])
def test_win_rates_and_shares_of_any_size(bounds, games):
    """The coverage is summed over the number of wins, not sampled."""
    wins, rates = np.arange(games + 1), np.linspace(0, 1, 201)[:, None] ** 3
    estimate = functools.partial(intervals.mean, bounds=bounds) if bounds else intervals.proportion
    found = [estimate(np.arange(games) < each) for each in wins]
    low, high = (np.array([each[end] for each in found]) for end in ("low", "high"))
    for rate in (rates, 1 - rates):
        held = stats.binom.pmf(wins, games, rate) * ((low <= rate) & (rate <= high))
        assert held.sum(1).min() >= FLOOR


def choice(values, *shares):
    return lambda random, size: random.choice(values, size, p=shares)


# What a deal or a run gives, and the bounds that `mean` is told
SAMPLES = {
    "win share of two seats": (choice([0, 0.5, 1], 0.2, 0.5, 0.3), (0, 1)),
    "win share of a weak agent": (choice([0, 0.25, 0.5], 0.7, 0.25, 0.05), (0, 1)),
    "paired difference": (choice([1, -1, 0], 0.2, 0.1, 0.7), (-1, 1)),
    "cards": (lambda r, size: 52 * r.beta(2, 3, size), None),
    "losing move": (lambda r, size: r.geometric(0.15, size), None),
    "excess moves": (lambda r, size: r.geometric(0.3, size) * (r.random(size) < 0.3), None),
    "runs": (lambda r, size: 0.8 - r.exponential(0.03, size), None),
    "runs near 0": (lambda r, size: played(r, 0.02 * r.lognormal(0, 1, size)), None),
}


@pytest.mark.parametrize("kind", SAMPLES)
def test_means(kind):
    (draw, bounds), random = SAMPLES[kind], np.random.default_rng(0)
    truth = draw(random, 200_000).mean()
    for count in (2, 3, 5, 10, 30, 200):
        found = [intervals.mean(each, bounds) for each in draw(random, (600, count))]
        held = [each["low"] <= truth <= each["high"] for each in found if each["low"] is not None]
        assert len(held) > 300 or count == 2
        assert sum(held) >= FLOOR * len(held), count


@pytest.mark.parametrize(("players", "deals"), [(2, 10), (4, 10), (2, 300)])
@pytest.mark.parametrize("truth", [(900, 980, 1120), (600, 1150, 1250), (990, 1000, 1010)])
def test_ratings(truth, players, deals):
    random, held = np.random.default_rng(0), []
    pairs = [(a, b) for a in truth for b in truth if a != b]
    rates = np.array([1 / (1 + (players - 1) * 10 ** ((b - a) / 400)) for a, b in pairs])
    for _ in range(200):
        luck = random.random(deals)  # half of the games go by the deal, which all pairs share
        draws = np.where(random.random((6, deals)) < 0.5, luck, random.random((6, deals)))
        found = ratings.ratings(dict(zip(pairs, draws < rates[:, None], strict=True)), players)
        held += [each["low"] <= rating <= each["high"] for rating, each in found.items()]
    assert np.mean(held) >= FLOOR
