"""From the games of an evaluation to its metrics."""

import itertools
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from ...agents.tracks import UNDECLARED
from ...envs.core.arrays import Array
from ..episodes.referee import EFFORTS
from ..games.task import Columns
from ..io.tables import printable
from ..stats import intervals
from ..stats.ratings import ratings
from .results import Results
from .results_file import Pairing

FORMAT_VERSION = 1
Games = Mapping[Pairing, Columns]


def summarise(results: Results, games: Games) -> dict[str, Any]:
    task, header = results.task, results.header
    rows = [_row(results, pairing, columns) for pairing, columns in games.items()]
    tracks = {row["agent"]: row["track"] for row in rows}
    opponents = list(dict.fromkeys(opponent for _, opponent in games))
    return {
        "format": FORMAT_VERSION,
        "pilegym": header["pilegym"],
        "game": task.game.name,
        "env": results.selection.setup.env_id,
        "options": results.options,
        "seed": header["seed"],
        "budget": header["budget"],
        **results.selection.described,
        "results": rows,
        **task.deal_metrics(next(iter(games.values()))),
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
                    np.array([games[run, opponent]["score"].mean() for run in runs])
                ),
            }
            for opponent in opponents
            for name, runs in header["groups"].items()
        ],
        "ratings": _ratings(results, games, tracks),
        "warnings": [
            printable(f"{row['agent']} {each}") for row in rows for each in _warnings(results, row)
        ],
    }


def _row(results: Results, pairing: Pairing, columns: Columns) -> dict[str, Any]:
    identities, games = results.header["identities"], len(columns["score"])
    row = {"agent": pairing[0], **identities[pairing[0]], "opponent": pairing[1]}
    row["form"] = row["form"] or results.selection.setup.form
    totals = {key: round(columns[f"_{key}"].sum()) for key in EFFORTS}
    row |= {key: total / games or None for key, total in totals.items()}
    row["calls"] = totals["calls"] or None  # they are paid for, so their sum matters
    # A file from before the key `identified` keeps its track, which a suite's checksum covers.
    kept = ("exact",) if "identified" in row else ("exact", UNDECLARED)
    if row["simulated_steps"] and row["track"] not in kept:
        row["track"] = "planning"
    if lineup := results.lineups[pairing]:
        for key in ("track", "digest"):
            found = [identities[name][key] for name in lineup]
            row[f"opponent_{key}"] = ", ".join(found) if all(found) else None
        row["opponent_illegal"] = 0  # one would have stopped the evaluation
    return row | {
        "games": games,
        "illegal": int((columns["illegal"] & ~columns["unparsable"]).sum()),
        "unparsable": int(columns["unparsable"].sum()),
        **results.task.metrics(columns),
    }


def _scores(columns: Columns) -> Array:
    return intervals.by_deal(columns["deal"], columns["score"])


def _ratings(results: Results, games: Games, tracks: dict[str, str]) -> list[dict[str, Any]]:
    shares = {
        (pairing[0], lineup[0]): _scores(games[pairing])
        for pairing, lineup in results.lineups.items()
        if len(lineup) == 1 and lineup[0] != pairing[0]
    }
    if len(shares) < 2:
        return []
    tracks = {name: each["track"] for name, each in results.header["identities"].items()} | tracks
    found = sorted(ratings(shares, results.players).items(), key=lambda each: -each[1]["mean"])
    return [{"agent": name, "track": tracks[name], "rating": rating} for name, rating in found]


def _warnings(results: Results, row: Mapping[str, Any]) -> Iterator[str]:
    if row["opponent"] != next(iter(results.lineups))[1]:  # once for each agent
        return
    declared = results.header["identities"][row["agent"]]["track"]
    if declared not in (row["track"], UNDECLARED):
        yield f"simulates moves, so its track is planning, not {declared}."
    if row.get("trained_on_test_deals"):
        yield "was trained on test deals, so its score is not one on unseen deals."
    yield from results.task.cautions(row, results.options)
