"""`pilegym train`, with a flag for each setting of `TrainConfig`."""

import inspect
import itertools
import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

from pilegym.agents.extras import require_extra
from pilegym.train.config import SETTINGS, make_config, read_settings

from . import shared
from .settings import flag_for, parse_flags, parse_numbers


def train(
    game: shared.GameArgument,
    config: Annotated[
        str | None,
        typer.Option(help="Read settings from this TOML file, or a packaged one. Flags win."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="Write the run here.  [default: a new folder in runs/]")
    ] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Go on from the last checkpoint in --out.")
    ] = False,
    overwrite: shared.OverwriteFlag = False,
    seeds: Annotated[
        str | None, typer.Option(help="Make a run under --out for each of these seeds, as in 0-9.")
    ] = None,
    workers: shared.WorkersOption = 1,
    ray: shared.RayOption = None,
    as_json: shared.JsonFlag = False,
    **flags: str | None,
) -> None:
    """Train a PPO agent into a run folder."""
    settings = (read_settings(config) if config else {}) | parse_flags(shared.given(**flags))
    if settings.pop("game", game) != game:
        raise ValueError(f"{config} is not a config for {game}")
    wanted = make_config(game, **settings)
    if resume and (out is None or overwrite):
        raise ValueError("--resume needs the run folder as --out, and no --overwrite")
    if seeds is None and (workers, ray) != (1, None):
        raise ValueError(
            "--workers and --ray share out the runs of --seeds; for a single run see --threads"
        )
    if seeds is not None and flags["seed"] is not None:
        raise ValueError("give --seed or --seeds, not both")
    numbers = None if seeds is None else parse_numbers("--seeds", seeds)
    require_extra("train", "training")

    from pilegym.train.runs import training
    from pilegym.train.runs.folder import RECORD, RunFolder
    from pilegym.train.runs.seeds import train_seeds

    out = out or new_folder(game)
    if resume:  # what is not given again is as the run began
        records = [] if numbers is None else sorted(out.glob(f"seed-*/{RECORD}"))
        before = RunFolder(records[0].parent if records else out).config()
        wanted = make_config(**before.settings() | settings | {"game": before.game})
        if before.game != game:
            raise ValueError(f"the run in {out} is for {before.game}, not for {game}")
    try:
        if numbers is not None:
            with shared.working_on(workers, ray) as pool:
                runs = train_seeds(
                    wanted,
                    numbers,
                    out,
                    workers=pool,
                    overwrite=overwrite,
                    resuming=resume,
                    progress=True,
                )
        elif resume:
            RunFolder(out).check_same(wanted)
            runs = [training.resume(out, progress=True)]
        else:
            runs = [training.train(wanted, out, overwrite=overwrite, progress=True)]
    except KeyboardInterrupt:
        kept = shared.given(out=out, seeds=seeds, workers=workers if workers > 1 else None, ray=ray)
        again = " ".join(f"--{name} {shlex.quote(str(value))}" for name, value in kept.items())
        print(f"Stopped. To go on: pilegym train {game} {again} --resume", file=sys.stderr)
        raise
    results = [RunFolder(run).outcome() for run in runs]
    if as_json:
        shared.print_json(results if seeds else results[0])
        return
    for result in results:
        baselines = ", ".join(f"{name} {score:.3f}" for name, score in result["baselines"].items())
        print(f"{result['run']}: best validation score {result['validation']:.3f} ({baselines})")
    print(f"To benchmark it: pilegym eval {game} --agent {out}")


def new_folder(name: str) -> Path:
    folders = (Path("runs", f"{name}-{number}") for number in itertools.count(1))
    return next(folder for folder in folders if not folder.exists())


# Typer reads the signature, so the dataclass stays the only list of settings.
_OWN = list(inspect.signature(train).parameters.values())[:-1]
train.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
    _OWN + [flag_for(name) for name in SETTINGS if name != "game"]
)
