"""An evaluation's summary as tables of plain text, for the terminal and the report alike."""

from collections.abc import Mapping
from typing import Any, NamedTuple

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
    opponent = summary["results"][0]["opponent"]
    if opponent is None:
        found, style, against = _pile_on(summary), ".1%", ""
    else:
        found, style, against = _steal_the_pile(summary, opponent), ".3f", f" against {opponent}"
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


def show(estimate: Mapping[str, Any] | None, style: str) -> str:
    if estimate is None:
        return "-"
    if estimate["low"] is None:
        return format(estimate["mean"], style)
    low, high = (format(estimate[end], style).rstrip("%") for end in ("low", "high"))
    return f"{estimate['mean']:{style}} [{low}, {high}]"


def _pile_on(summary: Summary) -> list[Table]:
    wins = [
        [
            row["agent"],
            show(row["win_rate"], ".1%"),
            show(row["share_of_solvable"], ".1%"),
            str(row["illegal"]),
        ]
        for row in summary["results"]
    ]
    wins.append(["(ceiling)", show(summary["solvable"], ".1%"), "", ""])
    play = [
        [
            row["agent"],
            show(row["excess_moves"], ".1f"),
            show(row["losing_move"], ".1f"),
            str(row["timeouts"]),
        ]
        for row in summary["results"]
    ]
    return [
        Table("Games won", ["agent", "win rate", "of the solvable", "illegal"], wins),
        Table("Play", ["agent", "moves above shortest", "losing move", "timeouts"], play),
    ]


def _steal_the_pile(summary: Summary, opponent: str) -> list[Table]:
    main = [
        [
            row["agent"],
            show(row["win_share"], ".3f"),
            show(row["cards"], ".1f"),
            str(row["illegal"]),
        ]
        for row in summary["results"]
        if row["opponent"] == opponent
    ]
    even = 1 / summary["options"]["players"]
    title = f"Against {opponent} (an even share is {even:.3f})"
    found = [Table(title, ["agent", "win share", "cards", "illegal"], main)]
    opponents = list(dict.fromkeys(row["opponent"] for row in summary["results"]))
    if len(opponents) > 1:
        cross: dict[str, list[str]] = {}
        for row in summary["results"]:
            cross.setdefault(row["agent"], [row["agent"]]).append(show(row["win_share"], ".3f"))
        title = "Cross-play: the row's win share at a table of the column"
        found.append(Table(title, ["agent", *opponents], list(cross.values())))
    return found
