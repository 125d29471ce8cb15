"""`pilegym train`, with a flag for each setting."""

import contextlib
import itertools
import os
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from pilegym.agents.extras import require_extra
from pilegym.envs.games import FRONTIER, SUITE, find_env
from pilegym.train.configs.config import (
    RECORD,
    TrainConfig,
    code_in,
    make_config,
    read_settings,
    refuse_code,
)
from pilegym.train.io.tables import shell_line

from . import shared
from .settings import parse_flags, parse_numbers, with_setting_flags

_SIZES = ("ranks", "spaces", "capacity", "players", "hand")  # `eval` has these flags too


@with_setting_flags()
def train(
    game: shared.GameArgument,
    config: Annotated[
        str | None,
        typer.Option(help="Read settings from this TOML file, or a packaged one. Flags win."),
    ] = None,
    out: Annotated[
        Path | None, shared.path_option("Write the run here.  [default: a new folder in runs/]")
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
    trust: Annotated[
        bool, typer.Option("--trust", help="Import the code that a stored run or opponent names.")
    ] = False,
    as_json: shared.JsonFlag = False,
    **flags: str | None,
) -> None:
    """Train an agent into a run folder. Your own network gets the defaults of mlp."""
    settings = parse_flags(flags)
    wanted = None if resume else make_config(game, config, trust=trust, **settings)
    if resume and (out is None or overwrite):
        raise ValueError("--resume needs the run folder as --out, and no --overwrite")
    if seeds is None and (workers, ray) != (1, None):
        raise ValueError(
            "--workers and --ray share out the runs of --seeds; for a single run see --threads"
        )
    if seeds is not None and "seed" in settings:
        raise ValueError("give --seed or --seeds, not both")
    numbers = None if seeds is None else parse_numbers("--seeds", seeds)
    require_extra("train", "training")

    from pilegym.train.runs.folder import RunFolder
    from pilegym.train.runs.training import train_into, train_seeds

    given_out, out = out, out or new_folder(game.removeprefix("pilegym:"))
    folders = [out] if numbers is None else [out / f"seed-{seed}" for seed in numbers]
    if wanted is None:  # what is not given again is as the run began
        begun = next(out.glob(f"seed-*/{RECORD}"), out / RECORD) if numbers else out / RECORD
        before = RunFolder(begun.parent).config()
        if before.env.id != find_env(game).id:
            raise ValueError(f"the run in {out} is for {before.game}, not for {game}")
        again = (read_settings(config) if config else {}) | settings
        wanted = before.replace(values=before.values | again, trust=trust)
        if not trust:
            refuse_code({k: v for k, v in wanted.values.items() if k not in settings}, begun)
    trusting = ["--trust"] * bool(trust or code_in(wanted.values))
    try:
        if numbers is None:
            train_into(wanted, out, resume, overwrite, progress=True)
        else:
            with shared.working_on(workers, ray) as pool:
                how = {"overwrite": overwrite, "resuming": resume, "progress": True}
                train_seeds(wanted, numbers, out, workers=pool, **how)
    except KeyboardInterrupt:
        hint = "Stopped before the run had begun. To start it, give the same command again."
        stored = [RunFolder(each).config() for each in folders if RunFolder(each).begun]
        seed = {"seed": wanted.run.seed} if seeds else {}
        if stored and (resume or all(each.replace(**seed) == wanted for each in stored)):
            kept = {"out": out, "seeds": seeds, "workers": workers if workers > 1 else None}
            kept |= {"ray": ray, "steps": settings.get("steps") if resume else None}
            kept |= {name: settings.get(name) for name in ("device", "threads") if resume}
            words = shell_line([*_as_flags(kept), *trusting])
            hint = f"Stopped. To go on: pilegym train {game} {words} --resume"
        print(hint, file=sys.stderr)
        raise
    finally:
        if given_out is None:
            with contextlib.suppress(OSError):
                os.removedirs(out)  # they are empty if the run was refused
    results = [RunFolder(folder).outcome() for folder in folders]
    if as_json:
        shared.print_json(results if seeds else results[0])
        return
    for result in (each for each in results if each["validation"] is not None):
        baselines = ", ".join(f"{name} {score:.3f}" for name, score in result["baselines"].items())
        beside = f" ({baselines})" if baselines else ""
        print(f"{result['run']}: best validation score {result['validation']:.3f}{beside}")
    # With a folder's bare name, `eval` might mean a shipped agent or a module.
    path = f"./{out}" if len(out.parts) == 1 and not out.anchor else out
    if wanted.env.id in SUITE + FRONTIER and _other_sizes(wanted, game):
        game = wanted.env.game.name  # since the id's test set fixes its table
    words = shell_line([*_as_flags({"agent": path} | _other_sizes(wanted, game)), *trusting])
    print(f"To benchmark it: pilegym eval {game} {words}")


def new_folder(name: str) -> Path:
    """Makes it at once, so that a run which starts at the same time takes the next."""
    for number in itertools.count(1):
        with contextlib.suppress(FileExistsError):
            (folder := Path("runs", f"{name}-{number}")).mkdir(parents=True)
            break
    return folder


def _other_sizes(config: TrainConfig, game: str) -> dict[str, Any]:
    table, usual = config.tables()[0], make_config(game).tables()[0]
    return {key: table[key] for key in _SIZES if table.get(key) != usual.get(key)}


def _as_flags(values: dict[str, Any]) -> list[str]:
    return [word for k, v in shared.given(**values).items() for word in (f"--{k}", str(v))]
