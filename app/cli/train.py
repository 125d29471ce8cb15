"""`pilegym train`, with a flag for each setting of `TrainConfig`."""

import contextlib
import inspect
import itertools
import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from pilegym.agents.extras import require_extra
from pilegym.train.config import SETTINGS, make_config, read_settings
from pilegym.train.io.shell import shell_line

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
        bool, typer.Option("--resume", help="Go on with the run in --out; --steps makes it longer.")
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
    """Train an agent into a run folder."""
    settings = (read_settings(config) if config else {}) | parse_flags(shared.given(**flags))
    if settings.pop("game", game) != game:
        raise ValueError(f"{config} is not a config for {game}")
    wanted = None if resume else make_config(game, **settings)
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

    given_out, out = out, out or new_folder(game)
    folders = [out] if numbers is None else [out / f"seed-{seed}" for seed in numbers]
    if wanted is None:  # what is not given again is as the run began
        begun = [] if numbers is None else sorted(out.glob(f"seed-*/{RECORD}"))
        before = RunFolder(begun[0].parent if begun else out).config()
        if before.game != game:
            raise ValueError(f"the run in {out} is for {before.game}, not for {game}")
        wanted = make_config(**before.settings() | settings)

    def records() -> set[tuple[int, int]]:
        found = [(path / RECORD).stat() for path in folders if (path / RECORD).exists()]
        return {(each.st_ino, each.st_mtime_ns) for each in found}

    replaced = set() if resume else records()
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
            runs = [training.resume(out, progress=True, steps=wanted.steps)]
        else:
            runs = [training.train(wanted, out, overwrite=overwrite, progress=True)]
    except KeyboardInterrupt:
        hint = "Stopped before the run had begun. To start it, give the same command again."
        if records() and not records() & replaced:
            kept = {"out": out, "seeds": seeds, "workers": workers if workers > 1 else None}
            kept |= {"ray": ray, "steps": settings.get("steps") if resume else None}
            again = [word for k, v in shared.given(**kept).items() for word in (f"--{k}", str(v))]
            hint = f"Stopped. To go on: pilegym train {game} {shell_line(again)} --resume"
        print(hint, file=sys.stderr)
        raise
    finally:
        if given_out is None:
            with contextlib.suppress(OSError):
                os.removedirs(out)  # they are empty if the run was refused
    results = [RunFolder(run).outcome() for run in runs]
    if as_json:
        shared.print_json(results if seeds else results[0])
        return
    for result in results:
        baselines = ", ".join(f"{name} {score:.3f}" for name, score in result["baselines"].items())
        beside = f" ({baselines})" if baselines else ""
        print(f"{result['run']}: best validation score {result['validation']:.3f}{beside}")
    words = ["--agent", str(out), *["--trust"] * (":" in wanted.policy)]
    print(f"To benchmark it: pilegym eval {game} {shell_line(words)}")


def new_folder(name: str) -> Path:
    """Makes it at once, so that a run which starts at the same time takes the next."""
    for number in itertools.count(1):
        with contextlib.suppress(FileExistsError):
            (folder := Path("runs", f"{name}-{number}")).mkdir(parents=True)
            break
    return folder


# Typer reads the signature, so the dataclass stays the only list of settings.
_OWN = list(inspect.signature(train).parameters.values())[:-1]
train.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
    _OWN + [flag_for(name) for name in SETTINGS if name != "game"]
)
