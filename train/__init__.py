"""Training, evaluation and reports."""

import importlib
from typing import TYPE_CHECKING, Any

from ..agents.extras import require_extra

if TYPE_CHECKING:
    from ..agents.neural.agent import NetworkAgent
    from ..agents.neural.base import Network, Scores
    from .benchmark.evaluation import Evaluation, ScoreWarning, evaluate
    from .config import TrainConfig, make_config
    from .episodes.trajectories import Episode, play_out
    from .exploitability import Exploitability, exploit
    from .learning.vec_env import BatchVecEnv, make_vec_env
    from .policies import PileOnPolicy, StealThePilePolicy
    from .runs.seeds import train_seeds
    from .runs.training import resume, train

__all__ = [
    "BatchVecEnv",
    "Episode",
    "Evaluation",
    "Exploitability",
    "Network",
    "NetworkAgent",
    "PileOnPolicy",
    "ScoreWarning",
    "Scores",
    "StealThePilePolicy",
    "TrainConfig",
    "evaluate",
    "exploit",
    "make_config",
    "make_vec_env",
    "play_out",
    "resume",
    "train",
    "train_seeds",
]

_WITHOUT_TORCH = {
    "config": ("TrainConfig", "make_config"),
    "benchmark.evaluation": ("Evaluation", "ScoreWarning", "evaluate"),
    "episodes.trajectories": ("Episode", "play_out"),
    "exploitability": ("Exploitability", "exploit"),
}
_HOMES = _WITHOUT_TORCH | {
    ".agents.neural.agent": ("NetworkAgent",),
    ".agents.neural.base": ("Network", "Scores"),
    "policies": ("PileOnPolicy", "StealThePilePolicy"),
    "runs.training": ("resume", "train"),
    "runs.seeds": ("train_seeds",),
    "learning.vec_env": ("BatchVecEnv", "make_vec_env"),
}


def __getattr__(name: str) -> Any:
    # On demand, so that evaluation works without torch.
    for module, names in _HOMES.items():
        if name in names:
            if module not in _WITHOUT_TORCH:
                require_extra("train", f"pilegym.train.{name}")
            return getattr(importlib.import_module(f".{module}", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
