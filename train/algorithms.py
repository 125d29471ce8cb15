"""The learning algorithms, with their own settings and defaults. Importing this loads no torch."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Algorithm:
    learner: str  # "module:Class" of a `Learner`, below `pilegym.train`
    game: str | None = None  # the only one that it can learn
    track: str | None = None  # if it does not follow from the game's settings
    defaults: Mapping[str, Any] = field(default_factory=dict)


ALGORITHMS = {"ppo": Algorithm("learning.ppo:PPO")}


@dataclass(frozen=True, kw_only=True)
class AlgorithmSettings:
    """The part of `TrainConfig` that only some algorithms have."""
