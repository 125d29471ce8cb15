"""`pilegym demo`: a short training run for each game, measured beside the shipped agents."""

import math
import os
from pathlib import Path
from typing import Annotated, Any

import typer

from pilegym.agents.extras import require_extra
from pilegym.envs.games import GAMES
from pilegym.train.configs.config import make_config
from pilegym.train.games.registry import find_task
from pilegym.train.jobs import Workers

from . import shared
from .train import new_folder

_DEALS = 2000


def demo(
    out: Annotated[
        Path | None, shared.path_option("Put the runs here.  [default: a new folder under runs/]")
    ] = None,
    scale: Annotated[
        float, typer.Option(min=0.001, max=5, help="Multiply the steps and the deals by this.")
    ] = 1.0,
    as_json: shared.JsonFlag = False,
) -> None:
    """Train an agent for each game, and show it beside the baselines and the shipped agent."""
    require_extra("train", "the demo")
    from pilegym.train.evaluation.printout import headline, tables
    from pilegym.train.io.tables import print_tables

    out = out or new_folder("demo")
    for folder in (out / game for game in GAMES if (out / game).exists()):
        raise ValueError(f"{folder} exists already; choose another --out")
    workers = Workers(min(len(GAMES), os.cpu_count() or 1))
    jobs = [(game, out / game, scale) for game in GAMES]
    summaries = dict(zip(GAMES, workers.map(_train_and_evaluate, jobs), strict=True))
    if as_json:
        shared.print_json(summaries)
        return
    for summary in summaries.values():
        print(f"\n{headline(summary)}")
        print_tables(tables(summary)[:1])
    print(f"\nThe new agents and their learning curves are in {out}.")


def _train_and_evaluate(game: str, folder: Path, scale: float) -> dict[str, Any]:
    from pilegym.train.evaluation.evaluate import evaluate
    from pilegym.train.evaluation.players import default_agents
    from pilegym.train.runs.training import train

    full, task = make_config(game, f"{game}-short"), find_task(game)
    sizes = {name: math.ceil(getattr(full, name) * scale) for name in ("steps", "validation_deals")}
    train(full.replace(**sizes), folder, progress=True)
    agents: dict[str, Any] = {name: name for name in default_agents(task.game)}
    agents |= {"ppo (shipped)": agents.pop("ppo"), "ppo (just trained)": folder}
    deals = math.ceil(_DEALS * scale)
    return evaluate(game, agents, opponents=task.usual_opponent, deals=deals).summary
