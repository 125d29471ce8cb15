"""What PPO and PQN share: a batch of games that goes on from one update to the next."""

import time
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor

from ...agents.base import Agent
from ...agents.neural.weights import Tensors, flat, load_tensors, nested, tensors_of
from ...envs.core.arrays import Array
from ...envs.core.engine import Engine, Outputs
from ..configs.config import TrainConfig
from .learner import Learner, Metrics
from .model import Model

_RECENT_EPISODES = 2000  # of which the mean return and length are reported
_LATEST_SHARE = 0.5  # of the rollouts meet the newest snapshot, and the others any


class Rollout(NamedTuple):
    """Tensors on the model's device, each with the leading axes `(steps, games)`."""

    observations: Tensor
    masks: Tensor
    choices: Tensor  # the action's column in `Model.legal`
    chosen: Tensor  # the action's log-probability or Q-value
    values: Tensor
    next_values: Tensor
    rewards: Tensor  # with the discounted value of a truncated game's last position
    discounts: Tensor  # gamma, or 0 where a game ended

    def advantages(self, estimates: Tensor, trace_decay: float) -> Tensor:
        """Each step's TD error against `estimates`, plus the later ones, decayed by lambda."""
        errors = self.rewards + self.discounts * self.next_values - estimates
        for t in reversed(range(len(errors) - 1)):
            errors[t].addcmul_(self.discounts[t], errors[t + 1], value=trace_decay)
        return errors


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


class RolloutLearner(Learner):
    """Holds one seat in each game of the engine. An algorithm writes `learn`, `act` and `loss`.

    Args:
        engine: The games: an env's own engine, or one with a shaped reward.
        curriculum: The engine again, if it restarts games at positions that it has kept.
        snapshots: Gets the weights at each checkpoint. Its agent is an opponent in the engine.
        validation_opponent: Holds the other seats in validation.
    """

    def __init__(
        self,
        config: TrainConfig,
        model: Model,
        engine: Engine,
        *,
        curriculum: Curriculum | None = None,
        snapshots: Snapshots | None = None,
        validation_opponent: Agent | None = None,
    ) -> None:
        super().__init__(config, model, validation_opponent)
        self.engine, self.curriculum, self.snapshots = engine, curriculum, snapshots
        self._running = np.zeros((engine.num_games, 2))  # each game's return and length so far
        self._finished = np.zeros((0, 2))  # the same for recent episodes
        self._env_seconds = 0.0
        # Once glibc has freed a block this large, it stops unmapping activations after each step.
        np.empty(31 * 2**20, np.uint8)

    @abstractmethod
    def learn(self, length: int, random: np.random.Generator) -> Metrics:
        """Play this many steps in each game, and learn from them."""

    @abstractmethod
    def act(self, observations: Tensor, masks: Tensor) -> Sequence[Tensor]:
        """Each game's action, and then `choices`, `chosen` and `values` as in a `Rollout`."""

    def update(self, steps: int, random: np.random.Generator) -> Metrics:
        started, self._env_seconds = time.perf_counter(), 0.0
        if self.snapshots:
            if self.steps % self.run.checkpoint_interval == 0 or not self.snapshots.weights:
                self.snapshots.add(tensors_of(self.model.network))
            self.snapshots.draw(random)
        if not self.engine.started:
            self.engine.reset(int(random.integers(2**62)))
        self.model.network.eval()
        metrics = self.learn(steps // self.engine.num_games, random)
        env_share = self._env_seconds / (time.perf_counter() - started)
        return self.episode_metrics() | metrics | {"env_share": env_share}

    @torch.no_grad()
    def play(self, length: int, gamma: float) -> Rollout:
        """Play this many steps in each game. Only the actions come back from the device."""
        steps, cut = [], []
        rewards = np.empty((length, self.engine.num_games), np.float32)
        ended, truncated = np.empty((2, *rewards.shape), bool)
        outputs = self.engine.observe()
        for t in range(length):
            seen = [self.model.tensor(each) for each in outputs[:2]]
            actions, *acted = self.model.graphs.call(self.act, *seen)
            steps.append((*seen, *acted))
            outputs, last = self.step(actions.cpu().numpy())
            rewards[t], ended[t] = outputs.rewards, outputs.terminated | outputs.truncated
            truncated[t] = outputs.truncated & ~outputs.terminated
            cut.append([each[~last.terminated] for each in last[:2]])
        *columns, values = map(torch.stack, zip(*steps, strict=True))
        next_values = torch.cat([values[1:], self._values(*outputs[:2])[None]])

        paid = self.model.tensor(rewards)
        if len(rows := np.flatnonzero(truncated)):
            # Padded to a power of two, so that few shapes need a graph
            padded = np.arange(2 ** (len(rows) - 1).bit_length()) % len(rows)
            worth = self._values(*(np.concatenate(part)[padded] for part in zip(*cut, strict=True)))
            paid.view(-1)[self.model.tensor(rows)] += gamma * worth[: len(rows)]
        discounts = gamma * self.model.tensor(~ended)
        return Rollout._make([*columns, values, next_values, paid, discounts])

    def step(self, actions: Array) -> tuple[Outputs, Outputs]:
        """The outputs with the ended games begun anew, and the last outputs of those games."""
        started = time.perf_counter()
        outputs = self.engine.step(actions)
        rows, last = self.engine.restart_ended(outputs)
        self._env_seconds += time.perf_counter() - started
        self._running[:, 0] += outputs.rewards
        self._running[:, 1] += 1
        self._finished = np.concatenate([self._finished, self._running[rows]])[-_RECENT_EPISODES:]
        self._running[rows] = 0
        return outputs, last

    def _values(self, *seen: Array) -> Tensor:
        return self.model.graphs.call(self.act, *map(self.model.tensor, seen))[-1]

    def shuffled(
        self, columns: Sequence[Tensor], random: np.random.Generator
    ) -> Iterator[list[Tensor]]:
        """The minibatches of all epochs."""
        for _ in range(self.optim.epochs):
            parts = self.minibatches(len(columns[0]), random)
            for rows in self.model.tensor(np.concatenate(parts)).split(list(map(len, parts))):  # type: ignore[no-untyped-call]
                yield [column.index_select(0, rows) for column in columns]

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


def sample(logits: Tensor) -> Tensor:
    """A column of draws from each row's softmax. Unlike `multinomial`, it waits for no check."""
    gumbel_noise = torch.rand_like(logits).clamp_(1e-20, 1 - 1e-7).log_().neg_().log_().neg_()
    return (logits + gumbel_noise).argmax(1, keepdim=True)
