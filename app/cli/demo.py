"""`pilegym demo`."""

from pathlib import Path
from typing import Annotated

import typer

from pilegym.agents.extras import require_extra
from pilegym.train.benchmark.tables import headline, tables

from . import shared
from .train import new_folder


def demo(
    out: Annotated[
        Path | None, typer.Option(help="Put the runs here.  [default: a new folder under runs/]")
    ] = None,
    scale: Annotated[
        float, typer.Option(min=0.001, max=5, help="Multiply the steps and the deals by this.")
    ] = 1.0,
    as_json: shared.JsonFlag = False,
) -> None:
    """Train an agent for each game, and show it beside the baselines and the shipped agent."""
    require_extra("train", "the demo")

    from pilegym.demo import run_demo

    out = out or new_folder("demo")
    summaries = run_demo(out, scale)
    if as_json:
        shared.print_json(summaries)
        return
    for summary in summaries.values():
        print(f"\n{headline(summary)}")
        shared.print_tables(tables(summary)[:1])
    print(f"\nThe new agents and their learning curves are in {out}.")
