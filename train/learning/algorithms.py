"""What a game registers with the trainer, and the defaults of plain PPO. This loads no torch."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from .settings import EnvSettings, PPOSettings, Settings

if TYPE_CHECKING:
    from .learner import Learner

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


def plain_ppo(settings: Settings) -> "Learner":
    """PPO on the id's native batch, with nothing added."""
    from .model import Model, make_engine
    from .ppo import PPO

    (options,) = settings.tables()
    engine = make_engine(settings, settings.run.num_envs, options)
    return PPO(settings, Model(settings, options), engine)


@dataclass(frozen=True)
class Algorithm:
    """One way to learn a game. `Algorithm()` is plain PPO on the track `raw`.

    Args:
        name: The value of the setting `algorithm`.
        learner: Builds the learner from a run's settings.
        groups: The dataclasses of its settings, beside those of the run and the optimiser. One is
            an `EnvSettings`.
        defaults: Values that replace the dataclasses' own, under the key "all", a policy or a
            track. A track's win over a policy's, and those over "all".
        track: The track of a run from new weights, or a function of the settings that gives it.
        baselines: The agents whose validation scores are drawn into a run's curve.
    """

    name: str = "ppo"
    learner: Callable[[Settings], "Learner"] = plain_ppo
    groups: tuple[type, ...] = (PPOSettings, EnvSettings)
    defaults: Defaults = field(default_factory=lambda: RAW_DEFAULTS)
    track: str | Callable[[Settings], str] = "raw"
    baselines: tuple[str, ...] = ("random",)

    def defaults_for(self, policy: str, track: str) -> dict[str, Any]:
        cases = ("all", "mlp" if ":" in policy else policy, track)
        return {key: value for case in cases for key, value in self.defaults.get(case, {}).items()}
