"""Our networks as policies for sb3-contrib's MaskablePPO."""

from typing import Any, ClassVar

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.distributions import MaskableCategoricalDistribution
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor, nn

from ..agents.networks import shared_network
from ..agents.neural.base import RULED_OUT, Scores, refuse_tracing
from ..agents.relational import Relational
from ..envs.games import PILE_ON, STEAL_THE_PILE, Game


class SharedWeightsPolicy(MaskableActorCriticPolicy):
    """Works on the network's short list of real moves instead of the whole action space.

    Args:
        observation_space: The env's space. The env must give its own flat observations.
        action_space: The env's `Discrete` actions.
        lr_schedule: SB3 passes it, with the two spaces.
        width: Units in a layer. None takes 64, or 48 in `RelationalPolicy`.
        depth: Rounds of messages or hidden layers. None takes 3, or 5 in `RelationalPolicy`.
        bfloat16: Whether matrix products are computed in bfloat16.
        kwargs: Passed on to `MaskableActorCriticPolicy`.
    """

    game: ClassVar[Game]
    useful_only = False
    handmade_inputs = True

    def __init__(
        self,
        observation_space: spaces.Space[Any],
        action_space: spaces.Space[Any],
        lr_schedule: Schedule,
        width: int | None = None,
        depth: int | None = None,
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
            choices = log_probs.argmax(1, keepdim=True)
        else:
            choices = torch.multinomial(log_probs.exp(), 1)
        actions = scores.actions.gather(1, choices).squeeze(1)
        return actions, scores.values, log_probs.gather(1, choices).squeeze(1)

    def evaluate_actions(
        self, obs: Tensor, actions: Tensor, action_masks: Tensor | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        scores = self._score(obs)
        log_probs = scores.masked(action_masks).log_softmax(1)
        choices = (scores.actions == actions[:, None]).byte().argmax(1, keepdim=True)
        entropy = -(log_probs.exp() * log_probs).sum(1)
        return scores.values, log_probs.gather(1, choices).squeeze(1), entropy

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
        size = {name: self._settings[name] for name in ("width", "depth")}
        self.network = self._network(**{k: v for k, v in size.items() if v is not None})
        options = {"lr": lr_schedule(1), **self.optimizer_kwargs}
        self.optimizer = self.optimizer_class(self.parameters(), **options)

    def _network(self, **size: int) -> nn.Module:
        return shared_network(self.game)(**{"width": 64, "depth": 3} | size)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return super()._get_constructor_parameters() | self._settings

    def _score(self, obs: Tensor) -> Scores:
        refuse_tracing()
        observations, _ = self.game.check_observations(np.ascontiguousarray(obs.cpu().numpy()))
        with torch.autocast(self.device.type, torch.bfloat16, self._settings["bfloat16"]):
            scores: Scores = self.network(observations)
        return scores


class PileOnPolicy(SharedWeightsPolicy):
    """The first network of Pile-On as a policy. It scores the useful moves alone."""

    game = PILE_ON
    useful_only = True


class StealThePilePolicy(SharedWeightsPolicy):
    """The first network of Steal the Pile as a policy."""

    game = STEAL_THE_PILE


class RelationalPolicy(SharedWeightsPolicy):
    """`agents.Relational` as a policy, for any table of either game. It has no engineered input."""

    handmade_inputs = False

    def _network(self, **size: int) -> nn.Module:
        return Relational(self.observation_space, self.action_space, **size)

    def _score(self, obs: Tensor) -> Scores:
        with torch.autocast(self.device.type, torch.bfloat16, self._settings["bfloat16"]):
            logits, values = self.network(obs)
        actions = torch.arange(logits.shape[1], device=logits.device).expand_as(logits)
        return Scores(logits, actions, values[:, None])
