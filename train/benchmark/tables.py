"""An evaluation's summary as tables of plain text, for the terminal and the report alike."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from ..tasks import find_task

Summary = Mapping[str, Any]


class Table(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]


def headline(summary: Summary) -> str:
    first, last = summary["deals"]
    options = ", ".join(f"{key}={value}" for key, value in summary["options"].items())
    source = f" of {summary['set']}" if summary["set"] else ""
    return (
        f"{summary['env']} ({options}), deals {first:,} to {last:,}{source}, "
        f"seed {summary['seed']}; 95% intervals in brackets"
    )


def tables(summary: Summary) -> list[Table]:
    task, opponent = find_task(summary["game"]), summary["results"][0]["opponent"]
    style, against = task.style, f" against {opponent}" if opponent else ""
    found = [*task.tables(summary), _cross_play(summary, task.score, style)]
    differences = [
        [row["agent"], row["baseline"], show(row["difference"], f"+{style}")]
        for row in summary["differences"]
        if row["opponent"] == opponent
    ]
    across = [
        [row["agent"], str(len(row["runs"])), show(row["score"], style)]
        for row in summary["across_runs"]
        if row["opponent"] == opponent
    ]
    found += [
        Table(f"Paired differences{against}", ["agent", "minus", "difference"], differences),
        Table(f"Across training runs{against}", ["agent", "runs", "mean"], across),
    ]
    return [table for table in found if table.rows]


def show(estimate: Any, style: str) -> str:
    if not isinstance(estimate, Mapping):
        return "-" if estimate is None else format(estimate, style)
    if estimate["low"] is None:
        return format(estimate["mean"], style)
    low, high = (format(estimate[end], style).rstrip("%") for end in ("low", "high"))
    return f"{estimate['mean']:{style}} [{low}, {high}]"


def results_table(title: str, summary: Summary, columns: Mapping[str, tuple[str, str]]) -> Table:
    """A row for each agent against the first opponent. A column is a figure's key and format."""
    rows = [
        [row["agent"], *(show(row[key], style) for key, style in columns.values())]
        for row in main_results(summary)
    ]
    return Table(title, ["agent", *columns], rows)


def main_results(summary: Summary) -> list[dict[str, Any]]:
    results = summary["results"]
    return [row for row in results if row["opponent"] == results[0]["opponent"]]


def _cross_play(summary: Summary, score: str, style: str) -> Table:
    opponents = list(dict.fromkeys(row["opponent"] for row in summary["results"]))
    rows: dict[str, list[str]] = {}
    for row in summary["results"] if len(opponents) > 1 else ():
        rows.setdefault(row["agent"], [row["agent"]]).append(show(row[score], style))
    title = f"Cross-play: the row's {score.replace('_', ' ')} at a table of the column"
    return Table(title, ["agent", *opponents], list(rows.values()))
