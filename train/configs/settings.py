"""The settings that all games share, in small groups. Each is a TOML key and a flag."""

import dataclasses
import math
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...envs.core import checks

_LARGEST_ROLLOUT = 2**24  # steps, each of which takes a kilobyte or so


def setting(
    default: Any,
    meaning: str,
    low: float = 0,
    high: float | None = None,
    choices: Collection[str] = (),
    loads: str | None = None,
) -> Any:
    """A field of a group of settings, with its help text and the values that it may have.

    `loads` is "network" or "agent" if a value names one, and so may import a user's code.
    """
    facts = {"help": meaning, "low": low, "high": high, "choices": choices, "loads": loads}
    return dataclasses.field(default=default, metadata=facts)


@dataclass(frozen=True)
class RunSettings:
    seed: int = setting(0, "Decides the first weights, the deals and all sampling.", 0, 2**32 - 1)
    steps: int = setting(
        2_000_000, "Learn from this many moves: at most on the track raw, else whole rollouts.", 1
    )
    algorithm: str = setting("ppo", "Learn with ppo, pqn, imitation or selfplay.")
    track: str = setting(
        "auto",
        "Keep the run to this track. raw, the default of the suite's ids, learns from the env "
        "as it is; reward switches off all help from the solver.",
        choices=("auto", "raw", "reward", "taught"),
    )
    policy: str = setting(
        "shared",
        "Train the game's engineered network (shared), relational, mlp or your module:Class.",
        loads="network",
    )
    width: int = setting(64, "A layer has this many units.", 8, 2048)
    depth: int = setting(3, "The network has this many hidden layers or rounds of messages.", 1, 32)
    init: str = setting("", "Start from the weights of this shipped agent, run or file.")
    device: str = setting("cpu", "Train on this torch device: cpu, cuda, cuda:1, mps or auto.")
    threads: int = setting(1, "Torch and the games use this many threads.", 1, 1024)
    precision: str = setting(
        "auto",
        "Multiply matrices in this precision; auto takes bfloat16 where the device has it.",
        choices=("auto", "float32", "bfloat16"),
    )
    num_envs: int = setting(256, "Play this many games at once.", 1, 65_536)
    rollout_steps: int = setting(32, "Make this many moves in each game for an update.", 1, 65_536)
    checkpoint_every: int = setting(100_000, "Validate and save after this many steps.", 1)
    validation_deals: int = setting(
        1000, "Choose the best weights on this many deals; 0 keeps the last weights.", 0, 10**6
    )
    save_at: tuple[int, ...] = setting(
        (), "Also keep the weights after at most N steps, as steps-N.safetensors.", 1
    )

    def __post_init__(self) -> None:
        if ":" not in self.policy:
            checks.one_of("policy", self.policy, ("shared", "relational", "mlp", "module:Class"))
        if not 2 <= self.rollout_size <= _LARGEST_ROLLOUT:
            raise ValueError(f"num_envs times rollout_steps must be 2 to {_LARGEST_ROLLOUT:,}")
        if not self.total_steps:
            raise ValueError(f"steps must be at least num_envs, which is {self.num_envs}")

    @property
    def rollout_size(self) -> int:
        return self.num_envs * self.rollout_steps

    @property
    def total_steps(self) -> int:
        if self.track == "raw":  # the steps are a budget, so the last rollout may be shorter
            return self.steps // self.num_envs * self.num_envs
        return math.ceil(self.steps / self.rollout_size) * self.rollout_size

    @property
    def checkpoint_interval(self) -> int:
        return max(1, round(self.checkpoint_every / self.rollout_size)) * self.rollout_size


@dataclass(frozen=True)
class SharedNetworkSettings:
    network_version: int = setting(2, "Train this version of the shared network.", 1)


@dataclass(frozen=True)
class OptimizerSettings:
    batch_size: int = setting(512, "A minibatch has this many moves.", 2)
    epochs: int = setting(1, "Pass over each rollout this many times.", 1)
    optimizer: str = setting(
        "muon", "Use Muon on the matrices, or Adam on all weights.", choices=("muon", "adam")
    )
    learning_rate: float = setting(1e-2, "The learning rate, until it decays.", 1e-9, 1)
    decay_share: float = setting(
        1.0, "The learning rate falls linearly to zero over this last share of the run.", 0, 1
    )
    weight_decay: float = setting(0.02, "Weights decay by this times the learning rate.", 0, 1)
    max_grad_norm: float = setting(0.5, "Clip gradients to this norm.", 1e-9)
    averaging: int = setting(0, "Validate and keep the mean of the weights over this many steps.")


@dataclass(frozen=True)
class ValueSettings:
    gamma: float = setting(0.995, "Discount rewards by this for each step.", 0, 1)
    value_weight: float = setting(0.5, "Weigh the value loss by this.")


@dataclass(frozen=True)
class PPOSettings(ValueSettings):
    gae_lambda: float = setting(0.7, "Estimate advantages with this lambda.", 0, 1)
    clip_range: float = setting(0.2, "Clip PPO's probability ratio this far from 1.", 1e-9, 1e38)
    entropy_weight: float = setting(0.01, "Weigh the entropy bonus by this.")
    barrier_weight: float = setting(
        0.0, "Weigh the log-barrier bonus, the mean log-probability of the legal moves, by this."
    )


@dataclass(frozen=True)
class PQNSettings(ValueSettings):
    q_lambda: float = setting(0.8, "Mix the returns of Q(lambda) with this lambda.", 0, 1)
    temperature: float = setting(
        0.5, "Explore at this temperature, as a multiple of the mean TD error.", 1e-9
    )
    advantage_weight: float = setting(0.12, "Weigh the loss of the advantage head by this.")


@dataclass(frozen=True)
class EnvSettings:
    """The base of a game's group of env options. The id's own options are their defaults."""

    def tables(self) -> list[dict[str, Any]]:
        """The env options of each table that the run plays at. One may repeat."""
        return [dataclasses.asdict(self)]

    def has_help(self) -> bool:
        """Whether the game's shared network and curriculum are made for these tables."""
        return True


def checked(field: dataclasses.Field[Any], value: Any) -> Any:
    """The value in the field's own type, or a `ValueError` that names the setting."""
    if field.type not in (tuple[int, ...], tuple[str, ...]):
        return _checked_value(field, field.type, value)
    values = list(value) if checks.is_list(value) else [value]
    if not values and field.default:
        raise ValueError(f"{field.name} must not be empty")
    kind = int if field.type == tuple[int, ...] else str
    return tuple(_checked_value(field, kind, each) for each in values)


def _checked_value(field: dataclasses.Field[Any], kind: Any, value: Any) -> Any:
    name, low, high = field.name, field.metadata["low"], field.metadata["high"]
    if field.metadata["choices"]:
        return checks.one_of(name, value, field.metadata["choices"])
    if kind is bool:
        return checks.flag(name, value)
    if kind is str:
        if not isinstance(value, str | Path):
            raise ValueError(f"{name} must be text, not {value!r}")
        return str(value)
    if kind is int:
        whole = isinstance(value, float) and value.is_integer()  # as in steps = 1e6
        return checks.whole_number(name, int(value) if whole else value, low, high)
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    if not (is_number and math.isfinite(value) and low <= value <= (high or math.inf)):
        bounds = f"from {low} to {high}" if high else f"of at least {low}"
        raise ValueError(f"{name} must be a number {bounds}, not {value!r}")
    return float(value)
