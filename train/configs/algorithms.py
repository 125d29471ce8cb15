"""The ways to learn each game, and the defaults of the track `raw`. This loads no torch."""

import pkgutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ...envs.games import GAMES, PILE_ON, STEAL_THE_PILE
from .settings import EnvSettings, PPOSettings, PQNSettings

Defaults = Mapping[str, Mapping[str, Any]]

# One set of hyperparameters for all ids. A user's own network gets those of "mlp".
RAW_DEFAULTS: Defaults = {
    "all": {
        "policy": "relational",
        "steps": 1_000_000,
        "num_envs": 400,
        "rollout_steps": 10,
        "batch_size": 500,
        "gamma": 0.95,
        "gae_lambda": 0.8,
        "entropy_weight": 0.0,
        "barrier_weight": 0.01,
        "value_weight": 8.0,
        "decay_share": 0.7,
        "validation_deals": 500,
        "checkpoint_every": 250_000,
    },
    "relational": {"width": 48, "depth": 5, "learning_rate": 5e-3},
    "mlp": {"depth": 2},
}
_PQN_DEFAULTS: Defaults = {**RAW_DEFAULTS, "all": {**RAW_DEFAULTS["all"], "value_weight": 0.5}}
# The defaults of the generic networks on the other tracks
GENERIC_DEFAULTS: Defaults = {
    "relational": RAW_DEFAULTS["relational"],
    "mlp": {
        "depth": 2,
        "optimizer": "adam",
        "learning_rate": 1e-3,
        "weight_decay": 0.0,
        "precision": "float32",
    },
}


@dataclass(frozen=True)
class Algorithm:
    """One way to learn a game.

    Args:
        name: The value of the setting `algorithm`.
        learner: The `module:function` that builds the learner from a config, imported only then.
        groups: The dataclasses of its settings, beside those of the run and the optimiser. One is
            an `EnvSettings`.
        defaults: Values that replace the dataclasses' own, under the key "all", a policy or a
            track. A track's win over a policy's, and those over "all".
        track: The track of a run from new weights, or a function of their values that gives it.
        baselines: The agents whose validation scores are drawn into a run's curve.
    """

    name: str
    learner: str
    groups: tuple[type, ...]
    defaults: Defaults
    track: str | Callable[[Mapping[str, Any]], str]
    baselines: tuple[str, ...] = ()

    def defaults_for(self, policy: str, track: str) -> dict[str, Any]:
        cases = ("all", "mlp" if ":" in policy else policy, track)
        return {key: value for case in cases for key, value in self.defaults.get(case, {}).items()}


def raw_algorithms(
    groups: tuple[type, ...] = (EnvSettings,),
    baselines: tuple[str, ...] = ("random",),
    learner: str = "pilegym.train.learning.plain:make_learner",
) -> list[Algorithm]:
    """PPO and PQN on the env as it is, for a game with these groups of settings."""
    return [
        Algorithm("ppo", learner, (PPOSettings, *groups), RAW_DEFAULTS, "raw", baselines),
        Algorithm("pqn", learner, (PQNSettings, *groups), _PQN_DEFAULTS, "raw", baselines),
    ]


# By game. Ours are entry points, since each game's settings import this module.
ALGORITHMS: dict[str, str | Sequence[Algorithm]] = {
    PILE_ON.name: "pilegym.train.games.pile_on.settings:ALGORITHMS",
    STEAL_THE_PILE.name: "pilegym.train.games.steal_the_pile.settings:ALGORITHMS",
}


def find_algorithms(game: str) -> Sequence[Algorithm]:
    if (found := ALGORITHMS.get(game)) is None:
        raise ValueError(f"{game} has no task: give it one with pilegym.train.register_task")
    return pkgutil.resolve_name(found) if isinstance(found, str) else found


def all_algorithms(only: str = "") -> dict[str, Algorithm]:
    """By labels such as "pile-on imitation" and "pile-on raw ppo", those that have `only`."""
    labelled = {
        f"{game} {'raw ' * (each.track == 'raw')}{each.name}": each
        for game in ALGORITHMS
        if game in GAMES
        for each in find_algorithms(game)
    }
    return {label: each for label, each in labelled.items() if only in label}
