"""Ratings from cross-play: Bradley-Terry strengths, on the Elo scale."""

from collections.abc import Mapping
from typing import Any

import choix
import numpy as np
from scipy import special

from ...envs.core.arrays import Array
from .intervals import CONFIDENCE

MEAN_RATING = 1000
_ELO = 400 / np.log(10)
_FEWEST_DEALS = 10  # for an interval


def ratings(shares: Mapping[tuple[str, str], Array], players: int) -> dict[str, dict[str, Any]]:
    """Each agent's rating, from its win share on every deal at a table of each other agent.

    An agent of strength a, beside n others of strength b, has the share a / (a + n b).
    The standard error comes from the spread between the deals, which all pairs share. Among them
    are two made-up deals for each agent, one that it always wins and one that it always loses.
    Otherwise an agent that wins every deal would get an interval of no width.
    """
    names = list(dict.fromkeys(name for pair in shares for name in pair))
    agent, opponent = np.array([[names.index(name) for name in pair] for pair in shares]).T
    scores = np.array(list(shares.values()))
    deals, (plays, faces) = scores.shape[1], np.eye(len(names))[[agent, opponent]]
    others = (1 - plays - faces) * scores.mean(1, keepdims=True)
    padded = np.hstack([scores, others + plays, others + faces])
    won, lost = padded * players * (players - 1), (1 - padded) * players  # as games of two
    wins = np.zeros((len(names), len(names)))
    # Half a game more each way keeps the rating of an unbeaten agent finite.
    np.add.at(wins, (agent, opponent), won[:, :deals].sum(1) + 0.5)
    np.add.at(wins, (opponent, agent), lost[:, :deals].sum(1) + 0.5)
    strengths = choix.ilsr_pairwise_dense(wins, max_iter=1000, tol=1e-6)
    best = MEAN_RATING + _ELO * (strengths - strengths.mean())

    # The sandwich estimate: how far one Newton step on each deal would move the strengths
    beats = special.expit(strengths[:, None] - strengths)
    curvature = (wins + wins.T) * beats * beats.T
    gradients = won * beats[opponent, agent, None] - lost * beats[agent, opponent, None]
    inverse = np.linalg.pinv(np.diag(curvature.sum(1)) - curvature, 1e-10)
    errors = (inverse @ (plays - faces).T @ gradients).std(1, ddof=1) * np.sqrt(deals)
    margin = _ELO * special.stdtrit(deals - 1, (1 + CONFIDENCE) / 2) * errors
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
