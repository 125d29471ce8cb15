"""PPO with action masks, on a game's batch engine."""

import collections
import math
import time
from abc import abstractmethod
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ...agents.neural.weights import Tensors, flat, nested
from ...envs.core.arrays import Array, Ints, Masks
from ..config import TrainConfig
from .learner import Learner
from .snapshots import SnapshotPool

_RECENT_GAMES = 2000  # of which the mean return and length are given


class Rollout(NamedTuple):
    """A row for each step of each game."""

    observations: Array
    masks: Masks
    picks: Ints  # the move's column in the network's `Scores`
    log_probs: Array
    values: Array
    advantages: Array


class ClippedPolicyGradient(Learner):
    """PPO's update, on the rollouts that a subclass collects."""

    @abstractmethod
    def collect(self) -> Rollout:
        """Play `config.rollout_size` steps. Torch records no gradients meanwhile."""

    def entropy_weight(self) -> float:
        return self.config.ent_coef

    def gains(self, advantages: Tensor) -> Tensor:
        """What a minibatch's moves are reinforced by."""
        return (advantages - advantages.mean()) / (advantages.std() + 1e-8)

    def update(self) -> dict[str, float]:
        config = self.config
        self.network.eval()
        with torch.no_grad():
            rollout = self.collect()
        self.network.train()
        losses = []
        for _ in range(config.epochs):
            order = torch.randperm(len(rollout.picks)).numpy()
            for rows in np.array_split(order, math.ceil(len(order) / config.batch_size)):
                losses.append(self._learn_from(Rollout._make(part[rows] for part in rollout)))
        variance = float(np.var(rollout.values + rollout.advantages)) or np.nan
        return {
            **{name: float(np.mean([each[name] for each in losses])) for name in losses[0]},
            "explained_variance": 1 - float(np.var(rollout.advantages)) / variance,
        }

    def _learn_from(self, batch: Rollout) -> dict[str, float]:
        config = self.config
        picks, old_log_probs, old_values, advantages = (
            torch.from_numpy(part).to(self.device) for part in batch[2:]
        )
        scores = self.score(batch.observations)
        log_probs = scores.masked(batch.masks).log_softmax(1)
        log_ratio = log_probs.gather(1, picks[:, None])[:, 0] - old_log_probs
        ratio = log_ratio.exp()
        clipped = ratio.clamp(1 - config.clip_range, 1 + config.clip_range)
        gains = self.gains(advantages)
        policy_loss = -torch.min(gains * ratio, gains * clipped).mean()
        entropy_loss = (log_probs.exp() * log_probs).sum(1).mean()
        value_loss = (scores.values[:, 0] - (old_values + advantages)).square().mean()
        self.descend(
            policy_loss
            + self.entropy_weight() * entropy_loss
            + config.vf_coef * value_loss
            + self.training.extra_loss(config, batch.observations, batch.masks, scores)
        )
        return {
            "entropy_loss": entropy_loss.item(),
            "value_loss": value_loss.item(),
            "approx_kl": (ratio - 1 - log_ratio).mean().item(),
            "clip_fraction": (ratio != clipped).float().mean().item(),
        }


class PPO(ClippedPolicyGradient):
    """The learner holds one seat of each game of the engine that the game's `Training` gives."""

    def __init__(self, config: TrainConfig) -> None:
        super().__init__(config)
        player = self.agent(self.weights(), deterministic=False)
        if player.form != (form := self.training.form(config)):
            raise ValueError(
                f"this network needs observations in the {player.form} form, "
                f"but these settings give the {form} form"
            )
        self.pool = SnapshotPool(player, config.pool_size)
        self.engine = self.training.engine(config, self.pool)
        self._env_seconds = 0.0

    def state(self) -> Tensors:
        return flat({f"pool{index}": each for index, each in enumerate(self.pool.snapshots)})

    def load_state(self, tensors: Tensors) -> None:
        parts = nested(tensors)
        self.pool.snapshots = [parts[f"pool{index}"] for index in range(len(parts))]

    def begin(self, random: np.random.Generator) -> None:
        self._random = random
        if self.training.plays_itself(self.config):
            self.pool.add(self.weights())
            self.pool.draw(random)
        self._outputs = self.engine.reset(int(random.integers(2**62)))
        self._totals = np.zeros((self.config.num_envs, 2))  # each game's return and length
        self._recent: collections.deque[Array] = collections.deque(maxlen=_RECENT_GAMES)

    def update(self) -> dict[str, float]:
        started = time.perf_counter()
        self._env_seconds = self.pool.seconds = 0.0
        losses = super().update()
        if self.pool.snapshots:
            self.pool.draw(self._random)
        returns, lengths = np.mean(self._recent or [[np.nan] * 2], 0).tolist()
        seconds = time.perf_counter() - started
        return {
            "training_return": returns,
            "training_length": lengths,
            **losses,
            "env_share": (self._env_seconds - self.pool.seconds) / seconds,
            "snapshot_share": self.pool.seconds / seconds,
        }

    def collect(self) -> Rollout:
        steps, outcomes = [], []
        for _ in range(self.config.rollout_steps):
            observations, masks = self._outputs[:2]
            scores = self.score(observations)
            log_probs = scores.masked(masks).log_softmax(1)
            self.require_finite(not log_probs.isnan().any())
            picks = torch.multinomial(log_probs.exp(), 1)
            chosen = picks, log_probs.gather(1, picks), scores.values
            steps.append((observations, masks, *map(_column, chosen)))
            outcomes.append(self._step(_column(scores.actions.gather(1, picks))))
        # Generalised advantage estimation, from the last step back
        following = _column(self.score(self._outputs.observations).values)
        advantage = np.zeros_like(following)
        rows = []
        for step, (rewards, ended) in zip(steps[::-1], outcomes[::-1], strict=True):
            later = following + self.config.gae_lambda * advantage
            advantage = rewards + self.config.gamma * np.where(ended, 0, later) - step[-1]
            following = step[-1]
            rows.append((*step, advantage))
        return Rollout(*map(np.concatenate, zip(*rows, strict=True)))

    def _step(self, actions: Ints) -> tuple[Array, Array]:
        """Each game's reward, and whether it ended. Those that did start anew."""
        started = time.perf_counter()
        self._outputs = outputs = self.engine.step(actions)
        rows, last = self.engine.restart_ended(outputs)
        self._env_seconds += time.perf_counter() - started
        self._totals[:, 0] += outputs.rewards
        self._totals[:, 1] += 1
        self._recent.extend(self._totals[rows])
        self._totals[rows] = 0
        rewards = outputs.rewards.astype(np.float32)
        if (cut_short := last.truncated & ~last.terminated).any():
            values = _column(self.score(last.observations[cut_short]).values)
            rewards[rows[cut_short]] += self.config.gamma * values
        return rewards, outputs.terminated | outputs.truncated


def _column(tensor: Tensor) -> Array:
    return tensor[:, 0].cpu().numpy()
