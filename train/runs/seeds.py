"""One config trained from several seeds, into `seed-N` folders side by side."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

from ..config import TrainConfig
from ..jobs import Workers
from .cluster import train_on_cluster
from .folder import RECORD, RunFolder
from .training import resume, train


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
    if not len(seeds):
        raise ValueError("give at least one seed")
    if len(set(seeds)) < len(seeds):
        raise ValueError("seeds lists a seed twice")
    workers = Workers.of(workers)
    configs = {Path(out, f"seed-{seed}"): dataclasses.replace(config, seed=seed) for seed in seeds}
    begun = [path for path in configs if resuming and (path / RECORD).exists()]
    for path, own in configs.items():
        if path in begun:
            RunFolder(path).check_same(own)
        else:
            RunFolder(path).check_free(overwrite)
    if workers.ray is not None:
        train_on_cluster(configs, begun, workers, overwrite, progress)
        return list(configs)
    jobs = ((own, path, path in begun, overwrite, progress) for path, own in configs.items())
    return list(workers.map(_train_one, jobs))


def _train_one(
    config: TrainConfig, out: Path, begun: bool, overwrite: bool, progress: bool
) -> Path:
    if begun:
        return resume(out, progress=progress, steps=config.steps)
    return train(config, out, overwrite=overwrite, progress=progress)
