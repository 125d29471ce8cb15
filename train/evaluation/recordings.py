"""One game to watch: played now as an evaluation plays it, or read from an evaluation's file."""

from pathlib import Path
from typing import Any

import numpy as np

from ...agents.base import Agent
from ...agents.loading import load
from ...envs.core import checks
from ...envs.core.cards import counted
from ...envs.core.paths import user_path
from ..episodes.matches import MAX_SEED, Match
from ..episodes.playback import Recording
from ..games.deal_sets import MAX_DEAL, random_deal
from ..games.registry import Setup
from ..games.task import Options
from . import games_csv
from .evaluate import Evaluation
from .results_file import GZIP

Seated = list[tuple[str, Agent]]


def check_place(setup: Setup, deal: int | None, seat: int, seed: int) -> None:
    checks.whole_number("deal", 1 if deal is None else deal, 1, MAX_DEAL)
    checks.whole_number("seat", seat, 0, setup.task.seats(setup.options) - 1)
    checks.whole_number("seed", seed, 0, MAX_SEED)


def seat_opponents(setup: Setup, names: list[str] | None, **loading: Any) -> Seated:
    """An opponent for each other seat in playing order, over again if too few are named."""
    task, others = setup.task, setup.task.seats(setup.options) - 1
    names = names or [name for name in [task.usual_opponent] if name]
    if len(names) > others:
        room = counted(others, "opponent")
        raise ValueError(
            f"a table of {others + 1} has room for {room}, not {len(names)}; see --players"
        )
    loaded = {name: load(task.game, name, **loading) for name in names}
    for agent in loaded.values():  # or one opponent's history would be shown to all
        agent.form = agent.form or setup.form
    return [(name, loaded[name]) for name in (names * others)[:others]]


def record(setup: Setup, name: str, opponents: Seated, flags: Options, trust: bool) -> Recording:
    task, _, options, form = setup
    given = {key: flags[key] for key in ("budget", "deterministic") if key in flags}
    agent = load(task.game, name, trust=trust, **given)
    opponents = opponents[:1] if len(dict(opponents)) == 1 else opponents
    names, others = [each for each, _ in opponents], [each for _, each in opponents]
    match = Match(task, agent, others, options, flags.get("seed", 0), name, names, form)
    deal, seat = flags.get("deal") or random_deal(), flags.get("seat", 0)
    [played] = match.parts(np.array([deal * match.seats + seat]))
    actions, forfeited = tuple(played["actions"][0].tolist()), played["illegal"][0]
    return Recording(task, options, deal, seat, actions, forfeited, name, ", ".join(names))


def read(path: Path, row: int | None, setup: Setup) -> Recording:
    """From a games CSV or a results file, whose games are numbered as in its CSV."""
    path, text = user_path(path), None
    with path.open("rb") as file:
        if file.read(2) in (b'{"', GZIP) and (loaded := Evaluation.load(path)).games:
            text = games_csv.as_csv(loaded.summary, loaded.games)
    recording = games_csv.read_game(path, row, text)
    if (found := recording.task.game) != setup.task.game:
        raise ValueError(f"{path} holds games of {found.name}, not of {setup.task.game.name}")
    return recording
