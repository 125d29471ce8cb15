"""Pile-On for the trainer."""

from typing import Any

import numpy as np
from torch import Tensor

from ....agents.base import Agent
from ....agents.neural.base import Scores
from ....agents.neural.weights import SOLVER_SETTINGS
from ....envs.core.arrays import Array, Ints, Masks
from ....envs.core.engine import Engine
from ....seeds.hard_set import hard_deals
from ... import sets
from ...config import TrainConfig
from ..training import Training
from .curriculum import CurriculumEngine
from .verdicts import verdict_loss

_POOL = 100_000_001  # the first deal of a training pool, past all benchmarks and validation


class PileOnTraining(Training):
    baselines = ("greedy", "tips")
    useful_only = True

    def env_options(self, config: TrainConfig) -> dict[str, Any]:
        return {"ranks": config.ranks, "spaces": config.spaces}

    def engine(self, config: TrainConfig, snapshots: Agent) -> Engine:
        return CurriculumEngine(
            config,
            mask="useful",
            deals=range(_POOL, _POOL + config.deals) if config.deals else None,
            **self.env_options(config),
        )

    def track(self, config: TrainConfig) -> str:
        return "taught" if any(getattr(config, name) for name in SOLVER_SETTINGS) else "reward"

    def validation_deals(self, config: TrainConfig) -> range | Ints:
        if (config.ranks, config.spaces) != (13, 1):
            return super().validation_deals(config)
        count, hard = config.validation_deals, hard_deals()
        return np.setdiff1d(sets.validation_deals(count + len(hard)), hard)[:count]

    def extra_loss(
        self, config: TrainConfig, observations: Array, masks: Masks, scores: Scores
    ) -> Tensor | float:
        if not config.verdict_weight:
            return 0.0
        return config.verdict_weight * verdict_loss(observations, scores, masks)


TRAINING = PileOnTraining()
