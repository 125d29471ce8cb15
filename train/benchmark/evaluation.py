"""The benchmark: agents on the same fixed deals, with intervals."""

import contextlib
import importlib.metadata
import os
import secrets
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ...agents.extras import require_extra
from ...agents.language import TextAgent
from ...envs.core import checks
from ...envs.core.arrays import Ints
from ...envs.games import Game
from ..episodes.games_csv import write_games
from ..episodes.matches import MAX_SEED, Match, in_order
from ..io.files import check_writable
from ..io.progress import progress_bar
from ..jobs import Workers
from ..tasks import find_task
from ..tasks.base import Columns
from .entrants import default_agents, gather
from .journal import Journal, Pairing
from .selection import select
from .summary import summarise
from .tables import as_text

__all__ = ["Evaluation", "ScoreWarning", "default_agents", "evaluate"]

FORMAT_VERSION = 1


class ScoreWarning(UserWarning):
    """A figure may not mean what it seems to. The summary's `warnings` say the same."""


@dataclass(frozen=True)
class Evaluation:
    """What `evaluate` found. Printing it gives its tables.

    Args:
        summary: Every figure, as `pilegym eval --json` prints it.
        games: By agent and opponent, columns with a row for each game.
    """

    summary: dict[str, Any]
    games: dict[Pairing, Columns]

    def __str__(self) -> str:
        return as_text(self.summary)

    def write_report(self, path: str | os.PathLike[str], overwrite: bool = False) -> None:
        """Write one self-contained HTML page with all tables and charts.

        Args:
            path: The file.
            overwrite: Whether a file that is there may be replaced.
        """
        require_extra("report", "a report")
        from .report import write_report

        check_writable(Path(path), overwrite)
        write_report(self, Path(path))

    def write_csv(self, path: str | os.PathLike[str], overwrite: bool = False) -> None:
        """Write a row for each game, which `pilegym play --replay` shows again.

        Args:
            path: The file.
            overwrite: Whether a file that is there may be replaced.
        """
        check_writable(Path(path), overwrite)
        write_games(self, Path(path))


def evaluate(
    game: str | Game,
    agents: Any = None,
    *,
    opponents: Any = None,
    deals: Any = None,
    set: str | None = None,
    track: str | Mapping[str, str] | None = None,
    seed: int = 0,
    batch_size: int = 1000,
    workers: int | Workers = 1,
    budget: int | None = None,
    trust: bool = False,
    progress: bool = False,
    journal: str | os.PathLike[str] | None = None,
    **options: Any,
) -> Evaluation:
    """Play agents through a benchmark.

    Args:
        game: "pile-on" or "steal-the-pile".
        agents: Whatever `agents.load` takes, a list of those, or a dict of them by name. A folder
            of run folders enters each run, and gets an interval across them.
        opponents: For Steal the Pile, likewise; each fills all other seats in turn. The default is
            `counting` and, if there are several agents, each of them too.
        deals: How many of the set's deals, or a range or a list of deal numbers. The default is the
            whole set.
        set: "pile-on-hard-v1" instead of the main set. It sets `spaces` to 1.
        track: Declares the track of the agents that name none, or as a dict that of each by name.
        seed: Decides the agents' random choices.
        batch_size: Games played at once. It changes no result, and nor does `workers`.
        workers: A number of processes, or a `Workers`.
        budget: How much the planning agents search for each move. Each has its own default.
        trust: Allows files to be opened that can run any code, such as an SB3 `.zip`.
        progress: Shows a progress bar on a terminal.
        journal: A file that keeps each finished game. The games that it holds already, for agents
            of the same names, are not played again.
        options: `ranks`, `spaces` and `mask` for Pile-On; `players`, `decks`, `ranks` and `hand`
            for Steal the Pile. `compact=True` or `history=True` shows your policy that form.
    """
    task = find_task(game)
    game = task.game
    forms = [form for form in game.forms if checks.flag(form, options.pop(form, False))]
    chosen = select(task, deals, set, options)
    seed = checks.whole_number("seed", seed, 0, MAX_SEED)
    batch_size = checks.whole_number("batch_size", batch_size, 1, 100_000)
    workers = Workers.of(workers)
    field = gather(task, agents, opponents, track, budget=budget, trust=trust)
    usual: dict[str, Any] = {
        "options": chosen.options,
        "seed": seed,
        "form": forms[0] if forms else "plain",
    }
    matches = {
        (name, rival): Match(
            game, agent, opponent, name=name, opponent_name=f"the opponent {rival}", **usual
        )
        for name, agent in field.entrants.items()
        for rival, opponent in field.opponents.items()
    }
    settings = {
        "game": game.name,
        "env": game.env_id,
        "options": chosen.options,
        "seed": seed,
        "budget": task.usual_budget if budget is None else budget,
    }
    numbers = next(iter(matches.values())).games_of(chosen.numbers)
    played = Journal(settings | {"forms": forms})
    costly = any(
        isinstance(each, TextAgent)
        for each in (*field.entrants.values(), *field.opponents.values())
    )
    with played.kept_in(Path(journal)) if journal else _rescued(played, costly):
        _play(matches, numbers, played, batch_size, workers, progress)
    noted = task.deal_columns(chosen.numbers, chosen.options)
    noted = {name: column.repeat(task.seats(chosen.options)) for name, column in noted.items()}
    games = {key: in_order(played.parts[key], numbers) | noted for key in matches}
    summary: dict[str, Any] = {
        "format": FORMAT_VERSION,
        "pilegym": importlib.metadata.version("pilegym"),
    }
    summary |= (
        settings | chosen.described | summarise(task, matches, games, field.groups, field.rated)
    )
    for warning in summary["warnings"]:
        warnings.warn(warning, ScoreWarning, stacklevel=2)
    public = {key: {n: c for n, c in each.items() if n[0] != "_"} for key, each in games.items()}
    return Evaluation(summary, public)


def _play(
    matches: Mapping[Pairing, Match],
    games: Ints,
    played: Journal,
    batch_size: int,
    workers: Workers,
    progress: bool,
) -> None:
    jobs = []
    for pairing in matches:
        done = [part["_game"] for part in played.parts.get(pairing, ())]
        left = games[~np.isin(games, np.concatenate(done))] if done else games
        jobs += [(pairing, left[at : at + batch_size]) for at in range(0, len(left), batch_size)]
    total = len(matches) * len(games)
    known = total - sum(len(batch) for _, batch in jobs)
    # In this process each part is noted as it comes. A worker sends all those of a job at once.
    play = Match.parts if workers == Workers() else _all_parts
    results = workers.map(play, ((matches[pairing], batch) for pairing, batch in jobs))
    with progress_bar("evaluating", total, progress, known) as bar:
        if known:
            bar.say(f"{known:,} of {total:,} games come from the journal.")
        for (pairing, _), parts in zip(jobs, results, strict=True):
            for part in parts:
                played.add(pairing, part)
                bar.advance(len(part["_game"]))


def _all_parts(match: Match, games: Ints) -> list[Columns]:
    return list(match.parts(games))


@contextlib.contextmanager
def _rescued(played: Journal, costly: bool) -> Iterator[None]:
    """Games that were paid for are not lost for want of a journal."""
    try:
        yield
    except BaseException:
        if costly and played.parts:
            path = Path("runs", f"evaluation-{secrets.token_hex(4)}.jsonl")
            with played.kept_in(path):
                warning = (
                    f"The finished games are kept. To go on, add --journal {path} (or journal=)."
                )
                warnings.warn(warning, stacklevel=4)
        raise
