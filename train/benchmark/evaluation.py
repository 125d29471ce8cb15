"""The benchmark: agents on the same fixed deals, with intervals."""

import importlib.metadata
import itertools
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...agents.base import Agent
from ...agents.extras import has_extra
from ...agents.loading import RUN_WEIGHTS, load, shipped
from ...agents.steal_the_pile.search import DEFAULT_BUDGET
from ...envs.core import checks
from ...envs.games import Game
from ..episodes.matches import MAX_SEED, Match, concatenate
from ..io.progress import progress_bar
from ..jobs import Workers
from ..sets import MAX_DEAL
from ..tasks import find_task
from ..tasks.base import Columns, Task
from .summary import summarise

FORMAT_VERSION = 1
MAX_DEALS = 1_000_000


@dataclass(frozen=True)
class Evaluation:
    """What `evaluate` found.

    Args:
        summary: Every figure, as `pilegym eval --json` prints it.
        games: By agent and opponent, columns with a row for each game.
    """

    summary: dict[str, Any]
    games: dict[tuple[str, str | None], Columns]


def evaluate(
    game: str | Game,
    agents: Any = None,
    *,
    opponents: Any = None,
    deals: int | range | None = None,
    seed: int = 0,
    batch_size: int = 1000,
    workers: int | Workers = 1,
    budget: int = DEFAULT_BUDGET,
    trust: bool = False,
    progress: bool = False,
    **options: Any,
) -> Evaluation:
    """Play agents through a benchmark.

    Args:
        game: "pile-on" or "steal-the-pile".
        agents: Whatever `agents.load` takes, a list of those, or a dict of them by name. A folder
            of run folders enters each run, and gets an interval across them.
        opponents: For Steal the Pile, likewise; each fills all other seats in turn. The default is
            `counting` and, if there are several agents, each of them too.
        deals: How many deals from the first on, or their range. The default is the whole set.
        seed: Decides the agents' random choices.
        batch_size: Games played at once. It changes no result, and nor does `workers`.
        workers: A number of processes, or a `Workers`.
        budget: The games that `ismcts` simulates for each move.
        trust: Allows an SB3 `.zip` to be opened, which can run any code.
        progress: Shows a progress bar on a terminal.
        options: `ranks`, `spaces` and `mask`, or `players` and `decks`.
    """
    task = find_task(game)
    game, options = task.game, task.options(options)
    numbers = _deal_numbers(task, deals)
    seed = checks.whole_number("seed", seed, 0, MAX_SEED)
    batch_size = checks.whole_number("batch_size", batch_size, 1, 100_000)
    workers = Workers.of(workers)
    entrants, groups = _named(default_agents(game) if agents is None else agents)
    rivals = _rivals(task, entrants, opponents)
    rival_names: list[str | None] = [*rivals] or [None]

    def agent(source: Any) -> Agent:
        return load(game, source, budget=budget, trust=trust)

    matches = {
        (name, rival): Match(
            game,
            agent(source),
            None if rival is None else agent(rivals[rival]),
            options,
            seed,
            name if rival is None else f"{name} or its opponent {rival}",
        )
        for (name, source), rival in itertools.product(entrants.items(), rival_names)
    }
    per_batch = max(1, batch_size // task.seats(options))
    batches = [numbers[start : start + per_batch] for start in range(0, len(numbers), per_batch)]
    jobs = list(itertools.product(matches, batches))
    parts: dict[tuple[str, str | None], list[Columns]] = {key: [] for key in matches}
    with progress_bar("evaluating", len(matches) * len(numbers), progress) as bar:
        played = workers.map(Match.play, ((matches[key], batch) for key, batch in jobs))
        for (key, batch), columns in zip(jobs, played, strict=True):
            parts[key].append(columns)
            bar.advance(len(batch))
    games = {key: concatenate(each) for key, each in parts.items()}
    header = {
        "format": FORMAT_VERSION,
        "pilegym": importlib.metadata.version("pilegym"),
        "game": game.name,
        "env": game.env_id,
        "set": task.set_name if numbers[-1] <= task.set_size else None,
        "deals": [numbers[0], numbers[-1]],
        "options": options,
        "seed": seed,
        **({"budget": budget} if "budget" in task.play_flags else {}),
    }
    return Evaluation(header | summarise(game, games, groups), games)


def default_agents(game: Game) -> list[str]:
    quick = {
        name: each
        for name, each in shipped(game).items()
        if name not in find_task(game).slow_agents
    }
    return [name for name, each in quick.items() if isinstance(each, str) or has_extra("train")]


def _deal_numbers(task: Task, deals: int | range | None) -> range:
    if not isinstance(deals, range):
        count = task.set_size if deals is None else deals
        return range(1, checks.whole_number("deals", count, 1, MAX_DEALS) + 1)
    if deals.step != 1 or not 1 <= len(deals) <= MAX_DEALS:
        raise ValueError(f"deals must be 1 to {MAX_DEALS:,} consecutive numbers, not {deals}")
    for end in (deals[0], deals[-1]):
        checks.whole_number("a deal", end, 1, MAX_DEAL)
    return deals


def _rivals(task: Task, entrants: dict[str, Any], opponents: Any) -> dict[str, Any]:
    if task.usual_opponent is None:
        if opponents is not None:
            raise ValueError(f"{task.title} is a game for one, and takes no opponents")
        return {}
    if opponents is not None:
        return _named(opponents)[0]
    return {task.usual_opponent: task.usual_opponent} | (entrants if len(entrants) > 1 else {})


def _named(sources: Any) -> tuple[dict[str, Any], dict[str, list[str]]]:
    """Agents by name, and for each folder of runs the names of its runs."""
    pairs: Sequence[tuple[Any, Any]]
    if isinstance(sources, Mapping):
        pairs = list(sources.items())
    else:
        pairs = [
            (_name(each), each) for each in (sources if checks.is_list(sources) else [sources])
        ]
    if not pairs:
        raise ValueError("give at least one agent")
    named: dict[str, Any] = {}
    groups: dict[str, list[str]] = {}
    for given, source in pairs:
        name, copies = str(given), itertools.count(2)
        while name in named or name in groups:
            name = f"{given} ({next(copies)})"
        if runs := {f"{name.rstrip('/')}/{run.name}": run for run in _runs_in(source)}:
            groups[name] = list(runs)
        named |= runs or {name: source}
    return named, groups


def _name(source: Any) -> str:
    if isinstance(source, str | os.PathLike):
        return str(os.fspath(source))
    return str(getattr(source, "__name__", type(source).__name__))


def _runs_in(source: Any) -> list[Path]:
    if not isinstance(source, str | os.PathLike) or (Path(source) / RUN_WEIGHTS[0]).exists():
        return []
    runs = [weights.parent for weights in Path(source).glob(f"seed-*/{RUN_WEIGHTS[0]}")]
    return sorted(runs, key=lambda run: (len(run.name), run.name))
