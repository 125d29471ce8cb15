"""The registry of each game's agents and networks. It alone imports the games' packages."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..envs.core.arrays import Array, Masks
from ..envs.games import PILE_ON, STEAL_THE_PILE, Game, find_game
from .base import Agent

if TYPE_CHECKING:
    from .neural.base import Network
    from .neural.relational import Layout

_FOLDER = Path(__file__).parent


@dataclass(frozen=True)
class GameAgents:
    """What comes with a game, beside the `random` agent that every game has.

    Attributes:
        shipped: By name, an `Agent` class that is built as `cls(game, seed)`, or a weights file.
            A name never changes its play.
        networks: Imports the game's own networks, and returns their classes by version.
        features: Takes plain observations and the number of actions, and returns the parts of
            `agents.features`.
        masks: Takes plain observations and `useful`, and returns their legal or useful masks.
        layout: Takes an observation space and an action space. Returns the `Layout` that the
            relational network needs, or None if they are not the game's.
        from_openspiel: Makes an agent of a policy of OpenSpiel's.
    """

    shipped: Mapping[str, type[Agent] | Path] = field(default_factory=dict)
    networks: "Callable[[], Mapping[int, type[Network]]]" = dict
    features: Callable[[Array, int], dict[str, Array]] | None = None
    masks: Callable[[Array, bool], Masks] | None = None
    layout: "Callable[[Any, Any], Layout | None] | None" = None
    from_openspiel: Callable[[Any], Agent] | None = None


@functools.cache
def _pile_on() -> GameAgents:
    from .pile_on import beam, heuristics, progress, rollout, solver
    from .pile_on.v1 import features

    def networks() -> "dict[int, type[Network]]":
        from .pile_on.v1.network import PileOnNetwork
        from .pile_on.v2.network import DigNetwork

        return {1: PileOnNetwork, 2: DigNetwork}

    def layout(observations: Any, actions: Any) -> "Layout | None":
        from .pile_on.layout import layout

        return layout(observations, actions)

    shipped: dict[str, type[Agent] | Path] = {
        "greedy": heuristics.GreedyAgent,
        "tips": heuristics.TipsAgent,
        "rollout": rollout.RolloutAgent,
        "beam": beam.BeamAgent,
        "solver": solver.SolverAgent,
        "ppo": _FOLDER / "pile_on/v1/ppo.safetensors",
        "ppo-reward": _FOLDER / "pile_on/v2/ppo-reward.safetensors",
        "student": _FOLDER / "pile_on/v2/student.safetensors",
        "relational": _FOLDER / "pile_on/relational.safetensors",
    }
    return GameAgents(shipped, networks, features.encode_parts, progress.masks_of, layout)


@functools.cache
def _steal_the_pile() -> GameAgents:
    from .steal_the_pile import heuristics, search
    from .steal_the_pile.v1 import features

    def networks() -> "dict[int, type[Network]]":
        from .steal_the_pile.v1.network import StealThePileNetwork
        from .steal_the_pile.v2.network import HistoryNetwork

        return {1: StealThePileNetwork, 2: HistoryNetwork}

    def layout(observations: Any, actions: Any) -> "Layout | None":
        from .steal_the_pile.layout import layout

        return layout(observations, actions)

    def from_openspiel(policy: Any) -> Agent:
        from .steal_the_pile.openspiel import OpenSpielAgent

        return OpenSpielAgent(policy)

    shipped: dict[str, type[Agent] | Path] = {
        "greedy": heuristics.GreedyAgent,
        "counting": heuristics.CountingAgent,
        "ismcts": search.SearchAgent,
        "ppo": _FOLDER / "steal_the_pile/v1/ppo.safetensors",
        "selfplay": _FOLDER / "steal_the_pile/v2/selfplay.safetensors",
    }
    return GameAgents(
        shipped, networks, features.encode_parts, heuristics.masks_of, layout, from_openspiel
    )


_LOADERS: dict[str, Callable[[], GameAgents]] = {
    PILE_ON.name: _pile_on,
    STEAL_THE_PILE.name: _steal_the_pile,
}


def register_agents(game: str | Game, agents: GameAgents) -> None:
    """Give a game of your own its agents and networks, which `load` then knows by name."""
    name = find_game(game).name
    if _LOADERS.setdefault(name, lambda: agents)() != agents:
        raise ValueError(f"{name} has its agents already")


def find_agents(game: Game) -> GameAgents:
    return _LOADERS.get(game.name, GameAgents)()
