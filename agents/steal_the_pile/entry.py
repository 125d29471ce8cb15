"""The entry points of `StealThePile-v0`, which turn the names of opponents into agents."""

import math
import numbers
from collections.abc import Mapping
from typing import Any

from ...envs.core import checks
from ...envs.core.display import METADATA
from ...envs.games import STEAL_THE_PILE
from ...envs.steal_the_pile.env import StealThePileEnv, StealThePileVectorEnv
from ...envs.steal_the_pile.opponents import Opponent
from ..loading import load, name_of


def make_env(opponents: Any = "counting", **options: Any) -> StealThePileEnv:
    """One seat at Steal the Pile, as `gymnasium.make` gives it.

    Args:
        opponents: Anything that `agents.load` takes; or a list of those, or a dict of their
            weights, from which each other seat is drawn. The info `opponents` then names them.
        **options: The options of `StealThePileEnv`.
    """
    return StealThePileEnv(_opponents(opponents), **options)


def make_vector_env(
    num_envs: int = 1, opponents: Any = "counting", **options: Any
) -> StealThePileVectorEnv:
    """A batch of the games of `make_env`, as `gymnasium.make_vec` gives it."""
    return StealThePileVectorEnv(num_envs, opponents=_opponents(opponents), **options)


make_env.metadata = METADATA  # type: ignore[attr-defined]  # Gymnasium reads the render modes here


def _opponents(given: Any) -> list[Opponent]:
    sources = list(given) if checks.is_list(given) or isinstance(given, Mapping) else [given]
    weights = list(given.values()) if isinstance(given, Mapping) else [1] * len(sources)
    valid = all(isinstance(each, numbers.Real) and float(each) >= 0 for each in weights)
    if sources and not (valid and 0 < sum(weights) < math.inf):
        raise ValueError("the opponents' weights must be finite numbers of at least 0, not all 0")
    named: dict[str, Any] = {}  # two policies of one name are told apart
    opponents: list[Opponent] = []
    for source, weight in zip(sources, weights, strict=True):
        if named.setdefault(name := name_of(source), source) not in (source,):
            name = f"{name} ({len(opponents) + 1})"
        opponents.append(Opponent(load(STEAL_THE_PILE, source), name, float(weight)))
    return opponents
