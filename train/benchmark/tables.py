"""An evaluation's summary as tables of plain text, for the terminal and the report alike."""

import io
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import rich.table
from rich import box
from rich.console import Console
from rich.text import Text

from ...agents.tracks import TRACKS, UNDECLARED
from ..tasks import find_task

Summary = Mapping[str, Any]
Row = Mapping[str, Any]
Figures = Mapping[str, tuple[str, str]]  # by heading, the key in a result row and its format

# Each is shown where some row has one.
_OFFENCES = {"unparsable": "unparsable", "opponent_illegal": "opponent illegal"}


class Table(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]


def headline(summary: Summary) -> str:
    first, last = summary["deals"]
    options = ", ".join(f"{key}={value}" for key, value in summary["options"].items())
    deals, count = f"deals {first:,} to {last:,}", summary.get("deal_count", last - first + 1)
    if count != last - first + 1:
        deals = f"{count:,} {'chosen ' * ('chosen' in summary)}{deals.replace(' ', ' from ', 1)}"
    source = f" of {summary['set']}" if summary["set"] else ""
    return (
        f"{summary['env']} ({options}), {deals}{source}, "
        f"seed {summary['seed']}; 95% intervals in brackets"
    )


def tables(summary: Summary) -> list[Table]:
    """The main one comes first."""
    task, opponent = find_task(summary["game"]), summary["results"][0]["opponent"]
    style, against = task.style, f" against {opponent}" if opponent else ""
    differences = [
        [*_who(row), *_who(row, "baseline"), show(row["difference"], f"+{style}")]
        for row in summary["differences"]
        if row["opponent"] == opponent
    ]
    across = [
        [*_who(row), str(len(row["runs"])), show(row["score"], style)]
        for row in summary["across_runs"]
        if row["opponent"] == opponent
    ]
    rated = [[*_who(row), show(row["rating"], ".0f")] for row in summary.get("ratings", ())]
    found = [
        *task.tables(summary),
        _cross_play(summary, task.score, style),
        Table("Ratings, on the Elo scale", ["agent", "track", "rating"], rated),
        Table(
            f"Paired differences{against}",
            ["agent", "track", "minus", "its track", "difference"],
            differences,
        ),
        Table(f"Across training runs{against}", ["agent", "track", "runs", "mean"], across),
        _helps(summary),
    ]
    return [table for table in found if table.rows]


def track_notes(summary: Summary) -> list[str]:
    """What each track in the tables means."""
    used = {_who(row)[1] for row in [*summary["results"], *summary.get("ratings", ())]}
    return [f"{track}: {meaning}" for track, meaning in TRACKS.items() if track in used]


def show(estimate: Any, style: str) -> str:
    if not isinstance(estimate, Mapping):
        return "-" if estimate is None else format(estimate, style)
    if estimate["low"] is None:
        return format(estimate["mean"], style)
    low, high = (format(estimate[end], style).rstrip("%") for end in ("low", "high"))
    return f"{estimate['mean']:{style}} [{low}, {high}]"


def main_results(summary: Summary) -> list[dict[str, Any]]:
    """The result rows against the first opponent."""
    results = summary["results"]
    return [row for row in results if row["opponent"] == results[0]["opponent"]]


def results_table(title: str, rows: Iterable[Row], figures: Figures) -> Table:
    cells = [
        [*_who(row), *(show(row.get(k), style) for k, style in figures.values())] for row in rows
    ]
    return Table(title, ["agent", "track", *figures], cells)


def scores_table(title: str, summary: Summary, figures: Figures) -> Table:
    """The main results, with the games that ended by an offence."""
    rows = main_results(summary)
    shown = {head: (key, "d") for key, head in _OFFENCES.items() if any(r.get(key) for r in rows)}
    return results_table(title, rows, {**figures, "illegal": ("illegal", "d"), **shown})


def print_tables(found: Iterable[Table], console: Console) -> None:
    for table in found:
        shown = rich.table.Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for index, name in enumerate(table.header):
            side: Any = "left" if index == 0 or name.endswith("track") else "right"
            shown.add_column(Text(name), justify=side, overflow="fold")
        for row in table.rows:
            shown.add_row(*map(Text, row))  # as Text, a name is never read as markup
        console.print(Text(f"\n{table.title}", "bold"))
        console.print(shown)


def as_text(summary: Summary) -> str:
    text = io.StringIO()
    print_tables(
        tables(summary), Console(file=text, width=500, force_jupyter=False, color_system=None)
    )
    warnings = [f"\nWarning: {warning}" for warning in summary.get("warnings", ())]
    return "".join([headline(summary), "\n", text.getvalue(), *warnings]).rstrip()


def _who(row: Row, key: str = "agent") -> list[str]:
    return [row[key], row.get("track" if key == "agent" else f"{key}_track", UNDECLARED)]


def _cross_play(summary: Summary, score: str, style: str) -> Table:
    opponents = list(dict.fromkeys(row["opponent"] for row in summary["results"]))
    rows: dict[str, list[str]] = {}
    for row in summary["results"] if len(opponents) > 1 else ():
        counts = {"illegal": "illegal", **_OFFENCES}.items()
        offences = "".join(f", {row[key]} {head}" for key, head in counts if row.get(key))
        rows.setdefault(row["agent"], _who(row)).append(show(row[score], style) + offences)
    title = f"Cross-play: the row's {score.replace('_', ' ')} at a table of the column"
    return Table(title, ["agent", "track", *opponents], list(rows.values()))


def _helps(summary: Summary) -> Table:
    """What each agent uses beside the bare observation and mask."""
    rows = [
        row | {key: "yes" if row.get(key) else None for key in ("useful_only", "handmade_inputs")}
        for row in main_results(summary)
    ]
    figures = {
        "useful moves only": ("useful_only", "s"),
        "hand-made inputs": ("handmade_inputs", "s"),
        "form": ("form", "s"),
        "budget": ("budget", ""),
        "simulated steps a game": ("simulated_steps", ",.0f"),
        "network evaluations a game": ("network_evaluations", ",.0f"),
    }
    used = {
        head: figure
        for head, figure in figures.items()
        if any(row.get(figure[0]) not in (None, "plain") for row in rows)
    }
    return results_table("Help in play", rows if used else [], used)
