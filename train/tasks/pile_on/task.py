"""Pile-On as a benchmark."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from ....envs.core import checks
from ....envs.core.arrays import Array, Ints
from ....envs.games import PILE_ON
from ....envs.pile_on.deals import numbered_games
from ....envs.pile_on.engine import PileOnEngine
from ....envs.pile_on.solvability import solvable
from ...benchmark import intervals
from ...benchmark.tables import Summary, Table, results_table, scores_table, show
from ...episodes.recordings import Recording, Replay
from ...io.spreadsheets import Row
from ...jobs import Workers
from ...sets import DealSet
from ..base import Columns, Ends, Options, Spread, Start, Task, as_text
from . import grades, hard_set, replay, sets
from .hindsight import losing_moves

_FIFTHS = ("easiest", "easy", "middle", "hard", "hardest")
_MOST_GRADED = 2000  # deals whose grades are not stored; each takes longer than playing it


class PileOnTask(Task):
    game, title, set_size = PILE_ON, "Pile-On", sets.SIZE
    defaults: ClassVar[Options] = {"ranks": 13, "spaces": 2, "mask": "legal"}
    slow_agents = ("solver", "rollout", "beam")
    play_flags = ("layout",)
    score, style = "win_rate", ".1%"
    spreads = (
        Spread(
            "losing_move",
            "losing move",
            "When solvable deals were thrown away: the first move after which no win was left.",
        ),
        Spread(
            "excess_moves",
            "moves above the shortest",
            "How much longer the wins were than the shortest ones.",
        ),
    )

    @property
    def sets(self) -> list[DealSet]:
        return [
            *super().sets,
            DealSet(hard_set.NAME, lambda: hard_set.read().deals, hard_set.TABLE),
        ]

    def options(self, given: Options) -> dict[str, Any]:
        options = super().options(given)
        mask = checks.one_of("mask", options["mask"], ("legal", "useful"))
        return {"ranks": int(options["ranks"]), "spaces": int(options["spaces"]), "mask": mask}

    def start(self, deals: Ints, seats: Ints, seed: Any, opponent: Any, options: Options) -> Start:
        engine = PileOnEngine(len(deals), **options)
        # With very few ranks a deal may be won as it lies, and the env refuses such a deal.
        live = ~numbered_games(deals, engine.ranks, engine.spaces)["won"]
        given = [deal if open_ else None for deal, open_ in zip(deals.tolist(), live, strict=True)]
        return Start(engine, engine.reset(seed, {"deal": given}), live)

    def scores(self, ends: Ends) -> Array:
        return _starts_and_ends(ends)[1]["won"].astype(np.float64)

    def columns(self, ends: Ends) -> Columns:
        starts, games = _starts_and_ends(ends)
        table = int(starts["ranks"][0]), int(starts["places"][0] - starts["ranks"][0])
        won, illegal, moves = games["won"], games["illegal"], games["steps"].astype(np.int64)
        excess = np.full(len(games), -1)
        shortest = sets.shortest_lengths(ends.deals[won], *table)
        excess[won] = np.where(shortest == sets.UNKNOWN, -1, moves[won] - shortest)
        can_win = solvable(starts)
        losing = losing_moves(starts, ends.actions, moves - illegal, can_win & ~won)
        return {
            "deal": ends.deals,
            "score": won.astype(np.float64),
            "solvable": can_win,
            "outcome": np.select(
                [won, illegal, games["lost"]], ["won", "illegal", "lost"], "timeout"
            ),
            "illegal": illegal,
            "moves": moves,
            "excess_moves": excess,
            "losing_move": np.where(illegal & can_win & (losing < 0), moves, losing),
            "actions": as_text(ends.actions, moves - illegal),
        }

    def deal_columns(self, deals: Ints, options: Options) -> Columns:
        table = {name: options[name] for name in ("ranks", "spaces")}
        if table == hard_set.TABLE and np.isin(deals, (hard := hard_set.read()).deals).all():
            return {"difficulty": hard.difficulty[np.searchsorted(hard.deals, deals)]}
        stored = table == {"ranks": 13, "spaces": 2} and deals.max() <= sets.SIZE
        quick = table["spaces"] <= 2 and len(deals) <= _MOST_GRADED
        return {"difficulty": grades.grades(deals, **table)} if stored or quick else {}

    def cautions(self, row: Mapping[str, Any], options: Options) -> list[str]:
        if 2 * row["timeouts"] <= row["games"]:
            return []
        caution = f"ran out of moves in {row['timeouts']:,} of {row['games']:,} games"
        if options["mask"] == "useful":
            return [f"{caution}: it shifts cards to and fro."]
        return [
            f"{caution}. A policy that was trained on the useful mask does so on the legal one: "
            'try --mask useful (or mask="useful").'
        ]

    def figures(self, columns: Columns) -> dict[str, Any]:
        won, losing, excess = columns["score"] > 0, columns["losing_move"], columns["excess_moves"]
        return {
            "win_rate": intervals.proportion(won),
            "share_of_solvable": intervals.proportion(won[columns["solvable"]]),
            "excess_moves": intervals.mean(excess[excess >= 0]),
            "losing_move": intervals.mean(losing[losing > 0]),
            "timeouts": int((columns["outcome"] == "timeout").sum()),
            "by_difficulty": _by_difficulty(columns),
        }

    def deal_figures(self, columns: Columns) -> dict[str, Any]:
        return {"solvable": intervals.proportion(columns["solvable"])}

    def tables(self, summary: Summary) -> list[Table]:
        rates = {"win rate": ("win_rate", ".1%"), "of the solvable": ("share_of_solvable", ".1%")}
        wins = scores_table("Games won", summary, rates)
        ceiling = ["(ceiling)", "exact", show(summary["solvable"], ".1%")]
        wins.rows.append(ceiling + [""] * (len(wins.header) - len(ceiling)))
        graded = [
            row | {name: each["win_rate"] for name, each in zip(_FIFTHS, fifths, strict=True)}
            for row in summary["results"]
            if (fifths := row.get("by_difficulty"))
        ]
        play = {
            "moves above shortest": ("excess_moves", ".1f"),
            "losing move": ("losing_move", ".1f"),
            "timeouts": ("timeouts", "d"),
        }
        return [
            wins,
            results_table("Play", summary["results"], play),
            results_table(
                "Win rate on each fifth of the deals, by difficulty",
                graded,
                {name: (name, ".1%") for name in _FIFTHS},
            ),
        ]

    def reference(self, summary: Summary) -> tuple[str, float]:
        return "the ceiling", summary["solvable"]["mean"]

    def recorded(self, row: Row) -> dict[str, Any]:
        illegal, listed = row.flag("illegal"), len(row.wholes("actions"))
        if listed != (legal := row.whole("moves") - illegal):
            raise ValueError(
                f"line {row.line} counts {legal} legal moves, but lists {listed} actions"
            )
        options = {name: row.whole(name) for name in ("ranks", "spaces")}
        return {"options": options, "offender": 0 if illegal else None}

    def replay(self, recording: Recording, **view: Any) -> Replay:
        return replay.replay(recording, view.get("layout", "fans"))

    def rebuild(self, folder: Path, workers: Workers) -> Iterator[Path]:
        for files in (sets, grades, hard_set):
            yield from files.rebuild(folder, workers)


def _starts_and_ends(ends: Ends) -> tuple[Array, Array]:
    assert isinstance(ends.engine, PileOnEngine)
    starts = numbered_games(ends.deals, ends.engine.ranks, ends.engine.spaces)
    return starts, np.where(starts["won"], starts, ends.engine.games)


def _by_difficulty(columns: Columns) -> list[dict[str, Any]]:
    """The win rate on each fifth of the deals that were played, from the easiest to the hardest."""
    if "difficulty" not in columns or len(graded := columns["difficulty"]) < len(_FIFTHS):
        return []
    fifths = np.array_split(np.lexsort((columns["deal"], graded)), len(_FIFTHS))
    return [
        {
            "difficulty": [float(graded[rows].min()), float(graded[rows].max())],
            "win_rate": intervals.proportion(columns["score"][rows] > 0),
        }
        for rows in fifths
    ]


TASK = PileOnTask()
