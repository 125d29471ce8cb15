"""Training, evaluation and reports."""

import importlib
from typing import TYPE_CHECKING, Any

from ..agents.extras import require_extra

if TYPE_CHECKING:
    from .config import TrainConfig, make_config
    from .evaluation import Evaluation, evaluate
    from .policies import PileOnPolicy, StealThePilePolicy
    from .ppo import resume, train
    from .seed_runs import train_seeds
    from .vec_env import BatchVecEnv, make_vec_env

__all__ = [
    "BatchVecEnv",
    "Evaluation",
    "PileOnPolicy",
    "StealThePilePolicy",
    "TrainConfig",
    "evaluate",
    "make_config",
    "make_vec_env",
    "resume",
    "train",
    "train_seeds",
]

_HOMES = {
    "config": ("TrainConfig", "make_config"),
    "evaluation": ("Evaluation", "evaluate"),
    "policies": ("PileOnPolicy", "StealThePilePolicy"),
    "ppo": ("resume", "train"),
    "seed_runs": ("train_seeds",),
    "vec_env": ("BatchVecEnv", "make_vec_env"),
}


def __getattr__(name: str) -> Any:
    # On demand, so that evaluation works without torch.
    for module, names in _HOMES.items():
        if name in names:
            if module not in ("config", "evaluation"):
                require_extra("train", f"pilegym.train.{name}")
            return getattr(importlib.import_module(f".{module}", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
