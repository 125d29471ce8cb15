"""The learning algorithms, with their own settings and defaults. Importing this loads no torch."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from .settings import setting


@dataclass(frozen=True)
class Algorithm:
    learner: str  # "module:Class" of a `Learner`, below `pilegym.train`
    game: str | None = None  # the only one that it can learn
    track: str | None = None  # if it does not follow from the game's settings
    defaults: Mapping[str, Any] = field(default_factory=dict)
    keeps_last: bool = False  # whether a run's best weights are its last, whatever validation says


ALGORITHMS = {
    "ppo": Algorithm("learning.ppo:PPO"),
    "imitation": Algorithm(
        "tasks.pile_on.imitation:Imitation",
        game="pile-on",
        track="taught",
        defaults={
            "network_version": 2,
            "depth": 4,
            "batch_size": 128,
            "learning_rate": 1e-2,
            "verdict_weight": 6.0,
            "max_grad_norm": 5.0,
        },
    ),
    "selfplay": Algorithm(
        "tasks.steal_the_pile.all_seats:SelfPlay",
        game="steal-the-pile",
        track="reward",
        defaults={
            "network_version": 2,
            "history": True,
            "rollout_steps": 48,
            "learning_rate": 6e-3,
            "entropy_weight": 0.02,
            "cards_weight": 0.0,
        },
        keeps_last=True,
    ),
}


@dataclass(frozen=True, kw_only=True)
class AlgorithmSettings:
    """The part of `TrainConfig` that only some algorithms have."""

    one_space_share: float = setting(
        0.0,
        "This share of the positions comes from winnable deals with one space.",
        0,
        1,
        algorithms=("imitation",),
    )
    entropy_decay: float = setting(
        0.1,
        "The entropy bonus shrinks geometrically, and ends at this share of its first weight.",
        1e-9,
        1,
        algorithms=("selfplay",),
    )
    samples: bool = setting(
        True,
        "The trained agent draws its moves from its policy, and does not play the likeliest.",
        algorithms=("selfplay",),
    )
