"""Training: learn for a while, validate, save a checkpoint, and again."""

import dataclasses
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch

from ..config import TrainConfig
from ..io.progress import progress_bar
from ..learning.learner import Learner, make_learner
from .folder import Checkpoint, RunFolder
from .start import Start, find_start

Callback = Callable[[dict[str, float]], Any]


def train(
    config: TrainConfig,
    out: str | Path,
    *,
    overwrite: bool = False,
    progress: bool = False,
    callback: Callback | None = None,
) -> Path:
    """Train an agent into the new run folder `out`, which `agents.load` then opens.

    Args:
        config: The settings, from `make_config`.
        out: The run folder.
        overwrite: Whether a run that is there may be replaced.
        progress: Whether to show a bar and each validation score on stderr.
        callback: Gets a dict of each update's figures, with `validation` at a checkpoint. If it
            returns False, the run saves its weights and stops, and `resume` can finish it.
    """
    run = RunFolder(Path(out))
    run.check_free(overwrite)
    with own_torch(config):
        start = find_start(config)  # before any file is touched, since it may refuse the config
        learner = make_learner(config)
        checkpoint = first_checkpoint(learner, start)
        with run.locked():
            run.check_free(overwrite)
            run.begin(config)
            if config.init:  # whose source may change, or be the run that has just been replaced
                run.save(checkpoint)
            _train_to_the_end(learner, checkpoint, run, progress, callback)
    return run.path


def resume(
    out: str | Path,
    *,
    progress: bool = False,
    steps: int | None = None,
    callback: Callback | None = None,
) -> Path:
    """Go on from a run's last checkpoint. On the CPU it goes as if it had never stopped.

    Args:
        out: The run folder.
        progress: Whether to show a bar and each validation score on stderr.
        steps: A greater length for the whole run. The learning rate goes on as in a run of that
            length.
        callback: As for `train`.
    """
    run = RunFolder(Path(out))
    config = run.config()
    if steps is not None:
        config = dataclasses.replace(config, steps=steps)
    with own_torch(config), run.locked():
        learner = make_learner(config)
        checkpoint = run.reopen(config)
        if checkpoint is None:
            checkpoint = first_checkpoint(learner, find_start(config))
        else:
            restore(learner, checkpoint)
        _train_to_the_end(learner, checkpoint, run, progress, callback)
    return run.path


def _train_to_the_end(
    learner: Learner,
    checkpoint: Checkpoint,
    run: RunFolder,
    progress: bool,
    callback: Callback | None,
) -> None:
    config = learner.config
    with progress_bar(config.game, config.total_steps, progress, checkpoint.steps) as bar:
        while checkpoint.steps < config.total_steps:
            stage = Stage(learner, checkpoint)
            for figures in stage.updates():
                run.events.add_update(checkpoint.steps, figures)
                bar.reach(learner.steps)
                if learner.steps == stage.end:
                    run.save(checkpoint := stage.checkpoint())
                    bar.say(f"{run.path}: {checkpoint.describe(config.total_steps)}")
                    figures = checkpoint.history[-1]
                answer = callback(dict(figures)) if callback else None
                if answer is not None and not answer:
                    if learner.steps < stage.end:
                        # The stage's games are lost, so only its start can be resumed exactly.
                        run.save(checkpoint)
                        run.publish(stage.checkpoint())
                    return


class Stage:
    """The learning between two checkpoints."""

    def __init__(self, learner: Learner, before: Checkpoint) -> None:
        config = learner.config
        updates = max(1, round(config.checkpoint_every / config.rollout_size))
        self.end = min(before.steps + updates * config.rollout_size, config.total_steps)
        self._learner, self._before = learner, before
        self._started = time.perf_counter(), time.process_time()

    def updates(self) -> Iterator[dict[str, float]]:
        for figures in self._learner.learn(self.end - self._before.steps):
            self._figures = {"steps": self._learner.steps, "time": time.time()} | figures
            yield self._figures

    def checkpoint(self) -> Checkpoint:
        """Validate the learner as it stands."""
        learner, history = self._learner, self._before.history
        last = history[-1] if history else {"seconds": 0, "cpu_seconds": 0}
        after = _with_tensors(self._before, learner)
        row = {
            "steps": learner.steps,
            "validation": learner.validate(learner.agent(after.latest)),
            "seconds": last["seconds"] + time.perf_counter() - self._started[0],
            "cpu_seconds": last["cpu_seconds"] + time.process_time() - self._started[1],
        }
        after.history = [*history, row | self._figures]
        if after.best_row is after.history[-1]:
            after.best = after.latest
        return after


def first_checkpoint(learner: Learner, start: Start) -> Checkpoint:
    if start.tensors is not None:
        learner.start_from(start.tensors)
    described = learner.config.settings(), learner.description, learner.baselines(), start.track
    return _with_tensors(Checkpoint(*described), learner)


def _with_tensors(checkpoint: Checkpoint, learner: Learner) -> Checkpoint:
    return dataclasses.replace(
        checkpoint,
        latest=learner.weights(averaged=True),
        unaveraged=learner.weights() if learner.config.averaging else {},
        optimizer=learner.optimizer_state(),
        state={name: tensor.cpu().clone() for name, tensor in learner.state().items()},
    )


def restore(learner: Learner, checkpoint: Checkpoint) -> None:
    learner.averaged.load_state_dict(checkpoint.latest)
    learner.network.load_state_dict(checkpoint.unaveraged or checkpoint.latest)
    learner.load_optimizer_state(checkpoint.optimizer)
    learner.steps = checkpoint.steps
    if checkpoint.steps:
        learner.load_state({name: tensor.clone() for name, tensor in checkpoint.state.items()})


@contextmanager
def own_torch(config: TrainConfig) -> Iterator[None]:
    """Sets torch's threads for a run, and afterwards puts them and its generator back."""
    before = torch.get_num_threads()
    torch.set_num_threads(config.threads)
    try:
        with torch.random.fork_rng(devices=[]):
            yield
    except (MemoryError, RuntimeError) as error:
        if isinstance(error, RuntimeError) and "allocate" not in str(error):
            raise
        raise ValueError(
            "the run needs more memory than there is: lower num_envs, rollout_steps, batch_size "
            "or width"
        ) from error
    finally:
        torch.set_num_threads(before)
