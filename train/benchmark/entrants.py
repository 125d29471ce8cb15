"""Who takes part in an evaluation, and by what names."""

import copy
import itertools
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ...agents.base import Agent
from ...agents.extras import has_extra
from ...agents.loading import RUN_WEIGHTS, load, shipped
from ...agents.tracks import UNDECLARED, check_track
from ...envs.core import checks
from ...envs.games import Game
from ..tasks import find_task
from ..tasks.base import Task


class Field(NamedTuple):
    entrants: dict[str, Agent]
    opponents: Mapping[Any, Agent | None]  # in a game for one, None under the name None
    groups: dict[str, list[str]]  # for each folder of runs, the names of its runs
    rated: list[str]  # the opponents that are the same player as any entrant of their name


def gather(task: Task, agents: Any, opponents: Any, track: Any, **loading: Any) -> Field:
    """Load the players. Each gets an agent as an entrant, and another as an opponent."""

    def loaded(sources: Mapping[str, Any]) -> dict[str, Agent]:
        return {name: load(task.game, source, **loading) for name, source in sources.items()}

    given = task.opponents(opponents)
    sources, groups = _named(default_agents(task.game) if agents is None else agents)
    entrants = _with_tracks(loaded(sources), track)
    if task.usual_opponent is None:
        return Field(entrants, {None: None}, groups, [])
    rivals = _named(given)[0] | (sources if opponents is None and len(sources) > 1 else {})
    rated = [name for name, source in rivals.items() if _same(source, sources.get(name, source))]
    tracks = {name: entrants[name].track for name in rated if name in entrants}
    return Field(entrants, _with_tracks(loaded(rivals), tracks), groups, rated)


def default_agents(game: Game) -> list[str]:
    slow, networks = find_task(game).slow_agents, has_extra("train")
    usable = [name for name, each in shipped(game).items() if networks or isinstance(each, str)]
    return [name for name in usable if name not in slow]


def _same(source: Any, other: Any) -> bool:
    return source is other or (isinstance(source, str | os.PathLike) and source == other)


def _with_tracks(entrants: dict[str, Agent], track: Any) -> dict[str, Agent]:
    """`track` is one for all that name none, or a dict by name. It never overrides an agent's."""
    undeclared = [name for name, agent in entrants.items() if agent.track == UNDECLARED]
    if track is not None and not isinstance(track, Mapping):
        track = dict.fromkeys(undeclared or entrants, track)
    checks.known_keys("agent", track or {}, entrants)
    declared = dict(entrants)
    for name, given in (track or {}).items():
        if entrants[name].track not in (UNDECLARED, check_track(given)):
            raise ValueError(f"{name} is on the track {entrants[name].track}, not on {given}")
        declared[name] = copy.copy(entrants[name])  # it may be the caller's own
        declared[name].track = check_track(given)
    return declared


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
    found: dict[str, Any] = {}
    groups: dict[str, list[str]] = {}
    for given, source in pairs:
        name, copies = str(given), itertools.count(2)
        while name in found or name in groups:
            name = f"{given} ({next(copies)})"
        if runs := {f"{name.rstrip('/')}/{run.name}": run for run in _runs_in(source)}:
            groups[name] = list(runs)
        found |= runs or {name: source}
    return found, groups


def _name(source: Any) -> str:
    if isinstance(source, str | os.PathLike):
        return str(os.fspath(source))
    return str(getattr(source, "__name__", type(source).__name__))


def _runs_in(source: Any) -> list[Path]:
    if not isinstance(source, str | os.PathLike) or (Path(source) / RUN_WEIGHTS[0]).exists():
        return []
    runs = [weights.parent for weights in Path(source).glob(f"seed-*/{RUN_WEIGHTS[0]}")]
    return sorted(runs, key=lambda run: (len(run.name), run.name))
