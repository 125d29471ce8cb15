"""Verifying results, and comparing agents over the suite or two results files deal by deal."""

import itertools
import os
import reprlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ...agents.extras import require_extra
from ..evaluation.evaluate import Evaluation
from ..games.registry import find_task
from ..io.files import check_writable
from ..io.tables import TextTable, main_results, show, tables_as_text
from ..stats import aggregates, intervals
from .folders import ResultsFolder, read_file, read_folder
from .protocol import PROTOCOL_OF, PROTOCOLS, SEEDS, STEPS, TASKS, Point, check_steps
from .sources import Source, locate, result_files, tasks_for

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Comparison:
    """What `compare` found. Printing it gives its tables.

    Attributes:
        summary: Every number, as `pilegym compare --json` prints it.
        headline: What was compared, and on a second line how that falls short of the protocol.
    """

    summary: dict[str, Any]
    headline: str
    tables: list[TextTable]

    def __str__(self) -> str:
        return f"{self.headline}\n{tables_as_text(self.tables)}".rstrip()

    def write_report(self, path: Source, overwrite: bool = False) -> None:
        """Write one self-contained HTML page with the tables and charts."""
        require_extra("report", "a report")
        from ..evaluation.report import write_page
        from .charts import charts

        check_writable(Path(path), overwrite)
        drawn = list(charts(self.summary)) if "tasks" in self.summary else []
        first, *others = self.tables
        headline, *notes = self.headline.splitlines()
        write_page(Path(path), "pilegym comparison", headline, [*notes, first, *drawn, *others])


def compare(
    *sources: Source,
    tasks: str | Sequence[str] | None = None,
    steps: float | None = None,
    protocol: str | None = None,
) -> Comparison:
    """Verify results, and compare them. Different sets, versions or budgets are refused.

    Args:
        sources: Results folders and names of shipped baselines, or two results files.
        tasks: Compare on these tasks alone.
        steps: Compare at this point of the learning curves, which all sources must have. The
            default is the end of the runs, which must then be equally long.
    """
    paths = [locate(source).resolve() for source in sources]
    if not paths or len(set(paths)) < len(paths):
        raise ValueError("give one or more results to compare, and each only once")
    if any(path.is_file() for path in paths):
        if [path.is_file() for path in paths] != [True, True] or (tasks, steps) != (None, None):
            raise ValueError("compare either folders, or two files with no --task or --steps")
        return _compare_files(sources)
    chosen, steps = (
        tasks_for(sources, tasks, protocol),
        None if steps is None else check_steps(steps),
    )
    agents = [read_folder(source, chosen, trust_baselines=True) for source in sources]
    return _compare_folders(agents, chosen, _common_budget(agents) if steps is None else steps)


def verify(source: Source) -> str:
    """Replay every game of a results folder or file, and say what holds.

    A replay proves the games and their scores, not the number of training steps or the track.

    Raises:
        ValueError: Naming the first file, and the first game in it, that does not hold.
    """
    if (path := locate(source)).is_file():
        games = sum(row["games"] for row in read_file(path)[0].summary["results"])
        return f"{os.fspath(source)}: all {games:,} games replay."
    results, files = read_folder(source, tasks_for([source], None, None)), len(result_files(path))
    tasks = [task for task in PROTOCOL_OF if any(point.task == task for point in results.points)]
    notes = _departures([results], tasks, results.final_steps)
    notes += [f"it lacks {each}" for each in results.missing(tasks, results.final_steps)[:1]]
    return (
        f"{results.name}: every game of its {files:,} results files replays. That proves the "
        f"games, not the training steps or the track.{_as_note(notes)}"
    )


def _as_note(departures: Sequence[str]) -> str:
    return f"\nNot the full protocol: {'; '.join(departures)}." if departures else ""


def _departures(agents: Sequence[ResultsFolder], tasks: Sequence[str], steps: int) -> list[str]:
    """The ways in which results differ from the protocol."""
    found = [f"{steps:,} steps, not {STEPS:,}"] if steps != STEPS else []
    if len(tasks) < len(TASKS):
        found.append(f"{len(tasks)} of {len(TASKS)} tasks")
    for each in agents:
        if (seeds := len(each.grid(tasks, steps))) < SEEDS:
            found.append(f"{each.name} has {seeds} of {SEEDS} seeds")
        if steps < each.final_steps:
            found.append(f"{each.name} is scored part-way through {each.final_steps:,} steps")
        if repeats := each.repeats(tasks, steps):
            found.append(f"{each.name} has one policy as {repeats[0]}, and so no intervals")
    return found


def _common_budget(agents: Sequence[ResultsFolder]) -> int:
    if len({each.final_steps for each in agents}) == 1:
        return agents[0].final_steps
    budgets = ", ".join(f"{each.name} has {each.final_steps:,} steps" for each in agents)
    held = [{point.steps for point in each.points} for each in agents]
    if shared := set.intersection(*held):
        advice = f"To compare their learning curves at one point, pass --steps {max(shared)}"
    else:
        longest = max(held, key=len)
        advice = f"Their curves share no point: record at {', '.join(map(str, sorted(longest)))}"
    raise ValueError(f"the budgets differ: {budgets}. {advice}")


def _compare_folders(
    agents: Sequence[ResultsFolder], tasks: Sequence[str], steps: int
) -> Comparison:
    scores = {each.name: each.scores(tasks, steps) for each in agents}
    independent = {each.name: not each.repeats(tasks, steps) for each in agents}
    rows = [_agent_row(each, tasks, steps, independent[each.name]) for each in agents]
    improvements = [
        {"agent": x, "over": y}
        | aggregates.estimate(
            aggregates.improvement, scores[x], scores[y], interval=independent[x] and independent[y]
        )
        for x, y in itertools.combinations(scores, 2)
    ]
    departures = _departures(agents, tasks, steps)
    summary = {
        "format": FORMAT_VERSION,
        "protocol": PROTOCOL_OF[tasks[0]],
        "tasks": tasks,
        "steps": steps,
        "departures": departures,
        "references": {task: PROTOCOLS[PROTOCOL_OF[task]].references[task] for task in tasks},
        "thresholds": aggregates.THRESHOLDS.tolist(),
        "agents": rows,
        "improvement": improvements,
    }
    headline = f"{PROTOCOL_OF[tasks[0]]} at {steps:,} steps; 95% intervals in brackets"
    return Comparison(summary, headline + _as_note(departures), _tables(summary))


def _agent_row(
    results: ResultsFolder, tasks: Sequence[str], steps: int, interval: bool
) -> dict[str, Any]:
    def estimate(statistic: aggregates.Statistic, at: int = steps) -> dict[str, Any]:
        return aggregates.estimate(statistic, results.scores(tasks, at), interval=interval)

    grid = results.grid(tasks, steps)
    played = [results.points[point].agent for row in grid for point in row]
    earlier = sorted({point.steps for point in results.points if point.steps <= steps})
    return {
        "agent": results.name,
        "track": ", ".join(sorted({str(each["track"]) for each in played})),
        "mode": ", ".join(sorted({str(each["mode"] or "its own") for each in played})),
        "seeds": [row[0].seed for row in grid],
        "scores": results.scores(tasks, steps).tolist(),
        "iqm": estimate(aggregates.iqm),
        "mean": estimate(aggregates.mean),
        "optimality_gap": estimate(aggregates.optimality_gap),
        "profile": estimate(aggregates.profile),
        "curve": [
            {"steps": at, "by_task": results.scores(tasks, at).mean(0).tolist()}
            | estimate(aggregates.iqm, at)
            for at in earlier
            if not results.missing(tasks, at)
        ],
    }


def _tables(summary: Mapping[str, Any]) -> list[TextTable]:
    agents = summary["agents"]

    def cell(estimate: Mapping[str, Any]) -> str:
        return show({"mean": estimate["value"], **estimate}, ".3f")

    def by_agent(title: str, label: str, rows: Mapping[str, list[str]]) -> TextTable:
        header = [label, *(f"{each['agent']} ({each['track']})" for each in agents)]
        return TextTable(title, header, [[name, *cells] for name, cells in rows.items()])

    aggregates = [
        [each["agent"], each["track"], each["mode"], str(len(each["seeds"]))]
        + [cell(each[name]) for name in ("iqm", "optimality_gap")]
        for each in agents
    ]
    improvements = [[each["agent"], each["over"], cell(each)] for each in summary["improvement"]]
    means = np.array([np.mean(each["scores"], axis=0) for each in agents]).T
    by_task = {
        task: [f"{score:.3f} ({low + score * (high - low):.1%})" for score in row]
        for (task, (low, high)), row in zip(summary["references"].items(), means, strict=True)
    }
    curves = [{point["steps"]: point["value"] for point in each["curve"]} for each in agents]
    by_steps = {
        f"{steps:,}": [show(curve.get(steps), ".3f") for curve in curves]
        for steps in sorted(set().union(*curves))
    }
    profiles = {
        f"{threshold:.2f}": [f"{each['profile']['value'][index]:.0%}" for each in agents]
        for index, threshold in enumerate(summary["thresholds"])
        if threshold in (0, 0.25, 0.5, 0.75, 0.9)
    }
    header = ["agent", "track", "mode", "seeds", "IQM", "optimality gap"]
    found = [
        TextTable("Normalised score: 0 is random, 1 is perfect play or ppo", header, aggregates),
        TextTable("Probability of improvement", ["agent", "over", "probability"], improvements),
        by_agent("Mean normalised score (and share of games won)", "task", by_task),
        by_agent("Learning curve: IQM", "steps", by_steps if len(by_steps) > 1 else {}),
        by_agent("Performance profile: share of runs above a score", "score", profiles),
    ]
    return [table for table in found if table.rows]


def _compare_files(sources: Sequence[Source]) -> Comparison:
    """Two evaluations on the same deals, with the paired difference of their agents' scores."""
    names = [os.fspath(source) for source in sources]
    files = [read_file(locate(source)) for source in sources]
    first, second = (_conditions(*each) for each in files)
    for key in first:
        if first[key] != second[key]:
            a, b = reprlib.repr(first[key]), reprlib.repr(second[key])
            raise ValueError(f"their {key} differ: {names[0]} has {a}, and {names[1]} {b}")
    rows, samples = [], []
    for name, (evaluation, _) in zip(names, files, strict=True):
        for row in main_results(evaluation.summary):
            games = evaluation.games[row["agent"], row["opponent"]]
            samples.append(intervals.by_deal(games["deal"], games["score"]))
            rows.append(
                {"agent": f"{name}: {row['agent']}", "track": row["track"], "mode": row["mode"]}
                | {"budget": row["budget"], "score": row[find_task(first["envs"]).score]}
            )
    if len(budgets := {row["budget"] for row in rows} - {None}) > 1:
        raise ValueError(f"their search budgets differ: {', '.join(map(str, sorted(budgets)))}")
    differences: list[dict[str, Any]] = [
        {"agent": a["agent"], "minus": b["agent"], "difference": intervals.mean(x - y, (-1, 1))}
        for (a, x), (b, y) in itertools.combinations(zip(rows, samples, strict=True), 2)
    ]
    env, count = first["envs"], len(first["deals"])
    summary = {"format": FORMAT_VERSION, "env": env, "set": first["sets"], "deal_count": count}
    scored = [[r["agent"], r["track"], r["mode"] or "-", show(r["score"], ".1%")] for r in rows]
    paired = [[d["agent"], d["minus"], show(d["difference"], "+.1%")] for d in differences]
    return Comparison(
        summary | {"agents": rows, "differences": differences},
        f"{env}, {count:,} deals; 95% intervals over deals, not training runs, in brackets",
        [
            TextTable("Share of games won", ["agent", "track", "mode", "score"], scored),
            TextTable("Paired differences", ["agent", "minus", "difference"], paired),
        ],
    )


def _conditions(evaluation: Evaluation, point: Point | None) -> dict[str, Any]:
    """What two results files must share."""
    summary, row = evaluation.summary, evaluation.summary["results"][0]
    return {
        "envs": summary["env"],
        "options": summary["options"],
        "sets": summary["set"],
        "deals": np.unique(next(iter(evaluation.games.values()))["deal"]).tolist(),
        "opponents": (row["opponent"], row.get("opponent_digest")),
        "budgets of steps": point and point.steps,
    }
