"""From the games of an evaluation to its figures."""

import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np

from ...envs.core.arrays import Array
from ...envs.games import Game
from ..tasks import find_task
from ..tasks.base import Columns
from . import intervals

Games = Mapping[tuple[str, str | None], Columns]


def summarise(game: Game, games: Games, groups: Mapping[str, list[str]]) -> dict[str, Any]:
    task = find_task(game)
    results = [
        {
            "agent": agent,
            "opponent": opponent,
            "games": len(columns["score"]),
            "illegal": int(columns["illegal"].sum()),
            **task.figures(columns),
        }
        for (agent, opponent), columns in games.items()
    ]
    summary = {"results": results, **task.deal_figures(next(iter(games.values())))}
    agents = list(dict.fromkeys(agent for agent, _ in games))
    opponents = list(dict.fromkeys(opponent for _, opponent in games))
    summary["differences"] = [
        {
            "agent": agent,
            "baseline": baseline,
            "opponent": opponent,
            "difference": intervals.mean(
                _scores(games[agent, opponent]) - _scores(games[baseline, opponent]), (-1, 1)
            ),
        }
        for opponent in opponents
        for baseline, agent in itertools.combinations(agents, 2)
    ]
    summary["across_runs"] = [
        {
            "agent": name,
            "opponent": opponent,
            "runs": runs,
            "score": intervals.mean(np.array([games[r, opponent]["score"].mean() for r in runs])),
        }
        for opponent in opponents
        for name, runs in groups.items()
    ]
    return summary


def _scores(columns: Columns) -> Array:
    return intervals.by_deal(columns["deal"], columns["score"])
