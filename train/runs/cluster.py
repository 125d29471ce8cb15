"""Training runs on a cluster that shares no disk with the caller.

A job takes a run from one checkpoint to the next, and the caller writes the run folder. So a dead
node or Ctrl-C costs no more than it does on one machine, and a job can safely be repeated.
"""

import contextlib
import copy
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from ..config import TrainConfig
from ..io.progress import progress_bar
from ..jobs import Workers
from ..learning.learner import make_learner
from ..tasks import find_task
from . import training
from .folder import Checkpoint, RunFolder


def train_on_cluster(
    configs: Mapping[Path, TrainConfig],
    begun: Collection[Path],
    workers: Workers,
    overwrite: bool,
    progress: bool,
) -> None:
    """Train into each folder, going on with those in `begun`. The configs differ in seed alone."""
    config = next(iter(configs.values()))
    opponents = find_task(config.game).training().named_agents(config)
    needs = {"cpus": config.threads, "gpus": int(config.device.startswith("cuda"))}
    checkpoints: dict[Path, Checkpoint | None] = dict.fromkeys(configs)

    def steps(path: Path) -> int:
        checkpoint = checkpoints[path]
        return checkpoint.steps if checkpoint else 0

    with contextlib.ExitStack() as locks:
        for path in begun:
            run = RunFolder(path)
            locks.enter_context(run.locked())
            checkpoints[path] = checkpoint = run.load()
            if checkpoint is not None:
                run.publish(checkpoint)
        total, done = config.total_steps, sum(map(steps, configs))
        with progress_bar(config.game, total * len(configs), progress, done) as bar:
            while paths := [path for path in configs if steps(path) < total]:
                jobs = ((configs[path], opponents, checkpoints[path]) for path in paths)
                results = workers.map(_train_a_stage, jobs, nogil=False, **needs)
                for path, checkpoint in zip(paths, results, strict=True):
                    run = RunFolder(path)
                    if path not in begun and checkpoints[path] is None:
                        # Only now, so that an old run outlives a cluster that refuses the work.
                        locks.enter_context(run.locked())
                        run.check_free(overwrite)
                        run.begin(configs[path])
                    run.save(checkpoint)
                    checkpoints[path] = checkpoint
                    bar.reach(sum(map(steps, configs)))
                    bar.say(f"{path}: {checkpoint.describe(total)}")


def _train_a_stage(
    config: TrainConfig, opponents: Mapping[str, Any], checkpoint: Checkpoint | None
) -> Checkpoint:
    with_agents = copy.copy(config)
    vars(with_agents).update(opponents)  # `load` takes an agent wherever it takes a name
    with training.own_torch(config):
        learner = make_learner(with_agents)
        if checkpoint is None:
            checkpoint = training.first_checkpoint(learner)
            checkpoint.settings = config.settings()
        else:
            training.restore(learner, checkpoint)
        training.train_stage(learner, checkpoint)
    return checkpoint
