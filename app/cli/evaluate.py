"""`pilegym eval` and `pilegym rebuild-sets`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from pilegym.agents.extras import require_extra
from pilegym.train.io.files import check_writable

from . import shared


def evaluate(
    game: shared.GameArgument,
    agent: Annotated[
        list[str] | None,
        typer.Option(
            "--agent",
            "-a",
            help="Enter a name, run folder, weights file, SB3 .zip or module:callable. Repeat it "
            "for several.  [default: the heuristics and ppo]",
        ),
    ] = None,
    opponent: Annotated[
        list[str] | None,
        typer.Option(
            help="Give the other seats of Steal the Pile to this agent. Repeat it for several.  "
            "[default: counting, and each agent if there are several]"
        ),
    ] = None,
    deals: Annotated[
        str | None,
        typer.Option(help="Play the first N deals, or those from A-B.  [default: the whole set]"),
    ] = None,
    ranks: shared.RanksOption = None,
    spaces: shared.SpacesOption = None,
    mask: shared.MaskOption = None,
    players: shared.PlayersOption = None,
    decks: shared.DecksOption = None,
    seed: Annotated[int, typer.Option(help="Seed the agents' random choices.")] = 0,
    budget: shared.BudgetOption = None,
    batch_size: Annotated[int, typer.Option(help="Play this many games at once.")] = 1000,
    workers: shared.WorkersOption = 1,
    ray: shared.RayOption = None,
    trust: shared.TrustFlag = False,
    as_json: shared.JsonFlag = False,
    csv: Annotated[Path | None, typer.Option(help="Write a row per game to this file.")] = None,
    report: Annotated[Path | None, typer.Option(help="Write an HTML page to this file.")] = None,
    overwrite: shared.OverwriteFlag = False,
) -> None:
    """Play agents on the benchmark deals, and print their results with 95% intervals."""
    for path in filter(None, (csv, report)):
        check_writable(path, overwrite)
    if report:
        require_extra("report", "--report")
        if csv and csv.resolve() == report.resolve():
            raise ValueError("--csv and --report name the same file")

    from pilegym.train.benchmark import evaluation
    from pilegym.train.episodes import games_csv

    with shared.working_on(workers, ray) as pool:
        result = evaluation.evaluate(
            game,
            agent or None,
            opponents=opponent or None,
            deals=None if deals is None else shared.deal_range(deals),
            seed=seed,
            batch_size=batch_size,
            workers=pool,
            trust=trust,
            progress=True,
            **shared.given(
                budget=budget, ranks=ranks, spaces=spaces, mask=mask, players=players, decks=decks
            ),
        )
    (shared.print_json if as_json else shared.print_summary)(result.summary)
    if csv:
        games_csv.write_games(result, csv)
    if report:
        from pilegym.train.benchmark.report import write_report

        write_report(result, report)


def rebuild_sets(
    folder: Annotated[Path, typer.Argument(help="Write them here; a clone has them in seeds/.")],
) -> None:
    """Compute the benchmark's deals and answers anew."""
    from pilegym.train import jobs, sets

    for path in sets.rebuild(folder, jobs.Workers(os.cpu_count() or 1)):
        print(path)
