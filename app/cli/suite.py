"""`pilegym suite`, `pilegym compare` and `pilegym verify`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from pilegym.agents.extras import require_extra
from pilegym.train.io.files import check_writable
from pilegym.train.tables import print_tables

from . import shared

TasksOption = Annotated[
    list[str] | None,
    typer.Option("--task", help="Take this task alone. Repeat it for several.  [default: all six]"),
]


def compare(
    sources: Annotated[
        list[str],
        typer.Argument(
            metavar="RESULTS...",
            help="Results folders and baselines (mlp, relational, sb3), or two results files.",
        ),
    ],
    tasks: TasksOption = None,
    steps: Annotated[
        float | None,
        typer.Option(
            metavar="N", help="Compare the learning curves at this point.  [default: their end]"
        ),
    ] = None,
    as_json: shared.JsonFlag = False,
    report: Annotated[Path | None, typer.Option(help="Write an HTML page to this file.")] = None,
    overwrite: shared.OverwriteFlag = False,
) -> None:
    """Verify results of the suite, and compare them with 95% intervals."""
    if report:
        check_writable(report, overwrite)
        require_extra("report", "--report")

    from pilegym.train import suite

    comparison = suite.compare(*sources, tasks=tasks or None, steps=steps)
    if report:
        comparison.write_report(report, overwrite)
    if as_json:
        shared.print_json(comparison.summary)
    else:
        print(comparison.headline, *comparison.notes, sep="\n")
        print_tables(comparison.tables)


def verify(
    source: Annotated[
        str, typer.Argument(metavar="RESULTS", help="A results folder or file, or a baseline.")
    ],
) -> None:
    """Replay every stored game. Exit with 1, naming the first one that does not hold."""
    from pilegym.train.suite import results, verify

    results.locate(source)  # a mistyped path is a usage error, and no verdict
    try:
        print(verify(source))
    except ValueError as error:
        print(f"pilegym: {error}", file=sys.stderr)
        raise typer.Exit(1) from None
