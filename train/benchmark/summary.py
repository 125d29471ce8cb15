"""From the games of an evaluation to its figures."""

import itertools
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import numpy as np

from ...envs.core.arrays import Array
from ..episodes.matches import Match
from ..episodes.referee import EFFORTS
from ..tasks.base import Columns, Task
from . import intervals
from .journal import Pairing
from .ratings import ratings

Games = Mapping[Pairing, Columns]


def summarise(
    task: Task,
    matches: Mapping[Pairing, Match],
    games: Games,
    groups: Mapping[str, list[str]],
    rated: Collection[str | None],
) -> dict[str, Any]:
    """`rated` has the opponents that are the same player as any entrant of their name."""
    results = [_result(task, pairing, matches[pairing], games[pairing]) for pairing in matches]
    tracks = {row["agent"]: row["track"] for row in results}
    opponents = list(dict.fromkeys(opponent for _, opponent in games))
    options = next(iter(matches.values())).options
    return {
        "results": results,
        **task.deal_figures(next(iter(games.values()))),
        "differences": [
            {
                "agent": agent,
                "track": tracks[agent],
                "baseline": baseline,
                "baseline_track": tracks[baseline],
                "opponent": opponent,
                "difference": intervals.mean(
                    _scores(games[agent, opponent]) - _scores(games[baseline, opponent]), (-1, 1)
                ),
            }
            for opponent in opponents
            for baseline, agent in itertools.combinations(tracks, 2)
        ],
        "across_runs": [
            {
                "agent": name,
                "track": ", ".join(sorted({tracks[run] for run in runs})),
                "opponent": opponent,
                "runs": runs,
                "score": intervals.mean(
                    np.array([games[r, opponent]["score"].mean() for r in runs])
                ),
            }
            for opponent in opponents
            for name, runs in groups.items()
        ],
        "ratings": _ratings(results, games, rated, task.seats(options)),
        "warnings": [warning for row in results for warning in _warnings(task, row, options)],
    }


def _result(task: Task, pairing: Pairing, match: Match, columns: Columns) -> dict[str, Any]:
    agent, games = match.agent, len(columns["score"])
    against = match.opponent and {
        "opponent_track": match.opponent.track,
        "opponent_illegal": int(columns["opponent_illegal"].sum()),
    }
    efforts = {name: round(columns[f"_{name}"].sum()) / games or None for name in EFFORTS}
    return {
        "agent": pairing[0],
        "track": agent.track,
        "useful_only": agent.useful_only,
        "handmade_inputs": agent.handmade_inputs,
        "form": agent.form or match.form,
        "budget": getattr(agent, "budget", None),
        **efforts,
        "opponent": pairing[1],
        **(against or {}),
        "games": games,
        "illegal": int((columns["illegal"] & ~columns["unparsable"]).sum()),
        "unparsable": int(columns["unparsable"].sum()),
        **task.figures(columns),
    }


def _scores(columns: Columns) -> Array:
    return intervals.by_deal(columns["deal"], columns["score"])


def _ratings(
    results: list[dict[str, Any]], games: Games, rated: Collection[str | None], players: int
) -> list[dict[str, Any]]:
    tracks = {row["opponent"]: row.get("opponent_track") for row in results}
    tracks |= {row["agent"]: row["track"] for row in results}
    shares = {
        (agent, opponent): _scores(columns)
        for (agent, opponent), columns in games.items()
        if opponent is not None and opponent != agent and opponent in rated
    }
    if len(shares) < 2:
        return []
    found = sorted(ratings(shares, players).items(), key=lambda each: -each[1]["mean"])
    return [{"agent": name, "track": tracks[name], "rating": rating} for name, rating in found]


def _warnings(task: Task, row: Mapping[str, Any], options: Mapping[str, Any]) -> Iterator[str]:
    cautions = task.cautions(row, options)
    if row.get("opponent_illegal"):
        cautions.append(
            f"got {row['opponent_illegal']:,} of {row['games']:,} games by forfeit, when "
            f"{row['opponent']} played illegally. Its score and any rating rest on those."
        )
    if row["simulated_steps"] and row["track"] in ("rules", "reward", "taught"):
        cautions.append(f"simulates moves, so its track is planning, not {row['track']}.")
    return (f"{row['agent']} {caution}" for caution in cautions)
