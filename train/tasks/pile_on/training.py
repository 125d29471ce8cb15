"""Pile-On for the trainer."""

from typing import Any

from torch import Tensor

from ....agents.base import Agent
from ....agents.neural.base import Scores
from ....envs.core.arrays import Array
from ....envs.core.engine import Engine
from ...config import TrainConfig
from ..training import Training
from .curriculum import CurriculumEngine
from .verdicts import verdict_loss


class PileOnTraining(Training):
    baselines = ("greedy", "tips")
    useful_only = True

    def env_options(self, config: TrainConfig) -> dict[str, Any]:
        return {"ranks": config.ranks, "spaces": config.spaces}

    def engine(self, config: TrainConfig, snapshots: Agent) -> Engine:
        return CurriculumEngine(
            config.num_envs,
            progress_weight=config.progress_weight,
            retry_share=config.retry_share,
            early_end_share=config.early_end_share,
            mask="useful",
            **self.env_options(config),
        )

    def extra_loss(
        self, config: TrainConfig, observations: Array, scores: Scores
    ) -> Tensor | float:
        if not config.verdict_weight or scores.verdicts is None:
            return 0.0
        return config.verdict_weight * verdict_loss(observations, scores)


TRAINING = PileOnTraining()
