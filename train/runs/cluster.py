"""Training runs on a cluster that shares no disk with the caller.

A job takes a run from one checkpoint to the next, and the caller writes the run folder. So a dead
node or Ctrl-C costs no more than it does on one machine, and a job can safely be repeated.
"""

import contextlib
import copy
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from ...agents.neural import registry
from ..config import TrainConfig
from ..io.progress import progress_bar
from ..jobs import Workers
from ..learning.learner import make_learner
from ..tasks import find_task
from . import training
from .folder import Checkpoint, RunFolder
from .start import Start, find_start


def train_on_cluster(
    configs: Mapping[Path, TrainConfig],
    begun: Collection[Path],
    workers: Workers,
    overwrite: bool,
    progress: bool,
) -> None:
    """Train into each folder, going on with those in `begun`. The configs differ in seed alone."""
    config = next(iter(configs.values()))
    # What the settings name, since the nodes may lack the files
    named = dict(find_task(config.game).training().named_agents(config))
    classes = {config.policy: registry.user_class(config.policy)} if ":" in config.policy else {}
    on_gpu = config.device.startswith("cuda") or (
        config.device == "auto" and workers.cluster_gpus()
    )
    if on_gpu:
        named["device"] = "cuda"  # a job sees only the GPU that is reserved for it
    needs = {"cpus": config.threads, "gpus": int(bool(on_gpu))}
    checkpoints: dict[Path, Checkpoint | None] = dict.fromkeys(configs)

    def steps(path: Path) -> int:
        checkpoint = checkpoints[path]
        return checkpoint.steps if checkpoint else 0

    with contextlib.ExitStack() as locks:
        for path in begun:
            run = RunFolder(path)
            locks.enter_context(run.locked())
            checkpoints[path] = run.reopen(configs[path])
        start = None if all(checkpoints.values()) else find_start(config)
        total, done = config.total_steps, sum(map(steps, configs))
        with progress_bar(config.game, total * len(configs), progress, done) as bar:
            while paths := [path for path in configs if steps(path) < total]:
                jobs = (
                    (configs[path], named, classes, checkpoints[path] or start) for path in paths
                )
                results = workers.map(_train_a_stage, jobs, nogil=False, **needs)
                for path, (checkpoint, updates) in zip(paths, results, strict=True):
                    run = RunFolder(path)
                    if path not in begun and checkpoints[path] is None:
                        # Only now, so that an old run outlives a cluster that refuses the work.
                        locks.enter_context(run.locked())
                        run.check_free(overwrite)
                        run.begin(configs[path])
                    for figures in updates:
                        run.events.add_update(steps(path), figures)
                    run.save(checkpoint)
                    checkpoints[path] = checkpoint
                    bar.reach(sum(map(steps, configs)))
                    bar.say(f"{path}: {checkpoint.describe(total)}")


def _train_a_stage(
    config: TrainConfig, named: dict[str, Any], classes: dict[str, Any], before: Checkpoint | Start
) -> tuple[Checkpoint, list[dict[str, float]]]:
    """The next checkpoint, and the figures of each update."""
    registry.GIVEN_CLASSES.update(classes)
    as_here = copy.copy(config)
    vars(as_here).update(named)  # `load` takes an agent wherever it takes a name
    with training.own_torch(config):
        learner = make_learner(as_here)
        if isinstance(before, Start):
            before = training.first_checkpoint(learner, before)
            before.settings = config.settings()
        else:
            training.restore(learner, before)
        stage = training.Stage(learner, before)
        updates = list(stage.updates())
        return stage.checkpoint(), updates
