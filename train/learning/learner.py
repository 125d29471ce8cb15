"""What a run asks of a learning algorithm."""

import math
from abc import ABC, abstractmethod

import numpy as np

from ...agents.base import Agent
from ...agents.neural.weights import Tensors
from ...envs.core.arrays import Ints
from .model import Model
from .settings import OptimizerSettings, Settings

Metrics = dict[str, float]


class Learner(ABC):
    """An algorithm writes `update`, and gets runs that resume exactly.

    Stored or first weights are loaded into the model after `__init__`.
    """

    keeps_last = False  # whether a run's best weights are its last, whatever validation says

    def __init__(self, settings: Settings, model: Model, opponent: Agent | None = None) -> None:
        self.run, self.optim = settings.run, settings[OptimizerSettings]
        self.model = model
        self.steps = 0  # before the current update
        self._opponent = opponent

    @abstractmethod
    def update(self, steps: int, random: np.random.Generator) -> Metrics:
        """Learn from this many new steps. All randomness comes from `random` or from torch."""

    def state(self) -> dict[str, Tensors]:
        """What must survive a checkpoint beside the model."""
        return {}

    def load_state(self, state: dict[str, Tensors]) -> None:  # noqa: B027
        """Take back what `state` gave."""

    def validation_opponent(self) -> Agent | None:
        """Holds the other seats in validation. None takes the game's usual one, if it has any."""
        return self._opponent

    def learning_rate(self) -> float:
        left = 1 - self.steps / self.run.total_steps
        return self.optim.learning_rate * left / max(left, self.optim.decay_share)

    def minibatches(self, rows: int, random: np.random.Generator) -> list[Ints]:
        """The row numbers of one epoch, shuffled. No minibatch is a single row if two are given."""
        count = max(1, min(math.ceil(rows / self.optim.batch_size), rows // 2))
        return np.array_split(random.permutation(rows), count)

    def average_weights(self) -> None:
        """Follows each optimiser step. Early on weights change fast, so the mean is shorter."""
        if self.optim.averaging:
            span = min(self.optim.averaging, self.steps / 8)
            self.model.average(self.optim.batch_size / (self.optim.batch_size + span))

    def require_finite(self, finite: object) -> None:
        if not finite:
            raise ValueError(
                f"training diverged after {self.steps:,} steps: its numbers are no longer finite. "
                "Any checkpoint is kept; lower the learning rate or the weights of the losses"
            )


def mean_of(rows: list[Metrics]) -> Metrics:
    return {name: float(np.mean([row[name] for row in rows])) for name in rows[0]}
