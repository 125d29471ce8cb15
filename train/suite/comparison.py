"""Verifying results, and comparing agents over the suite or two results files deal by deal."""

import itertools
import reprlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ...agents.extras import require_extra
from ...agents.loading import names
from ...agents.tracks import UNDECLARED
from ...envs.core import checks
from ..evaluation.evaluate import Evaluation
from ..games.registry import find_task
from ..io.files import check_writable, write_atomically
from ..io.tables import TextTable, main_results, show, tables_as_text
from ..stats import aggregates, intervals
from .folders import OMITTED, ResultsFolder, read_file, read_folder
from .protocol import (
    PROTOCOL_OF,
    PROTOCOLS,
    SEEDS,
    STEPS,
    Point,
    check_steps,
    check_tasks,
    normalised,
)
from .sources import Source, labelled, locate, protocols_in, result_files, tasks_for
from .tables import SEARCH, STATISTICS, all_tables, as_latex, as_markdown, paper_tables, with_search

FORMAT_VERSION = 1
_TABLE_FORMATS = {".tex": as_latex, ".md": as_markdown}
_FIGURE_FORMATS = (".pdf", ".svg", ".png")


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
        """Write a table (.tex, .md), a figure (.pdf, .svg, .png) or a page with it all (.html)."""
        path = check_report(path, overwrite)
        suffix, (headline, *notes) = path.suffix.lower(), self.headline.splitlines()
        if suffix in _TABLE_FORMATS:
            tables = paper_tables(self.summary) if "tasks" in self.summary else self.tables
            write_atomically(
                path, _TABLE_FORMATS[suffix](" ".join([f"{headline}.", *notes]), tables)
            )
            return
        from matplotlib import rc_context

        from ..evaluation.report import write_page
        from ..io.plots import as_bytes
        from .charts import STYLE, charts, overview

        with rc_context(STYLE):
            if suffix in _FIGURE_FORMATS:
                write_atomically(path, as_bytes(overview(self.summary, *notes), suffix[1:]))
            else:
                (first, *others), drawn = self.tables, charts(self.summary)
                write_page(path, "pilegym comparison", headline, [*notes, first, *drawn, *others])


def check_report(given: Source, overwrite: bool) -> Path:
    path, known = check_writable(given, overwrite), [*_TABLE_FORMATS, *_FIGURE_FORMATS]
    suffix = checks.one_of("a report's suffix", path.suffix.lower(), [*known, ".html", ".htm"])
    if suffix not in _TABLE_FORMATS:
        require_extra("report", "a report with charts")
    return path


def compare(
    *sources: Source,
    tasks: str | Sequence[str] | None = None,
    steps: float | None = None,
    protocol: str | None = None,
) -> Comparison:
    """Verify results, and compare them. Different sets, versions or budgets are refused.

    Args:
        sources: Results folders and names of shipped baselines, or two results files.
            "NAME=source" gives one a label.
        tasks: Compare on these tasks alone.
        steps: Compare at this point of the learning curves, which all agents that learn must have.
            The default is the end of their runs, which must then be equally long.
        protocol: "suite-v1" or "frontier-v1", if all the sources have both. The default for
            baselines alone is the first.
    """
    named = dict(map(labelled, sources))
    paths = [locate(labelled(source)[1]).resolve() for source in sources]
    if not paths or min(len(named), len(set(paths))) < len(paths):
        raise ValueError("give one or more results to compare, and each only once, by its own name")
    if any(path.is_file() for path in paths):
        if [path.is_file() for path in paths] != [True, True] or tasks or steps or protocol:
            raise ValueError("compare either folders, or two files with no choice of task or steps")
        return _compare_files(named)
    chosen = tasks_for([*named.values()], tasks, protocol)
    steps = None if steps is None else check_steps(steps)
    agents = [read_folder(source, chosen, trust_baselines=True) for source in sources]
    return _compare_folders(agents, chosen, _common_budget(agents) if steps is None else steps)


def verify(source: Source, protocol: str | None = None) -> str:
    """Replay every game of a results folder or file, and say what holds.

    Args:
        protocol: Keeps to one protocol of a folder that has both.

    Raises:
        ValueError: Naming the first file, and the first game in it, that does not hold.
    """
    if (path := locate(source)).is_file():
        games = sum(row["games"] for row in read_file(path)[0].summary["results"])
        return f"{labelled(source)[0]}: all {games:,} games replay."
    lines = []
    for name in protocols_in(source) if protocol is None else [protocol]:
        results = read_folder(source, tasks := check_tasks(None, name))
        tasks = [task for task in tasks if any(point.task == task for point in results.points)]
        notes = _departures([results], tasks, steps := _common_budget([results]))
        notes += [f"it lacks {each}" for each in results.missing(tasks, steps)[:1]]
        lines.append(
            f"{results.name}, {name}: every game of its {len(result_files(path, tasks)):,} results "
            f"files replays. That proves the games, not the training steps or the track."
            f"{_as_note(notes)}"
        )
    return "\n".join(lines)


def _as_note(departures: Sequence[str]) -> str:
    return f"\nNot the full protocol: {'; '.join(departures)}." if departures else ""


def _departures(agents: Sequence[ResultsFolder], tasks: Sequence[str], steps: int) -> list[str]:
    """The ways in which results differ from the protocol."""
    found = [f"{steps:,} steps, not {STEPS:,}"] if steps != STEPS else []
    if len(tasks) < (count := len(check_tasks(None, PROTOCOL_OF[tasks[0]]))):
        found.append(f"{len(tasks)} of {count} tasks")
    for each in agents:
        if (seeds := len(each.grid(tasks, steps))) < SEEDS and each.final_steps:
            found.append(f"{each.name} has {seeds} of {SEEDS} seeds")
        if steps < each.final_steps:
            found.append(f"{each.name} is scored part-way through {each.final_steps:,} steps")
        if repeats := each.repeats(tasks, steps):
            found.append(f"{each.name} has one policy as {repeats[0]}, and so no intervals")
        if any(result.agent["track"] == UNDECLARED for result in each.points.values()):
            found.append(f"{each.name} declares no track")
    return found


def _common_budget(agents: Sequence[ResultsFolder]) -> int:
    learners = [each for each in agents if each.final_steps]
    if len(lengths := {each.final_steps for each in learners}) <= 1:
        return max(lengths, default=STEPS)
    budgets = ", ".join(f"{each.name} has {each.final_steps:,} steps" for each in learners)
    held = [{point.steps for point in each.points} for each in learners]
    if shared := set.intersection(*held):
        advice = f"To compare their learning curves at one point, pass --steps {max(shared)}"
    else:
        longest = max(held, key=len)
        advice = f"Their curves share no point: record at {', '.join(map(str, sorted(longest)))}"
    raise ValueError(f"the budgets differ: {budgets}. {advice}")


def _compare_folders(
    agents: Sequence[ResultsFolder], tasks: Sequence[str], steps: int
) -> Comparison:
    protocol = PROTOCOLS[name := PROTOCOL_OF[tasks[0]]]
    improvements = [
        {"agent": x.name, "over": y.name}
        | aggregates.improvement(
            x.scores(tasks, steps),
            y.scores(tasks, steps),
            interval=not x.repeats(tasks, steps) and not y.repeats(tasks, steps),
        )
        for x, y in itertools.combinations(agents, 2)
    ]
    departures = _departures(agents, tasks, steps)
    summary = {
        "format": FORMAT_VERSION,
        "protocol": name,
        "headline": protocol.headline,
        "tasks": tasks,
        "steps": steps,
        "departures": departures,
        "references": {task: protocol.references[task] for task in tasks},
        "thresholds": aggregates.THRESHOLDS.tolist(),
        "agents": [_agent_row(each, tasks, steps, protocol.headline) for each in agents],
        "improvement": improvements,
    }
    headline = f"{name} at {steps:,} steps; 95% intervals over seeds in brackets"
    return Comparison(summary, headline + _as_note(departures), all_tables(summary))


def _agent_row(
    results: ResultsFolder, tasks: Sequence[str], steps: int, headline: str
) -> dict[str, Any]:
    def estimate(statistic: str, at: int = steps, on: Sequence[str] = tasks) -> dict[str, Any]:
        bounds = [[normalised(task, share) for task in on] for share in (0, 1)]
        scores, independent = results.scores(on, at), not results.repeats(on, at)
        return aggregates.estimate(getattr(aggregates, statistic), scores, bounds, independent)

    def curve_point(at: int) -> dict[str, Any]:
        by_task = [estimate("mean", at, [task]) for task in tasks]
        means = [each["value"] for each in by_task]
        return {"steps": at, **estimate(headline, at), "by_task": means, "tasks": by_task}

    scores, grid = results.scores(tasks, steps), results.grid(tasks, steps)
    played = [results.points[point].agent for row in grid for point in row]
    search = {key: [each[key] or 0 for each in played] for key in SEARCH}
    earlier = sorted({point.steps for point in results.points if point.steps <= steps})
    curve = [curve_point(at) for at in earlier if not results.missing(tasks, at)]
    return {
        "agent": results.name,
        "track": played[0]["track"],
        "mode": ", ".join(sorted({str(each["mode"] or "its own") for each in played})),
        "steps": results.budget(steps),
        **{key: float(np.mean(values)) or None for key, values in search.items()},
        "budget": max(search["budget"]) or None,
        "seeds": [row[0].seed for row in grid],
        "scores": scores.tolist(),
        **{name: estimate(name) for name in STATISTICS},
        "tasks": curve[-1]["tasks"],
        "profile": aggregates.profile(scores, interval=not results.repeats(tasks, steps)),
        "curve": curve,
    }


def _compare_files(sources: Mapping[str, Source]) -> Comparison:
    """Two evaluations on the same deals, with the paired difference of their agents' scores."""
    labels, files = list(sources), [read_file(locate(source)) for source in sources.values()]
    first, second = (_conditions(*each) for each in files)
    for key in (key for key in first if key in second and first[key] != second[key]):
        a, b = reprlib.repr(first[key]), reprlib.repr(second[key])
        raise ValueError(f"their {key} differ: {labels[0]} has {a}, and {labels[1]} {b}")
    rows, samples = [], []
    for name, (evaluation, _) in zip(labels, files, strict=True):
        for row in main_results(evaluation.summary):
            games = evaluation.games[row["agent"], row["opponent"]]
            samples.append(intervals.by_deal(games["deal"], games["score"]))
            rows.append(
                {"agent": f"{name}: {row['agent']}", "track": row["track"], "mode": row["mode"]}
                | {key: row[key] for key in SEARCH}
                | {"score": row[find_task(first["envs"]).score]}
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
    header = ["agent", "track", "mode", "score"]
    paired = [[d["agent"], d["minus"], show(d["difference"], "+.1%")] for d in differences]
    return Comparison(
        summary | {"agents": rows, "differences": differences},
        f"{env}, {count:,} deals; 95% intervals over deals, not training runs, in brackets",
        [
            with_search(TextTable("Share of games won", header, scored), rows),
            TextTable("Paired differences", ["agent", "minus", "difference"], paired),
        ],
    )


def _conditions(evaluation: Evaluation, point: Point | None) -> dict[str, Any]:
    """What two results files must share."""
    summary, row = evaluation.summary, evaluation.summary["results"][0]
    if point and OMITTED in evaluation.extra:
        raise ValueError(f"the file of {point} omits its lost games: compare the folders")
    opponent = row["opponent"]
    if opponent and not {*opponent.split(", ")} <= {*names(summary["env"])}:
        if not row["opponent_digest"]:
            raise ValueError(
                f"the opponent {opponent} has no digest, so it may differ between them"
            )
        opponent = opponent, row["opponent_digest"]
    return {
        "envs": summary["env"],
        "options": summary["options"],
        "sets": summary["set"],
        "deals": np.unique(next(iter(evaluation.games.values()))["deal"]).tolist(),
        "opponents": opponent,
        **({} if point and not point.steps else {"budgets of steps": point and point.steps}),
    }
