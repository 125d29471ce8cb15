"""Several runs side by side: in processes, or on a cluster that shares no disk with the caller.

A cluster's job takes a run from one checkpoint to the next, and the caller writes the run folder.
So a dead node or Ctrl-C costs no more than on one machine, and a job can safely be repeated.
"""

import contextlib
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from ..config import TrainConfig
from ..io.progress import progress_bar
from ..jobs import Workers
from ..learning.learner import Metrics
from .folder import RunFolder
from .trainer import Checkpoint, Trainer, first_checkpoint
from .training import train_into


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
    """Train a config from each seed into `out/seed-N`, and return those folders.

    Args:
        config: The settings, whose own seed is not used.
        seeds: The seeds.
        out: The folder for the runs.
        workers: A number of processes, or a `Workers`, which may stand for a Ray cluster.
        overwrite: Whether runs that are there may be replaced.
        resuming: Whether runs that have begun go on. The others start.
        progress: Whether to show a bar and each validation score on stderr.
    """
    if not len(seeds) or len(set(seeds)) < len(seeds):
        raise ValueError("give at least one seed, and none twice")
    if RunFolder(out).begun:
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
    """Train each config into its folder. The other arguments are those of `train_seeds`."""
    workers = Workers.of(workers)
    begun = [path for path in configs if resuming and RunFolder(path).begun]
    for path, config in configs.items():
        if path in begun:
            RunFolder(path).check_same(config)
        else:
            RunFolder(path).check_free(overwrite)
    if workers.ray is not None and configs:
        train_on_cluster(configs, begun, workers, overwrite, progress)
        return list(configs)
    jobs = ((config, path, path in begun, overwrite, progress) for path, config in configs.items())
    return list(workers.map(train_into, jobs))


def train_on_cluster(
    configs: Mapping[Path, TrainConfig],
    begun: Collection[Path],
    workers: Workers,
    overwrite: bool,
    progress: bool,
) -> None:
    """Train into each folder, going on with those in `begun`. All use one kind of device."""
    run = next(iter(configs.values())).run
    on_gpu = run.device.startswith("cuda") or (run.device == "auto" and workers.cluster_gpus() > 0)
    device = "cuda" if on_gpu else run.device  # a job sees only the GPU that is reserved for it
    sent = {path: each.with_objects().replace(device=device) for path, each in configs.items()}
    totals = {path: each.run.total_steps for path, each in configs.items()}
    folders, at, writing = {path: RunFolder(path) for path in configs}, {}, set(begun)
    with contextlib.ExitStack() as held:
        for path, config in configs.items():
            if path in begun:
                held.enter_context(folders[path].locked())
            at[path] = (path in begun and folders[path].load()) or first_checkpoint(config)
            if path in begun:
                held.enter_context(folders[path].writing(config, at[path], new=False))
        done = sum(each.steps for each in at.values())
        bar = held.enter_context(progress_bar("training", sum(totals.values()), progress, done))
        while paths := [path for path in configs if at[path].steps < totals[path]]:
            jobs = ((sent[path], at[path]) for path in paths)
            results = workers.map(_next_checkpoint, jobs, cpus=run.threads, gpus=int(on_gpu))
            for path, (checkpoint, updates) in zip(paths, results, strict=True):
                folder = folders[path]
                if path not in writing:  # only now, so an old run outlives a cluster's refusal
                    held.enter_context(folder.locked())
                    folder.check_free(overwrite)
                    held.enter_context(folder.writing(configs[path], at[path], new=True))
                    writing.add(path)
                for metrics in updates:
                    folder.log(metrics)
                folder.save(checkpoint)
                bar.advance(checkpoint.steps - at[path].steps)
                bar.say(f"{path}: {checkpoint.describe(totals[path])}")
                at[path] = checkpoint


def _next_checkpoint(config: TrainConfig, before: Checkpoint) -> tuple[Checkpoint, list[Metrics]]:
    trainer, updates = Trainer(config, before), []
    for metrics in trainer.updates():
        updates.append(metrics)
        if trainer.checkpoint.steps > before.steps:
            break
    return trainer.checkpoint, updates
