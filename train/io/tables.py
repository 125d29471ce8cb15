"""Plain text for the terminal and reports alike: tables, users' names and commands."""

import io
import shlex
import subprocess
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TextIO

import rich.table
from rich import box
from rich.console import Console
from rich.text import Text

Summary = Mapping[str, Any]
Result = Mapping[str, Any]  # one agent against one opponent
Headings = Mapping[str, tuple[str, str]]  # by heading, the key in a result and its format


class TextTable(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]


def printable(text: str) -> str:
    """A name from someone else's file must not bring control codes to the terminal."""
    return "".join(each if each.isprintable() else "?" for each in text)


def shell_line(words: Sequence[str]) -> str:
    return subprocess.list2cmdline(words) if sys.platform == "win32" else shlex.join(words)


def show(estimate: Any, style: str) -> str:
    """A number, or an estimate with its interval."""
    if not isinstance(estimate, Mapping):
        return "-" if estimate is None else format(estimate, style)
    if estimate["low"] is None:
        return format(estimate["mean"], style)
    low, high = (format(estimate[end], style).rstrip("%") for end in ("low", "high"))
    return f"{estimate['mean']:{style}} [{low}, {high}]"


def main_results(summary: Summary, key: str = "results") -> list[dict[str, Any]]:
    """The rows under `key` that are against the first opponent."""
    return [row for row in summary[key] if row["opponent"] == summary["results"][0]["opponent"]]


def results_table(title: str, rows: Iterable[Result], metrics: Headings) -> TextTable:
    cells = [
        [row["agent"], row["track"], *(show(row.get(k), style) for k, style in metrics.values())]
        for row in rows
    ]
    return TextTable(title, ["agent", "track", *metrics], cells)


def scores_table(title: str, summary: Summary, metrics: Headings) -> TextTable:
    """The main results, with the games that the agent forfeited."""
    rows = main_results(summary)
    forfeits = ["illegal", "unparsable"][: 1 + any(row.get("unparsable") for row in rows)]
    return results_table(title, rows, {**metrics, **{key: (key, "d") for key in forfeits}})


def print_tables(tables: Iterable[TextTable], file: TextIO | None = None) -> None:
    console = Console(file=file, force_terminal=False, force_jupyter=False) if file else Console()
    if not console.is_terminal:
        console.width = 500  # a file or a pipe gets whole lines
    for table in tables:
        shown = rich.table.Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for index, name in enumerate(table.header):
            side: Any = "left" if index == 0 or name.endswith("track") else "right"
            shown.add_column(Text(printable(name)), justify=side, overflow="fold")
        for row in table.rows:
            shown.add_row(*(Text(printable(cell)) for cell in row))  # Text is never markup
        console.print(Text(f"\n{printable(table.title)}", "bold"))
        console.print(shown)


def tables_as_text(tables: Iterable[TextTable]) -> str:
    print_tables(tables, text := io.StringIO())
    return text.getvalue()
