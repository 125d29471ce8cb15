"""`pilegym suite`, `pilegym compare` and `pilegym verify`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from pilegym.agents.extras import require_extra
from pilegym.train.configs.config import all_settings, read_settings
from pilegym.train.io.tables import print_tables, printable, shell_line
from pilegym.train.suite.protocol import PROTOCOL_OF, PROTOCOLS, SETTINGS, STEPS, check_tasks

from . import shared
from .settings import parse_flags, with_setting_flags

TasksOption = Annotated[
    list[str] | None,
    typer.Option(
        "--task", metavar="ID", help="Take this task alone, or these.  [default: all six]"
    ),
]
ProtocolOption = Annotated[
    str | None,
    typer.Option(
        metavar="|".join(PROTOCOLS),
        help="Take this protocol.  [default: that of the tasks or results, or else suite-v1]",
    ),
]


@with_setting_flags(omit=all_settings().keys() - SETTINGS, only="raw")
def suite(
    out: Annotated[Path, typer.Option(help="Keep the results and the runs in this folder.")],
    protocol: ProtocolOption = None,
    tasks: TasksOption = None,
    seeds: Annotated[
        int | None, typer.Option(metavar="N", help="Train from the seeds 0 to N-1.  [default: 5]")
    ] = None,
    seed: Annotated[
        list[int] | None, typer.Option(metavar="N", help="Train from this seed alone, or these.")
    ] = None,
    config: Annotated[
        Path | None, shared.path_option("Read settings from this TOML file. Flags win.")
    ] = None,
    deterministic: shared.DeterministicFlag = None,
    workers: shared.WorkersOption = 1,
    ray: shared.RayOption = None,
    **flags: str | None,
) -> None:
    """Train on every task and seed of a protocol, and score it on the test sets.

    Here the defaults are --policy relational, --steps 1e6 and --validation-deals 0. The same
    command goes on from where it stopped.
    """
    if seed and seeds is not None:
        raise ValueError("give --seed or --seeds, not both")
    settings = (read_settings(config) if config else {}) | parse_flags(flags)
    protocol = PROTOCOL_OF[check_tasks(tasks or None, protocol)[0]]
    chosen = shared.given(tasks=tasks or None, seeds=seed or seeds, deterministic=deterministic)
    require_extra("train", "training")

    from pilegym.train.suite import baselines, run

    try:
        with shared.working_on(workers, ray) as pool:
            run(out, protocol=protocol, workers=pool, progress=True, **chosen, **settings)
    except KeyboardInterrupt:
        print("Stopped. The same command goes on from here.", file=sys.stderr)
        raise
    steps = int(settings.get("steps", STEPS))
    words = baselines(protocol, steps)
    words += [word for task in tasks or () for word in ("--task", task)] or ["--protocol", protocol]
    words += ["--steps", str(steps)] if steps != STEPS else []
    print(f"To compare it: pilegym compare {printable(shell_line([str(out), *words]))}")


def compare(
    sources: Annotated[
        list[str],
        typer.Argument(
            metavar="RESULTS...",
            help="Results folders and baselines, or two results files. NAME=RESULTS sets a label.",
        ),
    ],
    protocol: ProtocolOption = None,
    tasks: TasksOption = None,
    steps: Annotated[
        float | None,
        typer.Option(
            metavar="N", help="Compare the learning curves at this point.  [default: their end]"
        ),
    ] = None,
    as_json: shared.JsonFlag = False,
    report: Annotated[
        list[Path] | None,
        typer.Option(
            help="Write a table (.tex, .md), a figure (.pdf, .svg, .png) or an .html page."
        ),
    ] = None,
    overwrite: shared.OverwriteFlag = False,
) -> None:
    """Verify results of the suite, and compare them with 95% intervals."""
    from pilegym.train.suite.comparison import check_report, compare

    paths = dict.fromkeys(check_report(path, overwrite) for path in report or ())
    comparison = compare(*sources, tasks=tasks or None, steps=steps, protocol=protocol)
    for path in paths:
        comparison.write_report(path, overwrite)
    if as_json:
        shared.print_json(comparison.summary)
    else:
        print(comparison.headline)
        print_tables(comparison.tables)


def verify(
    source: Annotated[
        str, typer.Argument(metavar="RESULTS", help="A results folder or file, or a baseline.")
    ],
    protocol: Annotated[str | None, typer.Option(help="Keep to this protocol.")] = None,
) -> None:
    """Replay every stored game. Exit with 1, naming the first one that does not hold."""
    from pilegym.train.suite import sources, verify

    sources.locate(source)  # a mistyped word exits with 2, not 1
    check_tasks(None, protocol)
    try:
        print(verify(source, protocol))
    except ValueError as error:
        print(f"pilegym: {printable(str(error))}", file=sys.stderr)
        raise typer.Exit(1) from None
