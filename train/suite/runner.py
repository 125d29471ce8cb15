"""Our trainer on every task and seed of a protocol."""

import itertools
import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ...agents.loading import load
from ...envs.core import checks
from ...envs.core.paths import user_path
from ..configs.config import ALIASES, TrainConfig, make_config
from ..evaluation.evaluate import evaluate
from ..evaluation.results import blaming
from ..io.files import write_atomically
from ..jobs import Workers
from ..runs.trainer import Trainer, first_checkpoint
from ..runs.training import agent_at, train_runs
from .fingerprints import fingerprint
from .folders import SETTINGS_FILE, Fingerprints, mean_score, play, same_network, save
from .protocol import CURVE, SEEDS, SETTINGS, STEPS, TASKS, Point, check_tasks, normalised
from .sources import Source, result_files

_LOCAL = ("device", "threads", "checkpoint_every", "validation_deals")  # may differ between runs


def run(
    folder: Source,
    *,
    protocol: str | None = None,
    tasks: str | Sequence[str] | None = None,
    seeds: int | Sequence[int] = SEEDS,
    deterministic: bool | None = None,
    workers: int | Workers = 1,
    progress: bool = False,
    **settings: Any,
) -> None:
    """Train on each task from each seed, and record it at the points of `CURVE`.

    The same call goes on from where it stopped. Calls for other tasks or seeds may share the
    folder meanwhile, if their settings are the same.

    Args:
        folder: The results folder. The run folders go into its `runs/`.
        protocol: "suite-v1" or "frontier-v1". The default is that of `tasks`, or else the first.
        tasks: Some tasks of one protocol. The default is all six.
        seeds: How many seeds, counted from 0, or a list of them.
        deterministic: Whether the networks play their best move or sample, as in `evaluate`.
        workers: A number of processes, or a `Workers`, which may stand for a Ray cluster.
        progress: Whether to report on stderr.
        settings: The trainer's, as `make_config` takes them. `algorithm` is "ppo" (the
            default) or "pqn", `policy` is "relational" (the default), "mlp" or a network class,
            and `steps` is a million by default.
    """
    checks.known_keys("setting of the suite", settings, [*SETTINGS, *ALIASES])
    folder, chosen = user_path(folder), check_tasks(tasks, protocol)
    if deterministic is not None:
        checks.flag("deterministic", deterministic)
    numbers: Any = seeds
    if not checks.is_list(seeds):
        numbers = range(checks.whole_number("seeds", seeds, 1, 1000))
    workers = Workers.of(workers)
    usual: dict[str, Any] = {"policy": "relational", "steps": STEPS, "validation_deals": 0}
    first = make_config(TASKS[0], **usual | settings).with_objects()
    # One task's defaults hold for all, as the protocols ask.
    values = {name: value for name, value in first.settings().items() if name in SETTINGS}
    curve = [steps for steps in CURVE if steps < values["steps"]] + [values["steps"]]
    configs = {
        Path(folder, "runs", task, f"seed-{seed}"): TrainConfig(
            task, objects=first.objects, seed=seed, save_at=curve, **values
        )
        for seed in numbers
        for task in chosen
    }
    if not configs:
        raise ValueError("give at least one seed")
    shared = {n: v for n, v in values.items() if n not in _LOCAL} | {"deterministic": deterministic}
    shared = _claim(folder, shared, {config.game: config for config in configs.values()})
    left = {path: config for path, config in configs.items() if _unscored(folder, config)}
    if progress and len(left) < len(configs):
        print(
            f"{len(configs) - len(left)} of {len(configs)} runs are done already.", file=sys.stderr
        )
    jobs = ((folder, path, config, shared) for path, config in left.items())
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
    done = {path.name.removesuffix(".gz") for path in result_files(folder, [config.game])}
    return [point for point in points if point.file_name not in done]


def _train_and_score(
    progress: bool, folder: Path, out: Path, config: TrainConfig, settings: Mapping[str, Any]
) -> str:
    _check_network(config, settings)  # a worker imports the class anew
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
        line = f"{point}: normalised score {normalised(point.task, mean_score(evaluation)):z.3f}"
    return line


def _claim(
    folder: Path, settings: dict[str, Any], configs: Mapping[str, TrainConfig]
) -> dict[str, Any]:
    """Note the folder's settings, or refuse others than it has. Returns those that it has."""
    path, config = folder / SETTINGS_FILE, next(iter(configs.values()))
    if result_files(folder) and not path.exists():
        raise ValueError(f"{folder} holds results that `pilegym suite` did not make")
    if not path.exists():  # one update first, so that settings which fail do not bind the folder
        next(_trial(config).updates())
    for each in configs.values():
        _check_plays(each)
    network = {"network": _fingerprints(config, configs)} if ":" in config.run.policy else {}
    if not path.exists():  # another process may have been faster
        write_atomically(path, json.dumps(settings | network, indent=2) + "\n")
    with blaming(path):
        stored: dict[str, Any] = json.loads(path.read_bytes())
        # A setting that is newer than the folder had its default.
        given = {name: stored[name] for name in ("algorithm", "policy") if name in stored}
        had = make_config(config.game, **given).settings() | stored
        for name, value in settings.items():
            if had[name] != value:
                raise ValueError(
                    f"this folder has {name} = {had[name]}, not {value}. Give the settings "
                    "that it began with, or choose another folder"
                )
        _check_network(config, stored)
    return stored


def _check_network(config: TrainConfig, stored: Mapping[str, Any]) -> None:
    if ":" not in (name := config.run.policy):
        return
    if "network" not in stored:
        raise ValueError(f"this folder does not say what {name} was: choose another folder")
    if not same_network(stored["network"], _fingerprints(config, stored["network"])):
        raise ValueError(
            f"{name} has changed since this folder began. Undo the edit, or choose another folder"
        )


def _trial(config: TrainConfig) -> Trainer:
    trial = config.replace(device="cpu", seed=0, validation_deals=0)
    return Trainer(trial, first_checkpoint(trial))


def _check_plays(config: TrainConfig) -> None:
    """A network that is tied to its training table would otherwise fail only after the training."""
    model = _trial(config).learner.model
    try:
        evaluate(config.game, model.agent(model.weights()), deals=1)
    except (ValueError, RuntimeError) as error:
        raise ValueError(
            f"{config.run.policy} cannot play the test set of {config.game} ({error}). Name the "
            "other tasks with --task (or tasks=)"
        ) from error


def _fingerprints(config: TrainConfig, tasks: Iterable[str]) -> Fingerprints:
    values = {name: value for name, value in config.settings().items() if name in SETTINGS}
    trials = {task: TrainConfig(task, objects=config.objects, **values) for task in tasks}
    return {t: fingerprint(_trial(each).learner.model.network, t) for t, each in trials.items()}
