"""The benchmark: agents on the same fixed deals, with intervals."""

import io
import json
import os
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from ... import __version__
from ...agents.extras import require_extra
from ...agents.tracks import UNDECLARED
from ...envs.core import checks
from ...envs.core.paths import user_path
from ...envs.games import SCORED_ON, Game
from ..episodes.matches import MAX_SEED
from ..episodes.referee import PolicyError
from ..games.deal_sets import WITH_OWN_SET
from ..games.registry import find_task
from ..games.task import Columns, joined
from ..io.files import check_writable, write_atomically
from ..jobs import Workers
from .games_csv import as_csv
from .players import default_agents, identity, load_players
from .playing import play
from .printout import print_summary
from .results import Results, blaming, chunks
from .results_file import Pairing
from .selection import select
from .summary import FORMAT_VERSION, summarise

PathLike = str | os.PathLike[str]

_NO_GAMES = "this is only a summary: its games need a file from --out or save()"


class ScoreWarning(UserWarning):
    """A score may not mean what it seems to. The summary's `warnings` say the same."""


@dataclass(frozen=True)
class Evaluation:
    """What `evaluate` found. Printing it gives its tables.

    Args:
        summary: Every metric, as `pilegym eval --json` prints it.
        games: By agent and opponent, columns with a row for each game.
    """

    summary: dict[str, Any]
    games: dict[Pairing, Columns]
    _results: Results | None = field(default=None, repr=False, compare=False)

    def __str__(self) -> str:
        print_summary(self.summary, text := io.StringIO())
        return text.getvalue().rstrip()

    @property
    def extra(self) -> dict[str, Any]:
        """The caller's own fields that `save` stored in the file that this was loaded from."""
        return dict(self._results.header["extra"]) if self._results else {}

    def save(
        self, path: PathLike, overwrite: bool = False, extra: Mapping[str, Any] | None = None
    ) -> None:
        """Write the results file: each agent's identity, and every game with its moves.

        Args:
            path: The file, in JSON Lines. It is gzipped if its name ends in `.gz`.
            overwrite: Whether a file that is there may be replaced.
            extra: Fields of your own for its header, which JSON must be able to hold.
        """
        results = self._with_moves()
        path = check_writable(path, overwrite)
        header = results.header | ({} if extra is None else {"extra": dict(extra)})
        parts = {pairing: [columns] for pairing, columns in results.games().items()}
        replace(results, header=header, parts=parts).write(path)

    @classmethod
    def load(cls, path: PathLike, verify: bool = False) -> "Evaluation":
        """Open a results file or a finished journal. It runs no stored code, and needs no torch.

        Every game is played again from its moves, and the summary is computed from those games.
        The output of `--json` opens too, as a summary without games.

        Args:
            verify: Whether to do what `verify` does in the same pass, which is faster than after.

        Raises:
            ValueError: A game is missing or stored twice, or its moves, its end or its score do
                not hold. The message names the first.
        """
        path = user_path(path)
        if (summary := _read_summary(path)) is not None:
            if verify:
                raise ValueError(f"{path}: {_NO_GAMES}")
            return cls(summary, {})
        results = Results.read(path, verify)
        with blaming(path):
            return _evaluation(results, Workers())

    def verify(self) -> None:
        """Play every game again from its deal and its moves, without torch.

        A shipped opponent that is no network, such as `counting`, must make the same moves again.

        Raises:
            ValueError: It names the first game that does not hold.
        """
        self._with_moves().verify()

    def write_report(self, path: PathLike, overwrite: bool = False) -> None:
        """Write one self-contained HTML page with all tables and charts."""
        path = check_report(path, overwrite)
        from .report import write_report

        write_report(self.summary, self.games, path)

    def write_csv(self, path: PathLike, overwrite: bool = False) -> None:
        """Write a row for each game, which `pilegym play --replay` shows again."""
        if not self.games:
            self._with_moves()
        write_atomically(check_writable(path, overwrite), as_csv(self.summary, self.games))

    def _with_moves(self) -> Results:
        if self._results is None:
            raise ValueError(_NO_GAMES)
        return self._results


def evaluate(
    game: str | Game,
    agents: Any = None,
    *,
    opponents: Any = None,
    deals: Any = None,
    set: str | None = None,
    track: str | Mapping[str, str] | None = None,
    seed: int = 0,
    deterministic: bool | None = None,
    batch_size: int = 1000,
    workers: int | Workers = 1,
    budget: int | None = None,
    trust: bool = False,
    progress: bool = False,
    journal: PathLike | None = None,
    resume: bool = False,
    transcript: PathLike | None = None,
    **options: Any,
) -> Evaluation:
    """Play agents through a benchmark.

    Args:
        game: "pile-on", "steal-the-pile" or any env id. An id of the suite or the frontier plays
            its own test set, with its observations and masks, and without the solver's analysis.
        agents: Whatever `agents.load` takes, a list of those, or a dict of them by name. A folder
            of seeds enters each run, and gets an interval across them.
        opponents: For Steal the Pile, given as `agents` are. Each fills all other seats in turn;
            an inner list has one for each seat, in playing order after the agent. The default is
            `counting`. Several agents also meet each other, but not on an id of the suite, and not
            if one is a text policy.
        deals: How many of the set's deals, or a range or a list of deal numbers. The default is the
            whole set. An id whose test deals can all be won skips any other that cannot.
        set: "pile-on-hard-v1" instead of the main set. It sets `spaces` to 1.
        track: Declares the track of the agents that name none, or as a dict that of each by name.
        seed: Decides the agents' random choices.
        deterministic: True makes the agents that are networks play their best move, and False makes
            them sample. By default they play their best move until a position repeats.
            It is refused for a policy of yours that chooses its own moves; see `from_logits`.
        batch_size: Games played at once. It changes no result, and nor does `workers`.
        workers: A number of processes, or a `Workers`.
        budget: How much the planning agents search for each move. Each has its own default.
        trust: Allows files to be opened that can run any code, such as an SB3 `.zip`.
        progress: Shows a progress bar on a terminal.
        journal: A results file that gets each game as it finishes. The games that it holds are not
            played again. It is refused if an agent's weights, track, mode, budget or form differ.
        resume: Says that the players with no digest, such as functions and language models, are
            those whose games the journal holds. Without it, such a journal is refused.
        transcript: A JSON Lines file that gets each call of a text policy, as its game finishes.
        options: `ranks`, `spaces`, `capacity` and `mask` for Pile-On; `players`, `decks`, `ranks`
            and `hand` for Steal the Pile. `compact=True` or `history=True` shows your policy that.
    """
    selection = select(game, deals, set, options)
    task, env_id, *_ = setup = selection.setup
    seed = checks.whole_number("seed", seed, 0, MAX_SEED)
    batch_size = checks.whole_number("batch_size", batch_size, 1, 100_000)
    workers = Workers.of(workers)
    loading: dict[str, Any] = {"deterministic": deterministic, "budget": budget, "trust": trust}
    agents = default_agents(task.game, setup.options) if agents is None else agents
    players = load_players(
        task, agents, opponents, track, cross_play=env_id not in WITH_OWN_SET, **loading
    )
    header = {
        "pilegym": __version__,
        "seed": seed,
        "budget": task.usual_budget if budget is None else checks.whole_number("budget", budget, 1),
        "agents": players.agents,
        "opponents": players.lineups,
        "groups": players.groups,
        "identities": {name: identity(each, setup) for name, each in players.loaded.items()},
        "extra": {},
    }
    results = Results(selection, header)
    journal, transcript = (user_path(path) if path else None for path in (journal, transcript))
    files = journal, checks.flag("resume", resume), transcript
    try:
        with play(results, players.loaded, *files, batch_size, workers, progress):
            evaluation = _evaluation(results, workers)
            for warning in evaluation.summary["warnings"]:
                warnings.warn(warning, ScoreWarning, stacklevel=2)
    except PolicyError as error:
        if env_id in SCORED_ON:
            other = f"{env_id} is scored on the larger table of {SCORED_ON[env_id]}"
            raise PolicyError(f"{other}, so a policy must play any size; {error}") from error
        raise
    return evaluation


def _evaluation(results: Results, workers: Workers) -> Evaluation:
    task, env_id, options, _ = results.selection.setup
    games = results.games()
    if env_id not in WITH_OWN_SET:
        noted = task.deal_columns(results.selection.numbers, options)
        noted = {name: column.repeat(results.players) for name, column in noted.items()}
        for columns in games.values():
            jobs = ((part, options) for part in chunks(columns, 1000))
            columns |= joined(list(workers.map(task.analyse, jobs, nogil=True))) | noted
    public = {pairing: _public(columns) for pairing, columns in games.items()}
    return Evaluation(summarise(results, games), public, results)


def _public(columns: Columns) -> Columns:
    """Without the bookkeeping, and with each game's actions as one string, as in the CSV."""
    texts = np.array([" ".join(map(str, each.tolist())) for each in columns["actions"]], object)
    return {name: column for name, column in columns.items() if name[0] != "_"} | {"actions": texts}


def check_report(path: PathLike, overwrite: bool) -> Path:
    if (suffix := Path(path).suffix.lower()) not in ("", ".html", ".htm"):
        raise ValueError(
            f"an evaluation's report is an HTML page, not a {suffix} file: end its name in .html, "
            "or see pilegym compare for tables and figures"
        )
    require_extra("report", "a report")
    return check_writable(path, overwrite)


def _read_summary(path: Path) -> dict[str, Any] | None:
    """The output of `--json`, or None if the file is something else."""
    try:
        summary = json.loads(path.read_bytes())
        if not isinstance(summary["results"], list):
            return None
    except (ValueError, KeyError, TypeError, RecursionError):
        return None
    with blaming(path):
        if summary["format"] > FORMAT_VERSION:
            raise ValueError(f"it has format {summary['format']}, which needs a newer pilegym")
        json.dumps(summary, allow_nan=False)
        summary["options"] = find_task(summary["game"]).options(summary["options"])
        for key in ("results", "differences", "across_runs"):  # the first release had no tracks
            summary[key] = [{"track": UNDECLARED} | row for row in summary[key]]
        upgraded: dict[str, Any] = {"ratings": [], "warnings": []} | summary
        print_summary(upgraded, io.StringIO())  # fail now on what it lacks
        return upgraded
