"""Pile-On as a benchmark."""

import functools
from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from ....envs.core import checks
from ....envs.core.arrays import Array, Ints, raw
from ....envs.core.cards import counted
from ....envs.core.engine import Engine
from ....envs.games import PILE_ON
from ....envs.pile_on.deals import numbered_games
from ....envs.pile_on.digs import UNDECIDED, WINNABLE
from ....envs.pile_on.engine import PileOnEngine
from ....envs.pile_on.holdout import may_meet
from ....envs.pile_on.options import PileOnOptions
from ....envs.pile_on.render import render
from ....envs.pile_on.solvability import solvability, solvable
from ....envs.pile_on.table import Table
from ....seeds import PILE_ON_DEALS, hard_deals
from ...io.tables import Result, Summary, TextTable, results_table, scores_table, show
from ...jobs import Workers
from ...stats import intervals
from ..deal_sets import FIRST_VALIDATION_DEAL, DealSet
from ..task import Columns, Ends, Opponents, Options, Task, action_matrix, as_rows
from . import sets
from .hindsight import losing_moves

_FIFTHS = ("easiest", "easy", "middle", "hard", "hardest")
_MOST_GRADED = 2000  # deals whose grades are not stored; each takes longer than playing it
_SEARCH_LIMIT = 3_000_000  # states for a position on a large table: about half a second


class PileOnTask(Task):
    game, title, set_size = PILE_ON, "Pile-On", PILE_ON_DEALS
    defaults: ClassVar[Options] = {"ranks": 13, "spaces": 2, "capacity": 4, "mask": "legal"}
    slow_agents = ("solver", "rollout", "beam")
    play_flags = ("layout",)
    score, style = "win_rate", ".1%"
    spreads: ClassVar = {
        "losing_move": (
            "losing move",
            "When solvable deals were thrown away: the first move after which no win was left.",
        ),
        "excess_moves": (
            "moves above the shortest",
            "How much longer the wins were than the shortest ones.",
        ),
    }

    def deal(
        self, deals: Ints, seats: Ints, seeds: list[int], opponents: Opponents, options: Options
    ) -> Engine:
        engine = PileOnEngine(len(deals), restart=False, **options)
        # With very few ranks a deal may be won as it lies, and `reset` refuses such a deal.
        starts = numbered_games(deals, *engine.table)
        won = starts["won"]
        engine.reset(seeds, {"deal": np.where(won, np.array(None), deals).tolist()})
        raw(engine.games)[won] = raw(starts)[won]
        return engine

    @property
    def sets(self) -> list[DealSet]:
        return [*super().sets, DealSet("pile-on-hard-v1", hard_deals, sets.HARD_TABLE)]

    def validation_deals(self, count: int, env_options: Options) -> Ints:
        table, winnable = Table.of_options(env_options), env_options.get("solvable_only", False)
        return _validation_deals(count, table, winnable).copy()

    def kept_deals(self, deals: Ints, env_options: Options, hold_out: bool) -> Ints:
        table, winnable = Table.of_options(env_options), env_options.get("solvable_only", False)
        return _kept(deals, table, winnable, hold_out)

    def may_meet(self, env_options: Options, deals: Ints, options: Options) -> bool:
        trained = PileOnOptions(**env_options)
        return trained.table == Table.of_options(options) and may_meet(trained, deals)

    def unfit_agents(self, options: Options) -> tuple[str, ...]:
        one_deck = () if Table.of_options(options).classic else ("ppo", "ppo-reward", "student")
        return one_deck + ("relational",) * ("capacity" in self.table(options))

    def options(self, given: Options) -> dict[str, Any]:
        options = super().options(given)
        mask = checks.one_of("mask", options["mask"], ("legal", "useful"))
        return self.table(options) | {"mask": mask}

    def table(self, options: Options) -> dict[str, Any]:
        return dict(Table.of_options(options).sizes)

    def columns(self, ends: Ends) -> Columns:
        games = ends.engine.games
        won, illegal, moves = games["won"], games["illegal"], games["steps"].astype(np.int64)
        outcome = np.select([won, illegal, games["lost"]], ["won", "illegal", "lost"], "timeout")
        return {
            "deal": ends.deals,
            "score": won.astype(np.float64),
            "outcome": outcome,
            "illegal": illegal,
            "moves": moves,
            "actions": as_rows(ends.actions, moves - illegal),
        }

    def analyse(self, columns: Columns, options: Options) -> Columns:
        if not Table.of_options(options).classic:  # where each of these searches may take seconds
            return {}
        deals, moves, illegal = columns["deal"], columns["moves"], columns["illegal"]
        starts, won = numbered_games(deals, **self.table(options)), columns["score"] > 0
        excess = np.full(len(deals), -1)
        shortest = sets.shortest_lengths(deals[won], **self.table(options))
        excess[won] = np.where(shortest == sets.UNKNOWN, -1, moves[won] - shortest)
        can_win = solvable(starts)
        losing = losing_moves(starts, action_matrix(columns), moves - illegal, can_win & ~won)
        losing = np.where(illegal & can_win & (losing < 0), moves, losing)
        return {"solvable": can_win, "excess_moves": excess, "losing_move": losing}

    def deal_columns(self, deals: Ints, options: Options) -> Columns:
        if not (table := Table.of_options(options)).classic:
            labels = _labels(numbered_games(deals, *table))
            return {"solvable": labels == WINNABLE} if len(labels) == len(deals) else {}
        grades = sets.stored_grades(deals, **self.table(options))
        if grades is None and options["spaces"] <= 2 and len(deals) <= _MOST_GRADED:
            grades = sets.solve_grades(deals, **self.table(options))
        return {} if grades is None else {"difficulty": grades}

    def metrics(self, columns: Columns) -> dict[str, Any]:
        won, timeouts = columns["score"] > 0, int((columns["outcome"] == "timeout").sum())
        metrics = {"win_rate": intervals.proportion(won), "timeouts": timeouts}
        if "solvable" in columns:
            metrics["share_of_solvable"] = intervals.proportion(won[columns["solvable"]])
        if "losing_move" not in columns:
            return metrics
        losing, excess = columns["losing_move"], columns["excess_moves"]
        return metrics | {
            "excess_moves": intervals.mean(excess[excess >= 0]),
            "losing_move": intervals.mean(losing[losing > 0]),
            "by_difficulty": _by_difficulty(columns),
        }

    def deal_metrics(self, columns: Columns) -> dict[str, Any]:
        if "solvable" not in columns:
            return {}
        return {"solvable": intervals.proportion(columns["solvable"])}

    def cautions(self, row: Result, options: Options) -> list[str]:
        """A user's policy need not say which mask it learned on. The suite's ids have only one."""
        may_help = (
            options["mask"] == "legal" and "share_of_solvable" in row and row["track"] != "rules"
        )
        return [
            f"ran out of moves in {row['timeouts']:,} of {row['games']:,} games. If it was trained "
            'on the useful mask, add --mask useful (or mask="useful").'
        ] * (may_help and 2 * row["timeouts"] > row["games"])

    def tables(self, summary: Summary) -> list[TextTable]:
        rate, timeouts = {"win rate": ("win_rate", ".1%")}, {"timeouts": ("timeouts", "d")}
        if "solvable" not in summary:
            return [scores_table("Games won", summary, rate | timeouts)]
        share = {"of the solvable": ("share_of_solvable", ".1%")}
        wins = scores_table("Games won", summary, rate | share)
        ceiling = ["(ceiling)", "exact", show(summary["solvable"], ".1%")]
        wins.rows.append(ceiling + [""] * (len(wins.header) - len(ceiling)))
        graded = [
            row | {name: each["win_rate"] for name, each in zip(_FIFTHS, fifths, strict=True)}
            for row in summary["results"]
            if (fifths := row.get("by_difficulty"))
        ]
        play = {label: (column, ".1f") for column, (label, _) in reversed(self.spreads.items())}
        play = play if "losing_move" in summary["results"][0] else {}
        fifths = {name: (name, ".1%") for name in _FIFTHS}
        return [
            wins,
            results_table("Play", summary["results"], play | timeouts),
            results_table("Win rate on each fifth of the deals, by difficulty", graded, fifths),
        ]

    def reference(self, summary: Summary) -> tuple[str, float] | None:
        return ("the ceiling", summary["solvable"]["mean"]) if "solvable" in summary else None

    def draw(self, engine: Engine, row: int, mode: str, seat: int, flags: Options) -> str | Array:
        layout = checks.one_of("layout", flags.get("layout", "fans"), ("fans", "columns"))
        return render(engine.games[row], mode, layout)

    def comment(self, positions: Array, seat: int, score: float) -> tuple[dict[int, str], str]:
        end, moves, notes = positions[-1], len(positions) - 1, {}
        result = "Won in" if end["won"] else "Lost after" if end["lost"] else "Out of time after"
        closing = f"{result} {counted(moves, 'move')}."
        if end["illegal"]:
            closing = notes[moves] = f"Move {moves} was illegal."
        # A win that is thrown away never comes back, and the last positions are refuted soonest.
        labels = _labels(positions[::-1], until=WINNABLE)
        if WINNABLE not in labels:
            closing += " This deal cannot be won." * (len(labels) == len(positions))
        elif (losing := len(positions) - len(labels) + 1) <= moves:
            notes[losing] = "This move throws the win away."
            closing += f" Move {losing} threw the win away."
        elif not end["won"]:
            closing += " The game could still be won."
        return notes, closing

    def rebuild(self, folder: Path, workers: Workers) -> Iterator[Path]:
        return sets.rebuild(folder, workers)


def _kept(deals: Ints, table: Table, winnable: bool, hold_out: bool) -> Ints:
    pool = PileOnEngine(**table._asdict(), solvable_only=winnable, hold_out=hold_out).pool
    return deals if pool is None else deals[pool.accepts(numbered_games(deals, *table))]


@functools.lru_cache(16)  # a run asks at every checkpoint
def _validation_deals(count: int, table: Table, winnable: bool) -> Ints:
    found, first = np.empty(0, np.int64), FIRST_VALIDATION_DEAL
    while len(found) < count:
        # Draw what the share that was kept so far calls for: a deal may cost a long search.
        share = (len(found) + 1) / (first - FIRST_VALIDATION_DEAL + 1)
        size = min(int((count - len(found)) / share) + 10, 100_000)
        found = np.append(found, _kept(np.arange(first, first + size), table, winnable, True))
        first += size
    return found[:count]


def _labels(games: Array, until: int | None = None) -> Ints:
    """The solvability labels of the games before the first undecided one, up to any `until`."""
    labels: list[int] = []
    for game in games[:, None]:
        if until in labels[-1:] or (label := solvability(game, _SEARCH_LIMIT)[0]) == UNDECIDED:
            break
        labels.append(label)
    return np.array(labels, np.int64)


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
