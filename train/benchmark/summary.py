"""From the games of an evaluation to its figures."""

import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np

from ...envs.core.arrays import Array
from ...envs.games import PILE_ON, Game
from ..episodes.matches import Columns
from . import intervals

Games = Mapping[tuple[str, str | None], Columns]


def summarise(game: Game, games: Games, groups: Mapping[str, list[str]]) -> dict[str, Any]:
    figures = _pile_on_figures if game == PILE_ON else _steal_the_pile_figures
    results = [
        {
            "agent": agent,
            "opponent": opponent,
            "games": len(columns["score"]),
            "illegal": int(columns["illegal"].sum()),
            **figures(columns),
        }
        for (agent, opponent), columns in games.items()
    ]
    summary: dict[str, Any] = {"results": results}
    if game == PILE_ON:
        summary["solvable"] = intervals.proportion(next(iter(games.values()))["solvable"])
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


def _pile_on_figures(columns: Columns) -> dict[str, Any]:
    won, losing = columns["score"] > 0, columns["losing_move"]
    return {
        "win_rate": intervals.proportion(won),
        "share_of_solvable": intervals.proportion(won[columns["solvable"]]),
        "excess_moves": intervals.mean(columns["excess_moves"][won]),
        "losing_move": intervals.mean(losing[losing > 0]),
        "timeouts": int((columns["outcome"] == "timeout").sum()),
    }


def _steal_the_pile_figures(columns: Columns) -> dict[str, Any]:
    return {
        "win_share": intervals.mean(_scores(columns), (0, 1)),
        "cards": intervals.mean(intervals.by_deal(columns["deal"], columns["cards"])),
    }
