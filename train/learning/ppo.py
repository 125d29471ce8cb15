"""PPO with action masks, from top to bottom: rollout, advantages, loss, optimiser step.

With none of its optional arguments it learns from the env exactly as it is: the track `raw`.
"""

import time
from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor

from ...agents.base import Agent
from ...agents.neural.base import RULED_OUT, Scores
from ...agents.neural.weights import Tensors, flat, load_tensors, nested, tensors_of
from ...envs.core.arrays import Array, Ints, Masks
from ...envs.core.engine import Engine
from .learner import Learner, Metrics, mean_of
from .model import Model
from .settings import PPOSettings, Settings

_RECENT_EPISODES = 2000  # of which the mean return and length are reported
_LATEST_SHARE = 0.5  # of the rollouts meet the newest snapshot, and the others any


class Rollout(NamedTuple):
    """A row for each step of each game."""

    observations: Array
    masks: Masks
    choices: Ints  # the action's place among the legal ones
    log_probs: Array
    values: Array
    advantages: Array


class Curriculum(Protocol):
    """An engine that chooses where games restart, and keeps some arrays for that."""

    def dump(self) -> dict[str, Array]: ...

    def restore(self, stored: dict[str, Array]) -> None: ...


class Snapshots:
    """The learner's past weights. `agent` plays one at a time, so its moves form one batch."""

    def __init__(self, model: Model, size: int) -> None:
        self.agent = model.agent(model.weights(), deterministic=False)
        self.weights: list[Tensors] = []
        self.size = size

    def add(self, weights: Tensors) -> None:
        self.weights = [*self.weights, weights][-self.size :]

    def draw(self, random: np.random.Generator) -> None:
        index = -1 if random.random() < _LATEST_SHARE else random.integers(len(self.weights))
        load_tensors(self.agent.network, self.weights[index])


class PPO(Learner):
    """The learner holds one seat in each game of the engine.

    Args:
        engine: The games: an env's own engine, or one with a shaped reward.
        curriculum: The engine again, if it restarts games at positions that it has kept.
        extra_loss: Maps a minibatch's observations, masks and scores to a further loss.
        snapshots: Gets the weights at each checkpoint. Its agent is an opponent in the engine.
        validation_opponent: Holds the other seats in validation.
    """

    def __init__(
        self,
        settings: Settings,
        model: Model,
        engine: Engine,
        *,
        curriculum: Curriculum | None = None,
        extra_loss: Callable[[Array, Masks, Scores], Tensor] | None = None,
        snapshots: Snapshots | None = None,
        validation_opponent: Agent | None = None,
    ) -> None:
        super().__init__(settings, model, validation_opponent)
        self.ppo, self.curriculum = settings[PPOSettings], curriculum
        self.engine, self.extra_loss, self.snapshots = engine, extra_loss, snapshots
        self._running = np.zeros((engine.num_games, 2))  # each game's return and length so far
        self._finished = np.zeros((0, 2))  # the same for recent episodes
        self._env_seconds = 0.0
        # Once glibc has freed a block this large, it stops unmapping activations after each step.
        np.empty(31 * 2**20, np.uint8)

    def update(self, steps: int, random: np.random.Generator) -> Metrics:
        started, self._env_seconds = time.perf_counter(), 0.0
        if self.snapshots:
            if self.steps % self.run.checkpoint_interval == 0 or not self.snapshots.weights:
                self.snapshots.add(tensors_of(self.model.network))
            self.snapshots.draw(random)
        if not self.engine.started:
            self.engine.reset(int(random.integers(2**62)))

        self.model.network.eval()
        with torch.no_grad(), self.model.autocast():
            rollout = self.collect(steps // self.engine.num_games)

        self.model.network.train()
        losses = [
            self.optimise(Rollout._make(column[rows] for column in rollout))
            for _ in range(self.optim.epochs)
            for rows in self.minibatches(len(rollout.values), random)
        ]
        variance = float(np.var(rollout.values + rollout.advantages)) or np.nan
        return self.episode_metrics() | {
            **mean_of(losses),
            "explained_variance": 1 - float(np.var(rollout.advantages)) / variance,
            "env_share": self._env_seconds / (time.perf_counter() - started),
        }

    def collect(self, length: int) -> Rollout:
        """Play this many steps in each game, and estimate their advantages."""
        steps = []
        observations, masks = self.engine.observe()[:2]
        for _ in range(length):
            actions, *sampled = self.sample(observations, masks)
            next_observations, next_masks, rewards, ended = self.step(actions)
            steps.append((observations, masks, *sampled, rewards, ended))
            observations, masks = next_observations, next_masks
        *columns, values, rewards, ended = map(np.stack, zip(*steps, strict=True))

        # Generalised advantage estimation, from the last step back
        advantages = np.empty_like(values)
        next_value, next_advantage = _numpy(self.model(observations).values), 0.0
        for t in reversed(range(length)):
            discount = self.ppo.gamma * ~ended[t]
            delta = rewards[t] + discount * next_value - values[t]
            advantages[t] = delta + discount * self.ppo.gae_lambda * next_advantage
            next_value, next_advantage = values[t], advantages[t]
        return Rollout(*(x.reshape(-1, *x.shape[2:]) for x in (*columns, values, advantages)))

    def sample(self, observations: Array, masks: Masks) -> tuple[Ints, Ints, Array, Array]:
        """For each game an action, its place among the legal ones, its log-probability, a value."""
        scores = self.model(observations)
        log_probs, legal = _policy(scores, masks, self.model.network.scores_all_actions)
        self.require_finite(not log_probs.isnan().any())
        choices = torch.multinomial(log_probs.exp(), 1)
        actions, chosen = legal.gather(1, choices), log_probs.gather(1, choices)
        return _numpy(actions), _numpy(choices), _numpy(chosen), _numpy(scores.values)

    def step(self, actions: Ints) -> tuple[Array, Masks, Array, Array]:
        """The next observations and masks, the rewards, and which games ended and began anew."""
        started = time.perf_counter()
        with self.model.autocast(False):  # opponents keep their own precision
            outputs = self.engine.step(actions)
            rows, last = self.engine.restart_ended(outputs)
        self._env_seconds += time.perf_counter() - started
        self._running += np.stack([outputs.rewards, np.ones(len(actions))], 1)
        self._finished = np.concatenate([self._finished, self._running[rows]])[-_RECENT_EPISODES:]
        self._running[rows] = 0

        rewards = outputs.rewards.astype(np.float32)
        if (truncated := last.truncated & ~last.terminated).any():  # bootstrap from the value
            values = _numpy(self.model(last.observations[truncated]).values)
            rewards[rows[truncated]] += self.ppo.gamma * values
        return outputs.observations, outputs.masks, rewards, outputs.terminated | outputs.truncated

    def optimise(self, batch: Rollout) -> Metrics:
        """One optimiser step on the clipped objective."""
        choices, old_log_probs, old_values, advantages = (
            torch.from_numpy(column).to(self.model.device) for column in batch[2:]
        )
        returns = old_values + advantages
        advantages = self.scaled(advantages)

        scores = self.model(batch.observations)
        log_probs, _ = _policy(scores, batch.masks, self.model.network.scores_all_actions)
        log_ratio = log_probs.gather(1, choices[:, None])[:, 0] - old_log_probs
        ratio = log_ratio.exp()
        clipped = ratio.clamp(1 - self.ppo.clip_range, 1 + self.ppo.clip_range)
        policy_loss = -torch.min(advantages * ratio, advantages * clipped).mean()
        value_loss = (scores.values[:, 0] - returns).square().mean()
        entropy = -(log_probs.exp() * log_probs).sum(1).mean()
        loss = policy_loss + self.ppo.value_weight * value_loss - self.entropy_weight() * entropy
        if self.ppo.barrier_weight:  # unlike the entropy's, its pull on a rare move never fades
            legal = log_probs > RULED_OUT / 2
            barrier = ((log_probs * legal).sum(1) / legal.sum(1)).mean()
            loss = loss - self.ppo.barrier_weight * barrier
        if self.extra_loss:
            loss = loss + self.extra_loss(batch.observations, batch.masks, scores)

        self.model.optimizer.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        norm = torch.nn.utils.clip_grad_norm_(self.model.parameters, self.optim.max_grad_norm)
        self.require_finite(norm.isfinite())
        self.model.optimizer.step()
        self.average_weights()
        return {
            "entropy_loss": -entropy.item(),
            "value_loss": value_loss.item(),
            "approx_kl": (ratio - 1 - log_ratio).mean().item(),
            "clip_fraction": (ratio != clipped).float().mean().item(),
        }

    def scaled(self, advantages: Tensor) -> Tensor:
        return (advantages - advantages.mean()) / (advantages.std(correction=0) + 1e-8)

    def entropy_weight(self) -> float:
        return self.ppo.entropy_weight

    def episode_metrics(self) -> Metrics:
        returns, lengths = self._finished.mean(0) if len(self._finished) else (np.nan, np.nan)
        return {"training_return": float(returns), "training_length": float(lengths)}

    def state(self) -> dict[str, Tensors]:
        arrays = {
            "curriculum": self.curriculum.dump() if self.curriculum else {},
            "games": self.engine.pack(self.engine.games),
            "episodes": {"running": self._running, "finished": self._finished},
        }
        state = {part: {k: torch.tensor(v) for k, v in arrays[part].items()} for part in arrays}
        pool = self.snapshots.weights if self.snapshots else []
        return state | {"snapshots": flat({f"pool{i}": each for i, each in enumerate(pool)})}

    def load_state(self, state: dict[str, Tensors]) -> None:
        pool = nested(state.pop("snapshots", {}))
        if self.snapshots:
            self.snapshots.weights = [pool[f"pool{index}"] for index in range(len(pool))]
        arrays = {part: {k: v.numpy().copy() for k, v in state[part].items()} for part in state}
        if "games" in arrays:  # or the next update deals new ones
            self.engine.adopt(self.engine.unpack(arrays["games"]))
            self._running, self._finished = (arrays["episodes"][k] for k in ("running", "finished"))
            if self.curriculum:
                self.curriculum.restore(arrays["curriculum"])


def _policy(scores: Scores, masks: Masks, all_actions: bool) -> tuple[Tensor, Tensor]:
    """Log-probabilities, and their actions. Few moves are legal, so only those get a column."""
    if not all_actions:  # each game has a short list of its own already
        return scores.masked(masks).log_softmax(1), scores.actions
    games, actions = np.divmod(np.flatnonzero(masks.view(bool)), masks.shape[1])
    counts = np.bincount(games, minlength=len(masks))
    filled = np.arange(counts.max(initial=1)) < counts[:, None]
    columns = np.zeros(filled.shape, np.int64)
    columns[filled] = actions
    legal, padding = (torch.from_numpy(x).to(scores.logits.device) for x in (columns, ~filled))
    logits = scores.logits.gather(1, legal).masked_fill(padding, RULED_OUT)
    return logits.log_softmax(1), legal


def _numpy(column: Tensor) -> Array:
    return column[:, 0].cpu().numpy()
