"""Ratings from cross-play: Bradley-Terry strengths, on the Elo scale."""

from collections.abc import Mapping
from typing import Any

import choix
import numpy as np
from scipy import stats

from ...envs.core.arrays import Array
from .intervals import CONFIDENCE

MEAN_RATING = 1000
_ELO = 400 / np.log(10)
_RESAMPLES = 400
_FEWEST_DEALS = 10  # for an interval; drawing from fewer says too little


def ratings(shares: Mapping[tuple[str, str], Array], players: int) -> dict[str, dict[str, Any]]:
    """Each agent's rating, from its win share on every deal at a table of each other agent.

    An agent of strength a, beside n others of strength b, has the share a / (a + n b).
    The standard error comes from drawing the deals anew, the same ones for all pairs. Among them
    are two made-up deals for each agent, one that it always wins and one that it always loses.
    Otherwise an agent that wins every deal would get an interval of no width.
    """
    names = list(dict.fromkeys(name for pair in shares for name in pair))
    agent, opponent = np.array([[names.index(name) for name in pair] for pair in shares]).T
    scores = np.array(list(shares.values()))
    deals, (plays, faces) = scores.shape[1], np.eye(len(names))[[agent, opponent]]
    others = (1 - plays - faces) * scores.mean(1, keepdims=True)
    scores = np.hstack([scores, others + plays, others + faces])
    padded = scores.shape[1]

    def fit(counts: Array) -> Array:
        won, wins = scores @ counts, np.zeros((len(names), len(names)))
        # Half a game more each way keeps the rating of an unbeaten agent finite.
        np.add.at(wins, (agent, opponent), won * players * (players - 1) + 0.5)
        np.add.at(wins, (opponent, agent), (counts.sum() - won) * players + 0.5)
        strengths = choix.ilsr_pairwise_dense(wins, max_iter=1000, tol=1e-6)
        return np.asarray(MEAN_RATING + _ELO * (strengths - strengths.mean()))

    random = np.random.default_rng(0)
    draws = (
        np.bincount(random.integers(padded, size=deals), None, padded) for _ in range(_RESAMPLES)
    )
    best = fit(np.arange(padded) < deals)
    margin = stats.norm.interval(CONFIDENCE)[1] * np.std([*map(fit, draws)], 0)
    low, high = best - margin, best + margin
    enough = deals >= _FEWEST_DEALS
    return {
        name: {
            "mean": float(rating),
            "low": float(low[index]) if enough else None,
            "high": float(high[index]) if enough else None,
            "samples": deals,
        }
        for index, (name, rating) in enumerate(zip(names, best, strict=True))
    }
