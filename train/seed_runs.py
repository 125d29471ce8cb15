"""One config trained from several seeds, into `seed-N` folders side by side."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

from .config import TrainConfig
from .jobs import Workers
from .ppo import resume, train
from .run_folder import RECORD, RunFolder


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
    """Returns the run folders. With `resuming`, runs that have begun go on and the others start."""
    if len(set(seeds)) < len(seeds):
        raise ValueError("seeds lists a seed twice")
    workers = workers if isinstance(workers, Workers) else Workers(workers)
    jobs = []
    for seed in seeds:
        own, run = dataclasses.replace(config, seed=seed), RunFolder(Path(out, f"seed-{seed}"))
        begun = resuming and (run.path / RECORD).exists()
        if begun:
            run.check_same(own)
        else:
            run.check_free(overwrite)
        jobs.append((own, run.path, begun, overwrite, progress))
    return list(workers.map(_train_one, jobs))


def _train_one(
    config: TrainConfig, out: Path, begun: bool, overwrite: bool, progress: bool
) -> Path:
    if begun:
        return resume(out, progress=progress)
    return train(config, out, overwrite=overwrite, progress=progress)
