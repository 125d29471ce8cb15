"""The entry points of `StealThePile-v0`, which turn the names of opponents into agents."""

from typing import Any

from ...envs.core import checks
from ...envs.core.display import METADATA
from ...envs.games import STEAL_THE_PILE
from ...envs.steal_the_pile.env import StealThePileEnv, StealThePileVectorEnv
from ...envs.steal_the_pile.options import SIZE_OPTIONS
from ..base import Agent
from ..loading import load


def _agents(opponents: Any, options: dict[str, Any]) -> list[Agent]:
    table = {key: options[key] for key in SIZE_OPTIONS if key in options}
    sources = opponents if checks.is_list(opponents) else [opponents]
    return [load(STEAL_THE_PILE, source, **table) for source in sources]


def make_env(opponents: Any = "counting", **options: Any) -> StealThePileEnv:
    """One seat at Steal the Pile, as `gymnasium.make` gives it.

    Args:
        opponents: Anything that `agents.load` takes, or a list from which each other seat is drawn.
        options: Those of `StealThePileEnv`.
    """
    return StealThePileEnv(_agents(opponents, options), **options)


def make_vector_env(
    num_envs: int = 1, opponents: Any = "counting", **options: Any
) -> StealThePileVectorEnv:
    """A batch of one-seat games, as `gymnasium.make_vec` gives it.

    Args:
        num_envs: The number of games.
        opponents: Anything that `agents.load` takes, or a list from which each other seat is drawn.
        options: Those of `StealThePileVectorEnv`.
    """
    return StealThePileVectorEnv(num_envs, opponents=_agents(opponents, options), **options)


make_env.metadata = METADATA  # type: ignore[attr-defined]  # Gymnasium reads the render modes here
