"""The demo: a short training run for each game, measured beside the agents in the box."""

import math
import os
from pathlib import Path
from typing import Any

from pilegym.envs.games import GAMES, Game
from pilegym.train.benchmark.evaluation import default_agents, evaluate
from pilegym.train.config import make_config
from pilegym.train.jobs import Workers
from pilegym.train.runs.training import train
from pilegym.train.tasks import find_task

_DEALS = 2000


def run_demo(out: Path, scale: float) -> dict[str, dict[str, Any]]:
    """Each game's evaluation summary. The games run side by side if there are cores for it."""
    jobs = [(game, out / name, scale) for name, game in GAMES.items()]
    for _, folder, _ in jobs:
        if folder.exists():
            raise ValueError(f"{folder} exists already; choose another --out")
    workers = Workers(min(len(jobs), os.cpu_count() or 1))
    return dict(zip(GAMES, workers.map(_train_and_evaluate, jobs), strict=True))


def _train_and_evaluate(game: Game, folder: Path, scale: float) -> dict[str, Any]:
    full = make_config(game.name, f"{game.name}-short")
    sizes = {name: math.ceil(getattr(full, name) * scale) for name in ("steps", "validation_deals")}
    train(make_config(game.name, f"{game.name}-short", **sizes), folder, progress=True)
    agents: dict[str, Any] = {name: name for name in default_agents(game)}
    agents |= {"ppo (shipped)": agents.pop("ppo"), "ppo (just trained)": folder}
    opponents = find_task(game).usual_opponent
    return evaluate(game, agents, opponents=opponents, deals=math.ceil(_DEALS * scale)).summary
