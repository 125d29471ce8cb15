"""Playing the games that an evaluation lacks, so that none that was paid for is lost."""

import contextlib
import functools
import json
import math
import os
import secrets
import signal
import tempfile
import threading
import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from ...agents.base import Agent
from ...agents.language import TextAgent
from ...envs.core.arrays import Ints
from ..episodes.matches import Match
from ..games.task import Columns
from ..io.files import append, check_writable, real_path
from ..io.progress import progress_bar
from ..jobs import Workers
from .results import Results
from .results_file import Pairing


@dataclass
class _Recorder:
    """Writes finished games to the journal and the transcript, from any process of this machine."""

    results: Results
    journal: Path | None
    transcript: Path | None

    def close(self) -> None:
        """A thread that outlives an interruption must not write behind a later call's back."""
        self.journal = self.transcript = None

    def __call__(self, pairing: Pairing, part: Columns) -> None:
        texts = []
        if self.transcript:  # first, since a game that is not in the journal is played again
            names = {"agent": pairing[0], "opponent": pairing[1]}
            calls = [call for game in part.get("_transcript", ()) for call in game]
            texts.append((self.transcript, "".join(json.dumps(names | c) + "\n" for c in calls)))
        if self.journal:
            texts.append((self.journal, self.results.line(pairing, part)))
        if self.journal:  # unless it was closed meanwhile
            append(texts)


@contextlib.contextmanager
def play(
    results: Results,
    players: Mapping[str, Agent],
    journal: Path | None,
    resume: bool,
    transcript: Path | None,
    batch_size: int,
    workers: Workers,
    progress: bool,
) -> Iterator[None]:
    """Add the missing games to `results`. Paid games stay on disk until the block has ended."""
    paid = any(isinstance(each, TextAgent) for each in players.values())
    if resume and not journal:
        raise ValueError("resume needs the journal to go on from: add journal= (or --journal)")
    if transcript:
        if not paid:
            raise ValueError("only a policy from agents.from_text has a transcript")
        if journal and real_path(journal) == real_path(transcript):
            raise ValueError("the journal and the transcript name the same file")
        check_writable(transcript, overwrite=journal is not None and journal.exists())
        transcript.parent.mkdir(parents=True, exist_ok=True)
    if paid and workers != Workers():  # a cluster's jobs can hand in games only as they end
        share = math.ceil(len(results.numbers) / workers.count)
        batch_size = 1 if workers.ray else min(batch_size, share)
    with contextlib.ExitStack() as stack:
        if journal is None and paid:
            journal = stack.enter_context(_spare_journal())
        if journal:
            stack.enter_context(results.journal(journal, resume))
        paths = (path and path.absolute() for path in (journal, transcript))
        record = _Recorder(replace(results, parts={}), *paths)
        stack.callback(record.close)
        _play(results, players, record, batch_size, workers, progress)
        yield


def _play(
    results: Results,
    players: Mapping[str, Agent],
    record: _Recorder,
    batch_size: int,
    workers: Workers,
    progress: bool,
) -> None:
    task, _, options, form = results.selection.setup
    seed, jobs = results.header["seed"], []
    for pairing, lineup in results.lineups.items():
        agent, opponents = players[pairing[0]], [players[name] for name in lineup]
        names, left = [f"the opponent {name}" for name in lineup], results.missing(pairing)
        on_finish = None if workers.ray else functools.partial(record, pairing)
        match = Match(task, agent, opponents, options, seed, pairing[0], names, form, on_finish)
        jobs += [(pairing, match, left[at:][:batch_size]) for at in range(0, len(left), batch_size)]
    total = len(results.lineups) * len(results.numbers)
    known = total - sum(len(games) for *_, games in jobs)
    with progress_bar("evaluating", total, progress, known) as bar:
        if known:
            bar.say(f"{known:,} of {total:,} games come from the journal.")
        run = _parts if workers == Workers() else _all_parts
        for pairing, parts in workers.map(run, jobs, ordered=not workers.ray):
            for part in parts:
                if workers.ray:
                    record(pairing, part)
                part.pop("_transcript", None)
                results.parts.setdefault(pairing, []).append(part)
                bar.advance(len(part["_game"]))


def _parts(pairing: Pairing, match: Match, games: Ints) -> tuple[Pairing, Iterable[Columns]]:
    return pairing, match.parts(games)


def _all_parts(pairing: Pairing, match: Match, games: Ints) -> tuple[Pairing, Iterable[Columns]]:
    return pairing, list(match.parts(games))


@contextlib.contextmanager
def _spare_journal() -> Iterator[Path]:
    """A journal that is left behind, and named in a warning, only after an interruption."""
    folder = Path("runs" if os.access(".", os.W_OK) else tempfile.gettempdir())
    path, had_folder = folder / f"evaluation-{secrets.token_hex(4)}.jsonl", folder.exists()
    main, finished = threading.current_thread() is threading.main_thread(), False
    if caught := main and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
        signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield path
        finished = True
    finally:
        if caught:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
        path.with_name(f".{path.name}.lock").unlink(missing_ok=True)
        if not finished and path.exists() and path.read_bytes().count(b"\n") > 1:
            advice = f"add --journal {path} --resume (or journal= and resume=True)"
            warnings.warn(f"The finished games are kept. To go on, {advice}.", stacklevel=2)
        else:
            path.unlink(missing_ok=True)
            if not had_folder:
                with contextlib.suppress(OSError):
                    folder.rmdir()
