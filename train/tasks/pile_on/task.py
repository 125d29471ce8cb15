"""Pile-On as a benchmark."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from ....envs.core import checks
from ....envs.core.arrays import Ints
from ....envs.games import PILE_ON
from ....envs.pile_on.deals import numbered_games
from ....envs.pile_on.engine import PileOnEngine
from ....envs.pile_on.solvability import solvable
from ...benchmark import intervals
from ...benchmark.tables import Summary, Table, results_table, show
from ...episodes.recordings import Recording, Replay
from ...io.spreadsheets import Row
from ...jobs import Workers
from ..base import Columns, Ends, Options, Spread, Start, Task, as_text
from . import replay, sets
from .hindsight import losing_moves


class PileOnTask(Task):
    game, title, set_size = PILE_ON, "Pile-On", sets.SIZE
    defaults: ClassVar[Options] = {"ranks": 13, "spaces": 2, "mask": "legal"}
    slow_agents = ("solver",)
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

    def columns(self, ends: Ends) -> Columns:
        assert isinstance(ends.engine, PileOnEngine)
        table = ends.engine.ranks, ends.engine.spaces
        starts = numbered_games(ends.deals, *table)
        games = np.where(starts["won"], starts, ends.engine.games)
        won, illegal, moves = games["won"], games["illegal"], games["steps"].astype(np.int64)
        excess = np.full(len(games), -1)
        excess[won] = moves[won] - sets.shortest_lengths(ends.deals[won], *table)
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

    def figures(self, columns: Columns) -> dict[str, Any]:
        won, losing = columns["score"] > 0, columns["losing_move"]
        return {
            "win_rate": intervals.proportion(won),
            "share_of_solvable": intervals.proportion(won[columns["solvable"]]),
            "excess_moves": intervals.mean(columns["excess_moves"][won]),
            "losing_move": intervals.mean(losing[losing > 0]),
            "timeouts": int((columns["outcome"] == "timeout").sum()),
        }

    def deal_figures(self, columns: Columns) -> dict[str, Any]:
        return {"solvable": intervals.proportion(columns["solvable"])}

    def tables(self, summary: Summary) -> list[Table]:
        rates = {"win rate": ("win_rate", ".1%"), "of the solvable": ("share_of_solvable", ".1%")}
        wins = results_table("Games won", summary, rates | {"illegal": ("illegal", "d")})
        wins.rows.append(["(ceiling)", show(summary["solvable"], ".1%"), "", ""])
        play = {
            "moves above shortest": ("excess_moves", ".1f"),
            "losing move": ("losing_move", ".1f"),
            "timeouts": ("timeouts", "d"),
        }
        return [wins, results_table("Play", summary, play)]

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
        return sets.rebuild(folder, workers)


TASK = PileOnTask()
