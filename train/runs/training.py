"""Training: learn for a while, validate, save a checkpoint, and again."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import torch

from ..config import TrainConfig
from ..io.progress import progress_bar
from ..learning.learner import Learner, make_learner
from .folder import Checkpoint, RunFolder


def train(
    config: TrainConfig, out: str | Path, *, overwrite: bool = False, progress: bool = False
) -> Path:
    """Train an agent into the new run folder `out`, which `agents.load` then opens.

    Args:
        config: The settings, from `make_config`.
        out: The run folder.
        overwrite: Whether a run that is there may be replaced.
        progress: Whether to show a bar and each validation score on stderr.
    """
    run = RunFolder(Path(out))
    run.check_free(overwrite)
    with own_torch(config):
        learner = make_learner(config)  # before any file is touched: it may refuse the config
        checkpoint = first_checkpoint(learner)
        with run.locked():
            run.check_free(overwrite)
            run.begin(config)
            _train_to_the_end(learner, checkpoint, run, progress)
    return run.path


def resume(out: str | Path, *, progress: bool = False) -> Path:
    """Go on from a run's last checkpoint, exactly as if it had never stopped.

    Args:
        out: The run folder.
        progress: Whether to show a bar and each validation score on stderr.
    """
    run = RunFolder(Path(out))
    config = run.config()
    with own_torch(config), run.locked():
        checkpoint = run.load()
        learner = make_learner(config)
        if checkpoint is None:
            checkpoint = first_checkpoint(learner)
        else:
            restore(learner, checkpoint)
            run.publish(checkpoint)
        _train_to_the_end(learner, checkpoint, run, progress)
    return run.path


def _train_to_the_end(
    learner: Learner, checkpoint: Checkpoint, run: RunFolder, progress: bool
) -> None:
    config = learner.config
    with progress_bar(config.game, config.total_steps, progress, checkpoint.steps) as bar:
        while checkpoint.steps < config.total_steps:
            train_stage(learner, checkpoint, bar.reach)
            run.save(checkpoint)
            bar.say(f"{run.path}: {checkpoint.describe(config.total_steps)}")


def train_stage(
    learner: Learner, checkpoint: Checkpoint, on_progress: Callable[[int], None] = lambda _: None
) -> None:
    """Learn until the next checkpoint is due, validate, and bring `checkpoint` up to date."""
    config = learner.config
    stage = max(1, round(config.checkpoint_every / config.rollout_size)) * config.rollout_size
    last = checkpoint.history[-1] if checkpoint.history else {"seconds": 0, "cpu_seconds": 0}
    started, cpu_started = time.perf_counter(), time.process_time()
    for figures in learner.learn(min(stage, config.total_steps - checkpoint.steps)):  # noqa: B007
        on_progress(learner.steps)
    checkpoint.latest, checkpoint.state = learner.weights(), learner.state()
    checkpoint.optimizer = learner.optimizer_state()
    row = {
        "steps": learner.steps,
        "validation": learner.validate(learner.agent(checkpoint.latest)),
        "seconds": last["seconds"] + time.perf_counter() - started,
        "cpu_seconds": last["cpu_seconds"] + time.process_time() - cpu_started,
        "time": time.time(),
    }
    checkpoint.history.append(row | figures)
    if checkpoint.best_row is checkpoint.history[-1]:
        checkpoint.best = checkpoint.latest


def first_checkpoint(learner: Learner) -> Checkpoint:
    return Checkpoint(learner.config.settings(), learner.description, learner.baselines())


def restore(learner: Learner, checkpoint: Checkpoint) -> None:
    learner.network.load_state_dict(checkpoint.latest)
    learner.load_optimizer_state(checkpoint.optimizer)
    learner.steps = checkpoint.steps
    learner.load_state(checkpoint.state)


@contextmanager
def own_torch(config: TrainConfig) -> Iterator[None]:
    """Sets torch's threads for a run, and afterwards puts them and its generator back."""
    before = torch.get_num_threads()
    torch.set_num_threads(config.threads)
    try:
        with torch.random.fork_rng(devices=[]):
            yield
    finally:
        torch.set_num_threads(before)
