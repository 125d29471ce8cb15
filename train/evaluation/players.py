"""Who takes part in an evaluation. A name stands for one player, as agent and as opponent alike."""

import copy
import itertools
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ...agents.base import Agent
from ...agents.extras import has_extra
from ...agents.language import TextAgent
from ...agents.loading import RUN_WEIGHTS, load, name_of, needs_torch, seed_runs, shipped
from ...agents.modes import in_mode
from ...agents.tracks import UNDECLARED, check_track
from ...envs.core import checks
from ...envs.games import Game
from ..games.registry import Setup, find_task
from ..games.task import Options, Task
from .selection import may_meet_test_set

_MAY_DIFFER = ("seed", "device", "threads")  # among the runs of one config


class Players(NamedTuple):
    loaded: dict[str, Agent]
    agents: list[str]
    lineups: list[list[str]]  # one opponent for all other seats, or one for each; [[]] if solo
    groups: dict[str, list[str]]  # for each folder of seeds, the names of its runs


def default_agents(game: Game, options: Options | None = None) -> list[str]:
    usable = [name for name in shipped(game) if has_extra("torch") or not needs_torch(game, name)]
    task = find_task(game)
    return [
        name for name in usable if name not in task.slow_agents + task.unfit_agents(options or {})
    ]


def load_players(
    task: Task,
    agents: Any,
    opponents: Any = None,
    track: Any = None,
    *,
    cross_play: bool = False,
    deterministic: bool | None = None,
    **loading: Any,
) -> Players:
    """With `cross_play`, several agents also meet each other, unless a move costs a call."""
    game, usual = task.game, task.usual_opponent
    if usual is None and opponents is not None:
        raise ValueError(f"{task.title} is a game for one, and takes no opponents")
    given = _named(agents)
    facing = [] if usual is None else _named(usual if opponents is None else opponents)
    cross_play = cross_play and usual is not None and opponents is None
    sources: dict[str, Any] = {}
    groups: dict[str, list[str]] = {}

    def enter(name: str, source: Any, as_opponent: bool) -> list[str]:
        """The names that a source gets. In an opponent's seat, a shipped name is the real one."""
        faces = as_opponent or name in dict(facing) or (cross_play and len(given) > 1)
        if faces and name in shipped(game) and not _is_shipped(game, name, source):
            name = f"{name} (yours)"
        runs = seed_runs(source)
        for free in itertools.chain([name], (f"{name} ({n})" for n in itertools.count(2))):
            found = {f"{free.rstrip('/')}/{run.name}": run for run in runs} or {free: source}
            taken = [each for each in found if each in sources]
            if not taken or (as_opponent and all(_same(sources[n], found[n]) for n in taken)):
                break
        if runs and not as_opponent:
            _check_runs(runs)
            groups[free] = list(found)
        sources.update(found | sources)
        return list(found)

    names = [each for name, source in given for each in enter(name, source, False)]
    loaded = with_tracks({name: load(game, sources[name], **loading) for name in names}, track)
    # Beside a network, our heuristics and searches are known to have no mode.
    with_mode = [name for name in names if type(loaded[name]) not in shipped(game).values()]
    loaded |= {name: in_mode(loaded[name], deterministic, name) for name in with_mode or names}
    lineups = []
    for name, source in facing:
        if checks.is_list(source):
            lineups.append([each for pair in _named(source) for each in enter(*pair, True)])
        else:
            lineups += [[each] for each in enter(name, source, True)]
    if cross_play and len(names) > 1 and not any(isinstance(a, TextAgent) for a in loaded.values()):
        lineups += [[name] for name in names]
    loaded |= {n: load(game, source, **loading) for n, source in sources.items() if n not in loaded}
    distinct = [list(lineup) for lineup in dict.fromkeys(map(tuple, lineups))]
    return Players(loaded, names, distinct or [[]], groups)


def identity(agent: Agent, setup: Setup) -> dict[str, Any]:
    """An agent's identity, in which `trained_on_test_deals` also looks at this table's test set."""
    found, met = agent.identity(), any(may_meet_test_set(setup, each) for each in agent.trained_on)
    return found | {"trained_on_test_deals": found["trained_on_test_deals"] or met}


def _named(sources: Any) -> list[tuple[str, Any]]:
    if isinstance(sources, Mapping):
        pairs = [(str(name), source) for name, source in sources.items()]
    else:
        pairs = [(name_of(s), s) for s in (sources if checks.is_list(sources) else [sources])]
    if not pairs:
        raise ValueError("give at least one agent")
    return pairs


def _same(source: Any, other: Any) -> bool:
    return source is other or (isinstance(source, str | os.PathLike) and source == other)


def _is_shipped(game: Game, name: str, source: Any) -> bool:
    if isinstance(source, Agent):
        digest, real = (each.identity()["digest"] for each in (source, load(game, name)))
        return type(source) is shipped(game)[name] or (digest is not None and digest == real)
    return _same(source, name)


def _check_runs(runs: list[Path]) -> None:
    """Seeds are averaged as one config, so each must have it and have trained to its end."""
    from ...agents.neural.weights import unpack

    for begun in {record.parent for record in runs[0].parent.glob("seed-*/run.json")} - {*runs}:
        raise ValueError(f"{begun} has no weights yet: finish it with --resume, or remove it")
    first: dict[str, Any] = {}
    seeds: dict[Any, Path] = {}
    for run in runs:
        latest = run / RUN_WEIGHTS[1]
        header = unpack("weights", latest if latest.exists() else run / RUN_WEIGHTS[0])[1]
        settings = header.get("settings", {})
        total = header.get("total_steps", settings.get("steps", 0))
        if latest.exists() and header.get("steps", 0) < total:
            raise ValueError(
                f"{run} stopped after {header['steps']:,} of {total:,} steps: "
                "finish it with --resume, or name the finished runs one by one"
            )
        for key, value in (header["network"] | settings).items():
            if key not in _MAY_DIFFER and first.setdefault(key, value) != value:
                raise ValueError(
                    f"{run} has {key} = {value} and {runs[0]} has {first[key]}, so they are not "
                    "seeds of one config: name the runs one by one"
                )
        if (twin := seeds.setdefault(settings.get("seed", run), run)) != run:
            raise ValueError(f"{twin} and {run} were trained from one seed, so they are one run")


def with_tracks(agents: dict[str, Agent], track: Any) -> dict[str, Agent]:
    """`track` is one for all that name none, or a dict by name. It never overrides an agent's."""
    undeclared = [name for name, agent in agents.items() if agent.track == UNDECLARED]
    if track is not None and not isinstance(track, Mapping):
        track = dict.fromkeys(undeclared or agents, track)
    checks.known_keys("agent", track or {}, agents)
    declared = dict(agents)
    for name, given in (track or {}).items():
        if agents[name].track not in (UNDECLARED, check_track(given)):
            raise ValueError(f"{name} is on the track {agents[name].track}, not on {given}")
        declared[name] = copy.copy(agents[name])  # it may be the caller's own
        declared[name].track = check_track(given)
    return declared
