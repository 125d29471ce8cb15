"""Our PPO on every task and seed of the suite."""

import itertools
import json
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ...agents.loading import load
from ...envs.core import checks
from ..configs.config import ALIASES, TrainConfig, make_config
from ..evaluation.results import blaming
from ..io.files import write_atomically
from ..jobs import Workers
from ..runs.trainer import Trainer, first_checkpoint
from ..runs.training import agent_at, train_runs
from .folders import SETTINGS_FILE, Source, mean_score, play, result_files, save
from .protocol import CURVE, SEEDS, SETTINGS, STEPS, TASKS, Point, check_tasks, normalised

_LOCAL = ("device", "threads", "checkpoint_every", "validation_deals")  # may differ between runs


def run(
    folder: Source,
    *,
    tasks: str | Sequence[str] | None = None,
    seeds: int | Sequence[int] = SEEDS,
    deterministic: bool | None = None,
    workers: int | Workers = 1,
    progress: bool = False,
    **settings: Any,
) -> None:
    """Train plain PPO on each task from each seed, and record it at the points of `CURVE`.

    The same call goes on from where it stopped. Calls for other tasks or seeds may share the
    folder meanwhile, if their settings are the same.

    Args:
        folder: The results folder. The run folders go into its `runs/`.
        tasks: Some of `TASKS`. The default is all six.
        seeds: How many seeds, counted from 0, or a list of them.
        deterministic: Whether the networks play their best move or sample, as in `evaluate`.
        workers: A number of processes, or a `Workers`, which may stand for a Ray cluster.
        progress: Whether to report on stderr.
        settings: The trainer's, as `make_config` takes them. `policy` is "relational" (the
            default), "mlp" or a network class, and `steps` is a million by default.
    """
    checks.known_keys("setting of the suite", settings, [*SETTINGS, *ALIASES])
    if deterministic is not None:
        checks.flag("deterministic", deterministic)
    numbers: Any = seeds
    if not checks.is_list(seeds):
        numbers = range(checks.whole_number("seeds", seeds, 1, 1000))
    workers = Workers.of(workers)
    usual: dict[str, Any] = {"policy": "relational", "steps": STEPS, "validation_deals": 0}
    first = make_config(TASKS[0], **usual | settings).with_objects()
    # The first task's defaults hold for all six, as the protocol asks.
    values = {name: first.settings()[name] for name in SETTINGS}
    curve = [steps for steps in CURVE if steps < values["steps"]] + [values["steps"]]
    configs = {
        Path(folder, "runs", task, f"seed-{seed}"): TrainConfig(
            task, objects=first.objects, seed=seed, save_at=curve, **values
        )
        for seed in numbers
        for task in check_tasks(tasks)
    }
    if not configs:
        raise ValueError("give at least one seed")
    shared = {n: v for n, v in values.items() if n not in _LOCAL} | {"deterministic": deterministic}
    _claim(Path(folder), shared, next(iter(configs.values())))
    left = {path: config for path, config in configs.items() if _unscored(Path(folder), config)}
    if progress and len(left) < len(configs):
        print(
            f"{len(configs) - len(left)} of {len(configs)} runs are done already.", file=sys.stderr
        )
    jobs = ((Path(folder), path, config, shared) for path, config in left.items())
    if workers.ray is None:
        lines = workers.map(_train_and_score, ((progress, *job) for job in jobs), ordered=False)
    else:  # the nodes share no disk with us, so the weights come back and are scored here
        train_runs(left, workers, resuming=True, progress=progress)
        lines = itertools.starmap(_score, jobs)
    for done, line in enumerate(lines, len(configs) - len(left) + 1):
        if progress:
            print(f"[{done}/{len(configs)}] {line}", file=sys.stderr)


def _unscored(folder: Path, config: TrainConfig) -> list[Point]:
    points = [Point(config.game, config.run.seed, steps) for steps in config.run.save_at]
    return [point for point in points if not any(folder.glob(f"{point.file_name}*"))]


def _train_and_score(
    progress: bool, folder: Path, out: Path, config: TrainConfig, settings: Mapping[str, Any]
) -> str:
    train_runs({out: config}, resuming=True, progress=progress)
    return _score(folder, out, config, settings)


def _score(folder: Path, out: Path, config: TrainConfig, settings: Mapping[str, Any]) -> str:
    """Record the points of a finished run's curve, and describe the last."""
    line = f"{out} was scored by another process"
    for point in _unscored(folder, config):
        kept = agent_at(out, config, point.steps)
        agent = load(point.task, kept, deterministic=settings["deterministic"])
        evaluation = play(point, {config.run.policy: agent})
        save(evaluation, point, folder / point.file_name, settings)
        line = f"{point}: normalised score {normalised(point.task, mean_score(evaluation)):.3f}"
    return line


def _claim(folder: Path, settings: Mapping[str, Any], config: TrainConfig) -> None:
    """Note the folder's settings, or refuse others than it has."""
    path = folder / SETTINGS_FILE
    if result_files(folder) and not path.exists():
        raise ValueError(f"{folder} holds results that `pilegym suite` did not make")
    if not path.exists():  # one update first, so that settings which fail do not bind the folder
        trial = config.replace(device="cpu")
        next(Trainer(trial, first_checkpoint(trial)).updates())
    if not path.exists():  # another process may have been faster
        write_atomically(path, json.dumps(settings, indent=2) + "\n")
    with blaming(path):
        stored = json.loads(path.read_bytes())
        for name, value in settings.items():
            if stored[name] != value:
                raise ValueError(
                    f"this folder has {name} = {stored[name]}, not {value}. Give the settings "
                    "that it began with, or choose another folder"
                )
