"""What all learning algorithms share: the network, the optimiser, seeding and checkpoints."""

import copy
import importlib
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

import gymnasium
import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor

from ...agents.base import Agent
from ...agents.loading import load
from ...agents.neural.agent import NetworkAgent
from ...agents.neural.base import Network, Scores
from ...agents.neural.registry import build_network, user_class
from ...agents.neural.weights import Tensors, all_finite, build_agent, nested
from ...envs.core.arrays import Array
from ...envs.games import find_game
from ..algorithms import ALGORITHMS
from ..config import TrainConfig
from ..tasks import find_task
from ..tasks.training import Training
from .muon import MuonWithAdam


class Learner(ABC):
    """An algorithm writes `begin` and `update`, and gets runs that resume exactly.

    First weights and stored ones arrive after `__init__`, so a copy of them is made in `begin`.
    """

    def __init__(self, config: TrainConfig) -> None:
        self.config = config
        self.game = find_game(config.game)
        self.training: Training = find_task(self.game).training()
        self.device = _device(config.device)
        self.description = self._describe_network()
        torch.manual_seed(config.seed)
        self.network = build_network(self.game, self.description).to(self.device)
        # The running mean of the weights is less noisy than the last ones, and plays better.
        self.averaged = copy.deepcopy(self.network) if config.averaging else self.network
        kind = MuonWithAdam if config.optimizer == "muon" else torch.optim.AdamW
        self.optimizer: torch.optim.Optimizer = kind(
            self.network.parameters(),
            config.learning_rate,
            weight_decay=config.weight_decay,
            eps=1e-5,
        )
        self.steps = 0
        fast = config.precision == "auto" and self.device.type == "cpu" and _cpu_has_bfloat16()
        self._bfloat16 = config.policy == "shared" and (fast or config.precision == "bfloat16")

    @abstractmethod
    def begin(self, random: np.random.Generator) -> None:
        """Start fresh games. Until the next call all chance comes from `random` or from torch."""

    @abstractmethod
    def update(self) -> dict[str, float]:
        """Learn from `config.rollout_size` new steps, and give figures of them."""

    def learning_rate(self) -> float:
        return self.config.learning_rate * (1 - self.steps / self.config.total_steps)

    def network_options(self) -> dict[str, Any]:
        """What the game's network takes beside its width and depth."""
        return {}

    def state(self) -> Tensors:
        """What must survive a checkpoint beside the network and the optimiser."""
        return {}

    def load_state(self, tensors: Tensors) -> None:  # noqa: B027
        """Take back what `state` gave."""

    def validate(self, agent: Agent) -> float:
        return self.training.validate(self.config, agent)

    def baselines(self) -> dict[str, float]:
        """The validation scores of the agents that a run is compared with."""
        return {name: self.validate(load(self.game, name)) for name in self.training.baselines}

    def learn(self, steps: int) -> Iterator[dict[str, float]]:
        """Train on fresh games for `steps` more steps, and yield each update's figures.

        All chance is seeded here, so a resumed run goes exactly as an unbroken one.
        """
        random = np.random.default_rng([self.config.seed, self.steps])
        torch.manual_seed(int(random.integers(2**62)))
        self.begin(random)
        for _ in range(steps // self.config.rollout_size):
            started, rate = time.perf_counter(), self.learning_rate()
            for group in self.optimizer.param_groups:
                group["lr"] = rate
            figures = self.update()
            self.require_finite(all_finite(self.network.parameters()))
            self.steps += self.config.rollout_size
            speed = self.config.rollout_size / (time.perf_counter() - started)
            yield figures | {"learning_rate": rate, "steps_per_second": speed}

    def score(self, observations: Array) -> Scores:
        with torch.autocast(self.device.type, torch.bfloat16, self._bfloat16):
            scores: Scores = self.network(observations)
        return scores

    def descend(self, loss: Tensor) -> None:
        """One step of the optimiser."""
        self.optimizer.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        norm = torch.nn.utils.clip_grad_norm_(self.network.parameters(), self.config.max_grad_norm)
        self.require_finite(bool(norm.isfinite()))
        self.optimizer.step()
        if self.averaged is not self.network:
            # Early on the weights change fast, so the mean reaches less far back.
            span = min(self.config.averaging, self.steps / 8)
            self._average(self.config.batch_size / (self.config.batch_size + span))

    def require_finite(self, finite: bool) -> None:
        if not finite:
            raise ValueError(
                f"training diverged after {self.steps:,} steps: its numbers are no longer finite. "
                "Any checkpoint is kept; lower the learning rate or the weights of the losses"
            )

    def start_from(self, tensors: Tensors) -> None:
        """Take the weights of a run, or the state dict of a user's own module."""
        for network in (self.network, self.averaged):
            whole = tensors.keys() == network.state_dict().keys()
            try:
                (network if whole else getattr(network, "module", network)).load_state_dict(tensors)
            except RuntimeError as error:
                cause = str(error).splitlines()[1].strip()[:200]
                raise ValueError(f"{self.config.init} does not fit the network: {cause}") from None

    def weights(self, averaged: bool = False) -> Tensors:
        network = self.averaged if averaged else self.network
        return {name: t.detach().cpu().clone() for name, t in network.state_dict().items()}

    def agent(self, weights: Tensors, deterministic: bool = True) -> NetworkAgent:
        return build_agent(self.game, weights, self.description, deterministic=deterministic)

    def optimizer_state(self) -> Tensors:
        state = self.optimizer.state_dict()["state"]
        return {f"{i}/{key}": t.cpu().clone() for i in state for key, t in state[i].items()}

    def load_optimizer_state(self, tensors: Tensors) -> None:
        state = {int(index): part for index, part in nested(copy.deepcopy(tensors)).items()}
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": state})

    @torch.no_grad()
    def _average(self, share: float) -> None:
        for mean, last in zip(self.averaged.parameters(), self.network.parameters(), strict=True):
            mean.lerp_(last, share)
        for kept, last_kept in zip(self.averaged.buffers(), self.network.buffers(), strict=True):
            kept.copy_(last_kept)

    def _describe_network(self) -> dict[str, Any]:
        config = self.config
        description: dict[str, Any] = {
            "policy": config.policy,
            "width": config.width,
            "depth": config.depth,
        }
        if config.policy == "shared":
            options = self.network_options()
            return description | {"version": config.network_version, "options": options}
        description["useful_only"] = self.training.useful_only
        if config.policy != "mlp" and issubclass(user_class(config.policy), Network):
            return description
        env = gymnasium.make_vec(self.game.env_id, 1, **self.training.env_options(config))
        space, actions = env.single_observation_space, env.single_action_space
        assert isinstance(actions, spaces.Discrete)
        bounds = (space.low.min(), space.high.max()) if isinstance(space, spaces.Box) else (0, 0)
        return description | {
            "inputs": int(np.prod(space.shape or ())),
            "categories": int(space.nvec.max()) if isinstance(space, spaces.MultiDiscrete) else 0,
            "actions": int(actions.n),
            "bounds": [float(bounds[0]), float(bounds[1])],
            "form": self.training.form(config),
        }


def make_learner(config: TrainConfig) -> Learner:
    module, _, name = ALGORITHMS[config.algorithm].learner.partition(":")
    learner: Learner = getattr(importlib.import_module(f"..{module}", __package__), name)(config)
    return learner


def _cpu_has_bfloat16() -> bool:
    """Without these instructions bfloat16 is emulated, and slower than float32."""
    return bool(getattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)())


def _device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        torch.zeros(1, device=name).cpu()
    except Exception as error:  # torch raises several kinds
        raise ValueError(
            f"device {name!r} is not available: {str(error).splitlines()[0]}"
        ) from None
    return torch.device(name)
