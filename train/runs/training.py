"""Training into a run folder: learn for a while, validate, save a checkpoint, and again."""

import contextlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ...agents.network_agent import NetworkAgent
from ...agents.networks import build_agent
from ...agents.neural.weights import unpack
from ..config import RECORD, TrainConfig, refuse_code
from ..io.progress import progress_bar
from .folder import SAVED, RunFolder
from .trainer import Trainer, first_checkpoint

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
        callback: Gets a dict of each update's metrics, with `validation` at a checkpoint. If it
            returns False, the run saves its weights and stops, and `resume` can finish it.
    """
    return train_into(config, Path(out), False, overwrite, progress, callback)


def resume(
    out: str | Path,
    *,
    progress: bool = False,
    steps: int | None = None,
    callback: Callback | None = None,
    trust: bool = False,
) -> Path:
    """Go on from a run's last checkpoint. On the CPU it goes as if it had never stopped.

    Args:
        out: The run folder.
        progress: Whether to show a bar and each validation score on stderr.
        steps: A greater length for the whole run. The learning rate goes on as in a run of that
            length.
        callback: As for `train`.
        trust: Allows the network and the opponents that the run names to be imported, which can
            run any code.
    """
    config = RunFolder(out).config()
    if not trust:
        refuse_code(config.values, Path(out, RECORD))
    config = config.replace(steps=config.run.steps if steps is None else steps, trust=trust)
    return train_into(config, Path(out), True, False, progress, callback)


def train_into(
    config: TrainConfig,
    out: Path,
    resuming: bool,
    overwrite: bool,
    progress: bool,
    callback: Callback | None = None,
) -> Path:
    """Begin a run, or go on with one that has this config."""
    folder, total = RunFolder(out), config.run.total_steps
    with contextlib.ExitStack() as held:
        if resuming:
            folder.check_same(config)
            held.enter_context(folder.locked())
        else:
            folder.check_free(overwrite)
        trainer = Trainer(config, (resuming and folder.load()) or first_checkpoint(config))
        before, updates = trainer.checkpoint, trainer.updates()
        bar = held.enter_context(progress_bar(config.game, total, progress, before.steps))
        metrics = next(updates, None)  # no file is touched until one update has gone well
        if not resuming:
            held.enter_context(folder.locked())
            folder.check_free(overwrite)
        held.enter_context(folder.writing(config, before, new=not resuming))
        while metrics:
            folder.log(metrics)
            bar.reach(trainer.learner.steps)
            if at_checkpoint := trainer.checkpoint.steps == trainer.learner.steps:
                folder.save(trainer.checkpoint)
                bar.say(f"{out}: {trainer.checkpoint.describe(total)}")
            answer = callback(dict(metrics)) if callback else None
            if answer is not None and not answer:
                if not at_checkpoint:  # resuming goes back to the last, so as to add no validation
                    folder.save(trainer.checkpoint)
                    folder.publish(trainer.take_checkpoint(metrics))
                break
            metrics = next(updates, None)
    return out


def agent_at(out: str | Path, config: TrainConfig, steps: int) -> NetworkAgent:
    """The agent that a run of this config kept for one of its `save_at` step counts."""
    tensors, header = unpack("weights", Path(out, SAVED.format(steps)))
    if header["network"]["policy"] != config.run.policy:
        raise ValueError(f"{out} holds no run of the policy {config.run.policy}")
    own_class = config.with_objects().objects.get(config.run.policy)
    agent = build_agent(config.env.game, tensors, header["network"], cls=own_class)
    agent.track, agent.trained_on_test_deals = header["track"], header["trained_on_test_deals"]
    return agent
