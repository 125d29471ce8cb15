"""The ways to learn Steal the Pile, with their own settings and defaults. This loads no torch."""

from dataclasses import dataclass
from typing import Any

from ...configs.algorithms import GENERIC_DEFAULTS, Algorithm, Defaults, raw_algorithms
from ...configs.settings import EnvSettings, PPOSettings, setting

SELF = "self"  # the opponent that stands for past snapshots of the learner


@dataclass(frozen=True)
class TableSettings(EnvSettings):
    players: tuple[int, ...] = setting(
        (2,), "Share the games among these table sizes. A size may repeat.", 2, 12
    )
    ranks: int = setting(13, "Play with this many ranks.", 2, 13)
    hand: int = setting(0, "Deal hands of this size; 0 takes the usual one.", 0, 4)
    history: bool = setting(False, "Show the network all that its seat has seen.")

    def tables(self) -> list[dict[str, Any]]:
        options = {"ranks": self.ranks, "hand": self.hand or None, "history": self.history}
        return [options | {"players": players} for players in self.players]


@dataclass(frozen=True)
class OpponentSettings:
    opponents: tuple[str, ...] = setting(
        ("counting",), "Each seat is drawn from these; self is a past snapshot.", loads="agent"
    )
    validation_opponent: str = setting(
        "counting", "This agent holds the other seats in validation.", loads="agent"
    )
    pool_size: int = setting(16, "Keep this many snapshots for self-play.", 1, 1000)

    def __post_init__(self) -> None:
        if self.pool_size != OpponentSettings.pool_size and SELF not in self.opponents:
            raise ValueError(f"pool_size would be ignored, since {SELF} is none of the opponents")


@dataclass(frozen=True)
class RewardSettings:
    cards_weight: float = setting(1.0, "Weigh the reward for cards by this, beside 1 for a win.")


@dataclass(frozen=True)
class SelfPlaySettings:
    entropy_decay: float = setting(
        0.1, "The entropy bonus shrinks geometrically to this share of its first weight.", 1e-9, 1
    )
    samples: bool = setting(True, "The trained agent samples its moves, and is not greedy.")


_DEFAULTS = {
    "depth": 2,
    "num_envs": 512,
    "batch_size": 1024,
    "precision": "float32",  # its layers are too small for bfloat16 to pay
    "gamma": 1.0,
    "gae_lambda": 0.5,
    "checkpoint_every": 250_000,
}
_SELFPLAY = {"rollout_steps": 48, "learning_rate": 6e-3, "entropy_weight": 0.02}
PPO_DEFAULTS: Defaults = {
    "all": _DEFAULTS | {"entropy_weight": 0.003, "opponents": (SELF, "counting")},
    "shared": {"network_version": 1, "averaging": 100_000},
    **GENERIC_DEFAULTS,
}
SELFPLAY_DEFAULTS: Defaults = {
    "all": _DEFAULTS | _SELFPLAY | {"history": True, "cards_weight": 0.0},
    **GENERIC_DEFAULTS,
    "relational": {**GENERIC_DEFAULTS["relational"], "history": False},
}

_BASELINES, _ONE_SEAT = ("greedy", "counting"), f"{__package__}.training:in_one_seat"
ALGORITHMS = (
    *raw_algorithms((TableSettings, OpponentSettings), _BASELINES, _ONE_SEAT),
    Algorithm(
        "ppo",
        _ONE_SEAT,
        (PPOSettings, TableSettings, OpponentSettings, RewardSettings),
        PPO_DEFAULTS,
        "reward",
        _BASELINES,
    ),
    Algorithm(
        "selfplay",
        f"{__package__}.self_play:SelfPlay",
        (PPOSettings, TableSettings, RewardSettings, SelfPlaySettings),
        SELFPLAY_DEFAULTS,
        "reward",
    ),
)
