"""What a run asks of a learning algorithm."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence

import numpy as np
import torch
from torch import Tensor

from ...agents.base import Agent
from ...agents.neural.weights import Tensors
from ...envs.core.arrays import Ints
from ..configs.config import TrainConfig
from ..configs.settings import OptimizerSettings
from .model import Model

Metrics = dict[str, float]


class Learner(ABC):
    """An algorithm writes `update` and `loss`, and gets runs that resume exactly.

    Stored or first weights are loaded into the model after `__init__`.
    """

    keeps_last = False  # whether a run's best weights are its last, whatever validation says

    def __init__(self, config: TrainConfig, model: Model, opponent: Agent | None = None) -> None:
        self.run, self.optim = config.run, config[OptimizerSettings]
        self.model = model
        # The env options of all that it learns from, as far as a weights header can hold them
        self.tables = [
            {key: value for key, value in table.items() if isinstance(value, int | str | None)}
            for table in config.tables()
        ]
        self.steps = 0  # before the current update
        self._opponent = opponent
        self._metric_names: list[str] = []

    @abstractmethod
    def update(self, steps: int, random: np.random.Generator) -> Metrics:
        """Learn from this many new steps. All randomness comes from `random` or from torch."""

    @abstractmethod
    def loss(self, *columns: Tensor) -> tuple[Tensor, Tensors]:
        """The loss on a minibatch, and the metrics to report."""

    def optimise(self, batches: Iterable[Sequence[Tensor]]) -> Metrics:
        """Take an optimiser step on each minibatch. The host reads only the metrics' means."""
        self.model.network.train()
        rows: list[Tensor] = []
        for batch in batches:
            rows += self.model.graphs.call(self.optimiser_step, *batch)
            if self.optim.averaging:  # early on weights change fast, so the mean is shorter
                span = min(self.optim.averaging, self.steps / 8)
                self.model.average(self.optim.batch_size / (self.optim.batch_size + span))
        *means, gradient_norm = torch.stack(rows).mean(0).tolist()
        self.require_finite(gradient_norm)
        self.require_finite(torch.nn.utils.get_total_norm(self.model.parameters).item())
        return dict(zip(self._metric_names, means, strict=True))

    def optimiser_step(self, *columns: Tensor) -> list[Tensor]:
        """Gives one tensor: the metrics, and then the gradient's norm."""
        loss, metrics = self.loss(*columns)
        self._metric_names = list(metrics)
        self.model.optimizer.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        norm = torch.nn.utils.clip_grad_norm_(self.model.parameters, self.optim.max_grad_norm)
        self.model.optimizer.step()
        return [torch.stack([*metrics.values(), norm]).detach()]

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

    def require_finite(self, number: float) -> None:
        if not math.isfinite(number):
            raise ValueError(
                f"training diverged after {self.steps:,} steps: its numbers are no longer finite. "
                "Any checkpoint is kept; lower the learning rate or the weights of the losses"
            )
