"""PQN: Q(lambda) on the rollouts of many games, with no replay buffer and no target network.

After Gallici et al., "Simplifying Deep Temporal Difference Learning". The network is read as a
dueling head: a move's Q-value is the position's value plus the move's logit, in units of the
temperature. So any network that PPO trains will do, its highest logit is the greedy move, and its
softmax is Boltzmann exploration.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ...agents.neural.weights import Tensors
from ...envs.core.engine import Engine
from ..configs.config import TrainConfig
from ..configs.settings import PQNSettings
from .learner import Metrics
from .model import Model
from .rollouts import RolloutLearner, sample

_FIRST_SIZES = (0.05, 0.1)
_SIZES_STEP = 0.3  # of the way to those of the latest rollout
_LEAST_SIZE = 1e-5
_LEAST_WORTH = 0.05  # of the mean value, so that no temperature is zero


class PQN(RolloutLearner):
    """The temperature follows the rewards, so that one setting fits dense and sparse ones.

    It is proportional to the mean TD error, and to a position's value against the mean value: where
    a win is unlikely, all moves' Q-values are close, and the best one still matters.
    """

    def __init__(self, config: TrainConfig, model: Model, engine: Engine, **others: Any) -> None:
        super().__init__(config, model, engine, **others)
        self.pqn = config[PQNSettings]
        # Running means of the absolute TD errors and values
        self.sizes = torch.tensor(_FIRST_SIZES, device=model.device)

    def learn(self, length: int, random: np.random.Generator) -> Metrics:
        rollout = self.play(length, self.pqn.gamma)
        # With the best Q-values as the values, this is Peng's Q(lambda).
        returns = rollout.values + rollout.advantages(rollout.values, self.pqn.q_lambda)
        columns = [each.flatten(0, 1) for each in (*rollout[:3], returns)]
        metrics = self.optimise(self.shuffled(columns, random))
        sizes = torch.stack([returns - rollout.chosen, rollout.values]).abs().mean((1, 2))
        self.sizes.lerp_(sizes.clamp(min=_LEAST_SIZE), _SIZES_STEP)
        return metrics

    def dueling(self, observations: Tensor, masks: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Values, temperatures, the moves' logits less their mean under the policy, the moves."""
        scores = self.model(observations)
        worth = scores.values.detach().abs() / self.sizes[1] + _LEAST_WORTH
        logits, actions = self.model.legal(scores, masks)
        mean = (logits.detach().softmax(1) * logits).sum(1, keepdim=True)
        return scores.values, self.pqn.temperature * self.sizes[0] * worth, logits - mean, actions

    def act(self, observations: Tensor, masks: Tensor) -> Sequence[Tensor]:
        values, temperatures, logits, actions = self.dueling(observations, masks)
        q_values = values + temperatures * logits
        choices = sample(logits)
        picked = actions.gather(1, choices), choices, q_values.gather(1, choices)
        return [*(column[:, 0] for column in picked), q_values.amax(1)]

    def loss(self, *columns: Tensor) -> tuple[Tensor, Tensors]:
        """The squared error of the chosen moves' Q-values, with a weight for each of the heads."""
        observations, masks, choices, returns = columns
        values, temperatures, logits, _ = self.dueling(observations, masks)
        advantages = temperatures * logits.gather(1, choices[:, None])
        value_loss = (values + advantages.detach() - returns[:, None]).square().mean()
        # The same errors, less what is common to all, pull on the logits alike at any temperature.
        errors = values.detach() + advantages - returns[:, None]
        advantage_loss = ((errors - errors.detach().mean()).square() / temperatures).mean()
        loss = self.pqn.value_weight * value_loss + self.pqn.advantage_weight * advantage_loss
        return loss / self.sizes[0], {
            "td_loss": value_loss,
            "q_value": (values + advantages).mean(),
            "temperature": temperatures.mean(),
            "greedy_fraction": (choices == logits.argmax(1)).float().mean(),
        }

    def state(self) -> dict[str, Tensors]:
        return super().state() | {"pqn": {"sizes": self.sizes.cpu().clone()}}

    def load_state(self, state: dict[str, Tensors]) -> None:
        self.sizes.copy_(state["pqn"]["sizes"])
        super().load_state(state)
