"""An evaluation's summary as a headline and tables, for the terminal and the report alike."""

from typing import TextIO

from ..games.registry import find_task
from ..io.tables import (
    Summary,
    TextTable,
    main_results,
    print_tables,
    printable,
    results_table,
    show,
)

_HELPS = {
    "mode": ("mode", "s"),
    "useful moves only": ("useful_only", "s"),
    "engineered features": ("handmade_inputs", "s"),
    "trained on test deals": ("trained_on_test_deals", "s"),
    "form": ("form", "s"),
    "budget": ("budget", ""),
    "simulated steps a game": ("simulated_steps", ",.0f"),
    "network evaluations a game": ("network_evaluations", ",.0f"),
    "calls": ("calls", ","),
}


def print_summary(summary: Summary, file: TextIO | None = None) -> None:
    print(headline(summary), file=file)
    print_tables(tables(summary), file)
    for warning in summary["warnings"]:
        print(f"\nWarning: {printable(warning)}", file=file)


def headline(summary: Summary) -> str:
    first, last = summary["deals"]
    options = ", ".join(f"{key}={value}" for key, value in summary["options"].items())
    deals, count = f"deals {first:,} to {last:,}", summary.get("deal_count", last - first + 1)
    if count != last - first + 1:
        deals = f"{count:,} {'chosen ' * ('chosen' in summary)}{deals.replace(' ', ' from ', 1)}"
    source = f" of {summary['set']}" if summary["set"] else ""
    return printable(
        f"{summary['env']} ({options}), {deals}{source}, "
        f"seed {summary['seed']}; 95% intervals in brackets"
    )


def tables(summary: Summary) -> list[TextTable]:
    """The main one comes first."""
    task, opponent = find_task(summary["game"]), summary["results"][0]["opponent"]
    style, against = task.style, f" against {opponent}" if opponent else ""

    difference = {
        "minus": ("baseline", "s"),
        "its track": ("baseline_track", "s"),
        "difference": ("difference", f"+{style}"),
    }
    across = [{**row, "runs": len(row["runs"])} for row in main_results(summary, "across_runs")]
    differences = main_results(summary, "differences")
    found = [
        *task.tables(summary),
        _cross_play(summary, task.score, style),
        results_table(
            "Ratings, on the Elo scale", summary["ratings"], {"rating": ("rating", ".0f")}
        ),
        results_table(f"Paired differences{against}", differences, difference),
        results_table(
            f"Across training runs{against}",
            across,
            {"runs": ("runs", "d"), "mean": ("score", style)},
        ),
        _helps(summary),
    ]
    return [table for table in found if table.rows]


def _cross_play(summary: Summary, score: str, style: str) -> TextTable:
    opponents = list(dict.fromkeys(row["opponent"] for row in summary["results"]))
    rows: dict[str, list[str]] = {}
    for row in summary["results"] if len(opponents) > 1 else ():
        forfeits = [f"{row[key]} {key}" for key in ("illegal", "unparsable") if row.get(key)]
        cell = ", ".join([show(row[score], style), *forfeits])
        rows.setdefault(row["agent"], [row["agent"], row["track"]]).append(cell)
    title = f"Cross-play: the row's {score.replace('_', ' ')} at a table of the column"
    return TextTable(title, ["agent", "track", *opponents], list(rows.values()))


def _helps(summary: Summary) -> TextTable:
    """How each agent plays, and what it uses beside the bare observation and mask."""
    rows = [
        {key: "yes" if value is True else value or None for key, value in row.items()}
        for row in main_results(summary)
    ]
    used = {
        heading: metric
        for heading, metric in _HELPS.items()
        if any(row.get(metric[0]) not in (None, "plain") for row in rows)
    }
    return results_table("Help in play", rows if used else [], used)
