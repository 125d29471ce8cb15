"""PPO with action masks, from top to bottom: an update, its advantages, an action, the loss.

With none of its optional arguments it learns from the env exactly as it is: the track `raw`.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from ...agents.neural.base import RULED_OUT, Scores
from ...agents.neural.weights import Tensors
from ...envs.core.engine import Engine
from ..configs.config import TrainConfig
from ..configs.settings import PPOSettings
from .learner import Metrics
from .model import Model
from .rollouts import RolloutLearner, sample


class Batch(NamedTuple):
    """A row for each step of each game."""

    observations: Tensor
    masks: Tensor
    choices: Tensor  # the action's column in `Model.legal`
    log_probs: Tensor
    values: Tensor
    advantages: Tensor


class PPO(RolloutLearner):
    """`extra_loss` maps a minibatch's observations, masks and scores to a further loss."""

    def __init__(
        self,
        config: TrainConfig,
        model: Model,
        engine: Engine,
        extra_loss: Callable[[Tensor, Tensor, Scores], Tensor] | None = None,
        **others: Any,
    ) -> None:
        super().__init__(config, model, engine, **others)
        self.ppo, self.extra_loss = config[PPOSettings], extra_loss
        model.graphs.enabled &= extra_loss is None  # its labels come from the host

    def learn(self, length: int, random: np.random.Generator) -> Metrics:
        batch = self.collect(length)
        metrics = self.optimise(self.shuffled(batch, random))
        variance = (batch.values + batch.advantages).var(correction=0).item() or np.nan
        unexplained = batch.advantages.var(correction=0).item() / variance
        return metrics | {"explained_variance": 1 - unexplained}

    def collect(self, length: int) -> Batch:
        """Play this many steps in each game, and add generalised advantage estimates."""
        rollout = self.play(length, self.ppo.gamma)
        advantages = rollout.advantages(rollout.values, self.ppo.gae_lambda)
        return Batch._make(each.flatten(0, 1) for each in (*rollout[:5], advantages))

    def act(self, observations: Tensor, masks: Tensor) -> Sequence[Tensor]:
        scores = self.model(observations)
        logits, actions = self.model.legal(scores, masks)
        log_probs = logits.log_softmax(1)
        choices = sample(log_probs)
        picked = actions.gather(1, choices), choices, log_probs.gather(1, choices), scores.values
        return [column[:, 0] for column in picked]

    def loss(self, *columns: Tensor) -> tuple[Tensor, Tensors]:
        """The clipped objective on a minibatch."""
        batch = Batch(*columns)
        returns = batch.values + batch.advantages
        advantages = self.scaled(batch.advantages)

        scores = self.model(batch.observations)
        log_probs = self.model.legal(scores, batch.masks)[0].log_softmax(1)
        log_ratio = log_probs.gather(1, batch.choices[:, None])[:, 0] - batch.log_probs
        ratio = log_ratio.exp()
        clipped = ratio.clamp(1 - self.ppo.clip_range, 1 + self.ppo.clip_range)
        policy_loss = -torch.min(advantages * ratio, advantages * clipped).mean()
        value_loss = (scores.values[:, 0] - returns).square().mean()
        entropy = -(log_probs.exp() * log_probs).sum(1).mean()
        loss = policy_loss + self.ppo.value_weight * value_loss
        if entropy_weight := self.entropy_weight():
            loss = loss - entropy_weight * entropy
        if self.ppo.barrier_weight:  # unlike the entropy's, its pull on a rare move never fades
            legal = log_probs > RULED_OUT / 2
            barrier = ((log_probs * legal).sum(1) / legal.sum(1)).mean()
            loss = loss - self.ppo.barrier_weight * barrier
        if self.extra_loss:
            loss = loss + self.extra_loss(batch.observations, batch.masks, scores)
        return loss, {
            "entropy_loss": -entropy,
            "value_loss": value_loss,
            "approx_kl": (ratio - 1 - log_ratio).mean(),
            "clip_fraction": (ratio != clipped).float().mean(),
        }

    def scaled(self, advantages: Tensor) -> Tensor:
        return (advantages - advantages.mean()) / (advantages.std(correction=0) + 1e-8)

    def entropy_weight(self) -> float:
        return self.ppo.entropy_weight
