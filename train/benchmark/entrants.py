from types import SimpleNamespace  # TEMP
from typing import Any

from .players import load_players


def gather(task: Any, agents: Any, opponents: Any, track: Any, **loading: Any) -> Any:
    players = load_players(task, agents, opponents, track, **loading)
    return SimpleNamespace(entrants={name: players.loaded[name] for name in players.agents})
