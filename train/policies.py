"""Our networks as policies for sb3-contrib's MaskablePPO."""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.distributions import MaskableCategoricalDistribution
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor

from ..agents.neural.base import RULED_OUT, Network, Scores
from ..agents.pile_on.v1.network import PileOnNetwork
from ..agents.steal_the_pile.v1.network import StealThePileNetwork
from ..envs.core.arrays import Array
from ..envs.games import PILE_ON, STEAL_THE_PILE, Game


class _WithLoss(torch.autograd.Function):
    """Passes a tensor through, and adds a loss to whatever is minimised through that tensor."""

    @staticmethod
    def forward(ctx: Any, passed: Tensor, loss: Tensor) -> Tensor:
        return passed.clone()

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor]:
        return gradient, gradient.new_ones(())


class SharedWeightsPolicy(MaskableActorCriticPolicy):
    """Works on the network's short list of real moves instead of the whole action space."""

    game: ClassVar[Game]
    network_class: ClassVar[type[Network]]
    # Minimised beside PPO's own loss, given a minibatch's observations and scores
    extra_loss: Callable[[Array, Scores], Tensor] | None = None
    # Only for a policy that is fed by an engine alone, which may pad its observations
    trusts_observations = False

    def __init__(
        self,
        observation_space: spaces.Space[Any],
        action_space: spaces.Space[Any],
        lr_schedule: Schedule,
        width: int = 64,
        depth: int = 3,
        bfloat16: bool = False,
        **kwargs: Any,
    ) -> None:
        if not isinstance(observation_space, spaces.Box | spaces.MultiDiscrete):
            raise ValueError(f"{type(self).__name__} needs the env's own flat observations")
        self._settings: dict[str, Any] = {"width": width, "depth": depth, "bfloat16": bfloat16}
        super().__init__(observation_space, action_space, lr_schedule, **kwargs)

    def forward(
        self, obs: Tensor, deterministic: bool = False, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        scores = self._score(obs)
        log_probs = scores.masked(action_masks).log_softmax(1)
        if deterministic:
            picks = log_probs.argmax(1, keepdim=True)
        else:
            picks = torch.multinomial(log_probs.exp(), 1)
        actions = scores.actions.gather(1, picks).squeeze(1)
        return actions, scores.values, log_probs.gather(1, picks).squeeze(1)

    def evaluate_actions(
        self, obs: Tensor, actions: Tensor, action_masks: Tensor | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        scores = self._score(obs)
        log_probs = scores.masked(action_masks).log_softmax(1)
        picks = (scores.actions == actions[:, None]).byte().argmax(1, keepdim=True)
        entropy = -(log_probs.exp() * log_probs).sum(1)
        values = scores.values
        if self.extra_loss is not None:
            values = _WithLoss.apply(values, self.extra_loss(obs.cpu().numpy(), scores))  # type: ignore[no-untyped-call]
        return values, log_probs.gather(1, picks).squeeze(1), entropy

    def get_distribution(
        self, obs: Any, action_masks: Any = None
    ) -> MaskableCategoricalDistribution:
        scores = self._score(obs)
        assert isinstance(self.action_dist, MaskableCategoricalDistribution)
        # Above what masking gives, so that a mask with no useful move is still obeyed.
        logits = scores.logits.new_full((len(obs), self.action_dist.action_dim), RULED_OUT / 1e5)
        distribution = self.action_dist.proba_distribution(
            logits.scatter_reduce(1, scores.actions, scores.logits, "amax")
        )
        distribution.apply_masking(action_masks)
        return distribution

    def predict_values(self, obs: Any) -> Tensor:
        return self._score(obs).values

    def _build(self, lr_schedule: Schedule) -> None:
        self.network = self.network_class(self._settings["width"], self._settings["depth"])
        options = {"lr": lr_schedule(1), **self.optimizer_kwargs}
        self.optimizer = self.optimizer_class(self.parameters(), **options)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return super()._get_constructor_parameters() | self._settings

    def _score(self, obs: Tensor) -> Scores:
        observations = np.ascontiguousarray(obs.cpu().numpy())
        if not self.trusts_observations:
            observations, _ = self.game.check_observations(observations)
        with torch.autocast(self.device.type, torch.bfloat16, self._settings["bfloat16"]):
            scores: Scores = self.network(observations)
        return scores


class PileOnPolicy(SharedWeightsPolicy):
    game = PILE_ON
    network_class = PileOnNetwork


class StealThePilePolicy(SharedWeightsPolicy):
    game = STEAL_THE_PILE
    network_class = StealThePileNetwork
