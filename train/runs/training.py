"""Training into run folders: one run here, or several in processes or on a cluster."""

import contextlib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ...agents.network_agent import NetworkAgent
from ...agents.networks import build_agent, with_history
from ...agents.neural.weights import unpack
from ...envs.core.paths import user_path
from ..configs.config import RECORD, TrainConfig, refuse_code
from ..io.progress import progress_bar
from ..jobs import Workers
from ..learning.learner import Metrics
from .folder import SAVED, RunFolder, RunWriter
from .trainer import Checkpoint, Trainer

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
        overwrite: Whether a run that is there may be replaced.
        progress: Whether to show a bar and each validation score on stderr.
        callback: Gets a dict of each update's metrics, with `validation` at a checkpoint. If it
            returns False, the run saves its weights and stops, and `resume` can finish it.
    """
    return train_into(config, user_path(out), False, overwrite, progress, callback)


def resume(
    out: str | Path,
    *,
    progress: bool = False,
    steps: int | None = None,
    callback: Callback | None = None,
    trust: bool = False,
    device: str | None = None,
    threads: int | None = None,
) -> Path:
    """Go on from a run's last checkpoint. On the same device it goes as if it had never stopped.

    Args:
        progress: Whether to show a bar and each validation score on stderr.
        steps: A greater length for the whole run. The learning rate goes on as in a run of that
            length.
        callback: Gets each update's metrics, as in `train`.
        trust: Allows the network and the opponents that the run names to be imported, which can
            run any code.
        device: Another device to go on with.
        threads: Another number of threads.
    """
    out = user_path(out)
    config = RunFolder(out).config()
    if not trust:
        refuse_code(config.values, Path(out, RECORD))
    changes = {"steps": steps, "device": device, "threads": threads}
    config = config.replace(**{k: v for k, v in changes.items() if v is not None}, trust=trust)
    return train_into(config, out, True, False, progress, callback)


def train_into(
    config: TrainConfig,
    out: Path,
    resuming: bool,
    overwrite: bool,
    progress: bool,
    callback: Callback | None = None,
) -> Path:
    """Begin a run, or go on with one that has this config."""
    total = config.run.total_steps
    with (
        RunWriter(config, out, resuming, overwrite) as writer,
        progress_bar(config.game, total, progress, writer.start.steps) as bar,
    ):
        trainer = Trainer(config, writer.start)
        if writer.start.steps == total:
            writer.open()
        for metrics in trainer.updates():
            writer.log(metrics)
            bar.reach(trainer.learner.steps)
            if at_checkpoint := trainer.checkpoint.steps == trainer.learner.steps:
                writer.save(trainer.checkpoint)
                bar.say(f"{out}: {trainer.checkpoint.describe(total)}")
            answer = callback(dict(metrics)) if callback else None
            if answer is not None and not answer:
                if not at_checkpoint:  # `resume` goes back to the last, so as to add no validation
                    writer.publish(trainer.take_checkpoint(metrics))
                break
    return out


def train_seeds(
    config: TrainConfig,
    seeds: Sequence[int],
    out: str | Path,
    *,
    workers: int | Workers = 1,
    overwrite: bool = False,
    resuming: bool = False,
    progress: bool = False,
) -> list[Path]:
    """Train a config from each seed, in place of its own, and return the folders `out/seed-N`.

    Args:
        workers: A number of processes, or a `Workers`, which may stand for a Ray cluster.
        overwrite: Whether runs that are there may be replaced.
        resuming: Whether runs that have begun go on. The others start.
        progress: Whether to show a bar and each validation score on stderr.
    """
    if not len(seeds) or len(set(seeds)) < len(seeds):
        raise ValueError("give at least one seed, and none twice")
    if RunFolder(out := user_path(out)).begun:
        raise ValueError(f"{out} holds a single run; choose another folder for the seeds")
    configs = {Path(out, f"seed-{seed}"): config.replace(seed=seed) for seed in seeds}
    return train_runs(configs, workers, overwrite, resuming, progress)


def train_runs(
    configs: Mapping[Path, TrainConfig],
    workers: int | Workers = 1,
    overwrite: bool = False,
    resuming: bool = False,
    progress: bool = False,
) -> list[Path]:
    """Train each config into its folder, as `train_seeds` does."""
    workers = Workers.of(workers)
    runs = [(each, path, resuming and RunFolder(path).begun) for path, each in configs.items()]
    for config, path, begun in runs:
        RunFolder(path).check(config, begun, overwrite)
    if workers.ray is None or not runs:
        return list(workers.map(train_into, ((*run, overwrite, progress) for run in runs)))
    with contextlib.ExitStack() as held:
        writers = [held.enter_context(RunWriter(*run, overwrite)) for run in runs]
        train_on_cluster(writers, workers, progress)
    return list(configs)


def train_on_cluster(writers: list[RunWriter], workers: Workers, progress: bool = False) -> None:
    """A job takes a run from one checkpoint to the next, and only the caller writes files.

    So the nodes need no shared disk, and the job of one that dies can safely be repeated.
    """
    run = writers[0].config.run
    on_gpu = run.device.startswith("cuda") or (run.device == "auto" and workers.cluster_gpus() > 0)
    device = "cuda" if on_gpu else run.device  # a job sees only the GPU that is reserved for it
    sent = {each: each.config.with_objects().replace(device=device) for each in writers}
    at = {each: each.start for each in writers}
    ends = {each: each.config.run.total_steps for each in writers}
    for finished in (each for each in writers if at[each].steps == ends[each]):
        finished.open()
    done = sum(each.steps for each in at.values())
    with progress_bar("training", sum(ends.values()), progress, done) as bar:
        while going := [each for each in writers if at[each].steps < ends[each]]:
            jobs = ((sent[each], at[each]) for each in going)
            results = workers.map(_next_checkpoint, jobs, cpus=run.threads, gpus=int(on_gpu))
            for writer, (checkpoint, updates) in zip(going, results, strict=True):
                for metrics in updates:
                    writer.log(metrics)
                writer.save(checkpoint)
                bar.advance(checkpoint.steps - at[writer].steps)
                bar.say(f"{writer.path}: {checkpoint.describe(ends[writer])}")
                at[writer] = checkpoint


def _next_checkpoint(config: TrainConfig, before: Checkpoint) -> tuple[Checkpoint, list[Metrics]]:
    trainer, updates = Trainer(config, before), []
    for metrics in trainer.updates():
        updates.append(metrics)
        if trainer.checkpoint.steps > before.steps:
            break
    return trainer.checkpoint, updates


def agent_at(out: str | Path, config: TrainConfig, steps: int) -> NetworkAgent:
    """The agent that a run of this config kept for one of its `save_at` step counts."""
    tensors, header = unpack("weights", Path(out, SAVED.format(steps)))
    if header["network"]["policy"] != config.run.policy:
        raise ValueError(f"{out} holds no run of the policy {config.run.policy}")
    own_class = config.with_objects().objects.get(config.run.policy)
    agent = build_agent(config.env.game, tensors, header["network"], cls=own_class)
    return with_history(agent, header)
