"""`pilegym eval` and `pilegym rebuild-sets`."""

import os
import sys
import warnings
from pathlib import Path
from typing import Annotated

import typer

from pilegym.envs.core.paths import user_path
from pilegym.envs.games import GAMES
from pilegym.train.io.files import check_writable, real_path
from pilegym.train.io.tables import printable
from pilegym.train.jobs import Workers

from . import shared


def evaluate(
    game: shared.GameArgument,
    agent: Annotated[
        list[str] | None,
        typer.Option(
            "--agent",
            "-a",
            help="Enter a name, run folder, weights file, SB3 .zip or module:callable. Repeat it "
            "for several.  [default: the heuristics and ppo]",
        ),
    ] = None,
    opponent: Annotated[
        list[str] | None,
        typer.Option(
            help="Give the other seats of Steal the Pile to this agent, or as A,B,C to one agent "
            "each. Repeat it for several.  "
            "[default: counting, and each agent if there are several]"
        ),
    ] = None,
    deals: Annotated[
        str | None,
        typer.Option(
            help="Play the first N deals, a range A-B or a list A,B,C.  [default: the whole set]"
        ),
    ] = None,
    set_name: Annotated[
        str | None,
        typer.Option(
            "--set", help="Play this set, such as pile-on-hard-v1.  [default: the main one]"
        ),
    ] = None,
    track: shared.TrackOption = None,
    compact: Annotated[
        bool, typer.Option("--compact", help="Show your policy the compact form of Pile-On.")
    ] = False,
    history: shared.HistoryFlag = False,
    ranks: shared.RanksOption = None,
    spaces: shared.SpacesOption = None,
    capacity: shared.CapacityOption = None,
    mask: shared.MaskOption = None,
    players: shared.PlayersOption = None,
    decks: shared.DecksOption = None,
    hand: shared.HandOption = None,
    seed: Annotated[int, typer.Option(help="Seed the agents' random choices.")] = 0,
    deterministic: shared.DeterministicFlag = None,
    budget: shared.BudgetOption = None,
    batch_size: Annotated[int, typer.Option(help="Play this many games at once.")] = 1000,
    workers: shared.WorkersOption = 1,
    ray: shared.RayOption = None,
    trust: shared.TrustFlag = False,
    as_json: shared.JsonFlag = False,
    out: Annotated[
        Path | None, shared.path_option("Write the results file, with every game's moves.")
    ] = None,
    csv: Annotated[Path | None, shared.path_option("Write a row per game to this file.")] = None,
    report: Annotated[Path | None, shared.path_option("Write an HTML page to this file.")] = None,
    journal: Annotated[
        Path | None,
        shared.path_option("Keep each finished game in this file, and go on from those in it."),
    ] = None,
    resume: Annotated[
        bool,
        typer.Option("--resume", help="Go on from the journal though a policy has no digest."),
    ] = False,
    transcript: Annotated[
        Path | None, shared.path_option("Write each call of a text policy to this file.")
    ] = None,
    overwrite: shared.OverwriteFlag = False,
) -> None:
    """Play agents on the benchmark deals, and print their results with 95% intervals."""
    from pilegym.train.evaluation.evaluate import ScoreWarning, check_report, evaluate
    from pilegym.train.evaluation.printout import print_summary

    for path in filter(None, (out, csv)):
        check_writable(path, overwrite)
    if report:
        check_report(report, overwrite)
    files = [real_path(path) for path in (out, csv, report, journal, transcript) if path]
    if len(set(files)) < len(files):
        raise ValueError("two of --out, --csv, --report, --journal and --transcript are one file")
    if overwrite and transcript and transcript.is_file() and not (journal and journal.exists()):
        real_path(transcript).unlink()
    if not as_json and sys.stdout.isatty():  # or they would stand on the screen twice
        warnings.simplefilter("ignore", ScoreWarning)
    with shared.working_on(workers, ray) as pool:
        result = evaluate(
            game,
            agent or None,
            opponents=[_lineup(each) for each in opponent] if opponent else None,
            deals=None if deals is None else shared.chosen_deals(deals),
            set=set_name,
            track=track,
            journal=journal,
            resume=resume,
            transcript=transcript,
            deterministic=deterministic,
            seed=seed,
            batch_size=batch_size,
            workers=pool,
            trust=trust,
            progress=True,
            **shared.given(ranks=ranks, spaces=spaces, capacity=capacity, mask=mask),
            **shared.given(players=players, decks=decks, hand=hand, budget=budget),
            **shared.given(compact=compact or None, history=history or None),
        )
    try:
        if out:
            result.save(out, overwrite)
        if csv:
            result.write_csv(csv, overwrite)
        if report:
            result.write_report(report, overwrite)
    finally:  # last, so that a closed pipe loses no file, and even if a file could not be written
        if as_json:
            shared.print_json(result.summary)
        else:
            print_summary(result.summary)


def _lineup(text: str) -> str | list[str]:
    is_one = "," not in text or user_path(text).exists()
    return text if is_one else list(map(str.strip, text.split(",")))


def rebuild_sets(
    folder: Annotated[Path, typer.Argument(help="Write them here; a clone has them in seeds/.")],
) -> None:
    """Compute the benchmark's deals and answers anew."""
    from pilegym.train.games.registry import find_task

    for game in GAMES:
        for path in find_task(game).rebuild(user_path(folder), Workers(os.cpu_count() or 1)):
            print(printable(str(path)))
