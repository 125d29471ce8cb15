"""MaskablePPO, its env and its opponents, put together from a config."""

import collections
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn

from ...agents.loading import load
from ...envs.core.engine import Engine
from ...envs.games import PILE_ON
from ..config import SELF, TrainConfig
from ..policies import PileOnPolicy, SharedWeightsPolicy, StealThePilePolicy
from ..runs.folder import Checkpoint, Tensors
from ..tasks.pile_on.curriculum import PracticeEngine
from ..tasks.pile_on.verdicts import VerdictLoss
from ..tasks.steal_the_pile.self_play import MixedTables, SnapshotPool
from .muon import MuonWithAdam
from .vec_env import BatchVecEnv

_LOGGED = ("entropy_loss", "value_loss", "approx_kl", "clip_fraction", "explained_variance")


class Learner:
    def __init__(self, config: TrainConfig) -> None:
        self.config = config
        self.network: dict[str, Any] = {k: getattr(config, k) for k in ("policy", "width", "depth")}
        self.pool = SnapshotPool(self.network, config.pool_size)
        self.plays_itself = config.game != PILE_ON.name and SELF in config.opponents
        self.env = _TimedEnv(self._engine())
        if config.policy == "mlp":
            self.network |= _mlp_shape(self.env) | {"useful_only": config.game == PILE_ON.name}
        device = _device(config.device)
        policy, policy_options = self._policy(device)
        self.model = MaskablePPO(
            policy,
            self.env,
            learning_rate=lambda _: self._learning_rate(),
            n_steps=config.rollout_steps,
            batch_size=config.batch_size,
            n_epochs=config.epochs,
            gamma=config.gamma,
            gae_lambda=config.gae_lambda,
            clip_range=config.clip_range,
            ent_coef=config.entropy_weight,
            vf_coef=config.value_weight,
            max_grad_norm=config.max_grad_norm,
            stats_window_size=2000,
            policy_kwargs=policy_options,
            seed=config.seed,
            device=device,
        )
        self.model.set_logger(Logger(None, []))
        self._module: torch.nn.Module = self.model.policy
        if isinstance(self.model.policy, SharedWeightsPolicy):
            self._module = self.model.policy.network
            self.model.policy.trusts_observations = True
            if config.game == PILE_ON.name and config.verdict_weight:
                self.model.policy.extra_loss = VerdictLoss(config.verdict_weight)

    def weights(self) -> Tensors:
        return {
            name: each.detach().cpu().clone() for name, each in self._module.state_dict().items()
        }

    def learn(self, steps: int, on_progress: Callable[[int], None]) -> dict[str, float]:
        """Train on fresh games for `steps` more steps, and return statistics of them.

        All chance is seeded here, so a resumed run goes exactly as an unbroken one.
        """
        random = np.random.default_rng([self.config.seed, self.model.num_timesteps])
        self.model.set_random_seed(int(random.integers(2**32)))
        self.env.seed(int(random.integers(2**62)))
        if self.plays_itself:
            self.pool.add(self.weights())
            self.pool.draw(random)
        self.model._last_obs = None  # makes SB3 reset the env
        self.model.ep_info_buffer = self.model.ep_success_buffer = None
        self.env.seconds = self.pool.seconds = 0.0

        def between_rollouts() -> None:
            on_progress(self.model.num_timesteps)
            if self.plays_itself:
                self.pool.draw(random)

        started = time.perf_counter()
        self.model.learn(
            steps, _BetweenRollouts(between_rollouts), log_interval=10**9, reset_num_timesteps=False
        )
        seconds = time.perf_counter() - started
        episodes = self.model.ep_info_buffer or collections.deque([{"r": np.nan, "l": np.nan}])
        return {
            "training_return": float(np.mean([episode["r"] for episode in episodes])),
            "training_length": float(np.mean([episode["l"] for episode in episodes])),
            **{name: float(self.model.logger.name_to_value[f"train/{name}"]) for name in _LOGGED},
            "learning_rate": self._learning_rate(),
            "steps_per_second": steps / seconds,
            "env_share": (self.env.seconds - self.pool.seconds) / seconds,
            "snapshot_share": self.pool.seconds / seconds,
        }

    def save_into(self, checkpoint: Checkpoint) -> None:
        state = self.model.policy.optimizer.state_dict()["state"]
        checkpoint.latest = self.weights()
        checkpoint.optimizer = {f"{i}/{key}": t for i in state for key, t in state[i].items()}
        checkpoint.pool = self.pool.snapshots

    def restore(self, checkpoint: Checkpoint) -> None:
        self._module.load_state_dict(checkpoint.latest)
        state: dict[int, Tensors] = {}
        for name, tensor in checkpoint.optimizer.items():
            index, _, key = name.partition("/")
            state.setdefault(int(index), {})[key] = tensor
        optimizer = self.model.policy.optimizer
        optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
        self.pool.snapshots = checkpoint.pool
        self.model.num_timesteps = checkpoint.steps

    def _learning_rate(self) -> float:
        done = self.model.num_timesteps - self.config.rollout_size if hasattr(self, "model") else 0
        return self.config.learning_rate * (1 - done / self.config.total_steps)

    def _engine(self) -> Engine:
        config = self.config
        if config.game == PILE_ON.name:
            return PracticeEngine(
                config.num_envs,
                progress_weight=config.progress_weight,
                retry_share=config.retry_share,
                early_end_share=config.early_end_share,
                ranks=config.ranks,
                spaces=config.spaces,
                mask="useful",
            )
        named = {n: self.pool if n == SELF else load(config.game, n) for n in set(config.opponents)}
        opponents = [named[name] for name in config.opponents]
        if len(set(config.players)) > 1 and not all(each.stateless for each in opponents):
            raise ValueError("your own policy as an opponent needs a single number of players")
        return MixedTables(config.num_envs, config.players, opponents, config.cards_weight)

    def _policy(self, device: torch.device) -> tuple[Any, dict[str, Any]]:
        config = self.config
        options: dict[str, Any] = {
            "optimizer_class": MuonWithAdam if config.optimizer == "muon" else torch.optim.AdamW,
            "optimizer_kwargs": {"weight_decay": config.weight_decay, "eps": 1e-5},
        }
        if config.policy == "mlp":
            return "MlpPolicy", options | {"net_arch": [config.width] * config.depth}
        bfloat16 = config.precision == "bfloat16" or (
            config.precision == "auto" and device.type == "cpu" and _cpu_has_bfloat16()
        )
        options |= {"width": config.width, "depth": config.depth, "bfloat16": bfloat16}
        return PileOnPolicy if config.game == PILE_ON.name else StealThePilePolicy, options


class _TimedEnv(BatchVecEnv):
    seconds = 0.0

    def step_wait(self) -> VecEnvStepReturn:
        started = time.perf_counter()
        result = super().step_wait()
        self.seconds += time.perf_counter() - started
        return result


class _BetweenRollouts(BaseCallback):
    def __init__(self, action: Callable[[], None]) -> None:
        super().__init__()
        self._action = action

    def _on_rollout_end(self) -> None:
        self._action()

    def _on_step(self) -> bool:
        return True


def _mlp_shape(env: BatchVecEnv) -> dict[str, int]:
    space = env.observation_space
    categories = int(space.nvec[0]) if isinstance(space, spaces.MultiDiscrete) else 0
    inputs = int(np.prod(space.shape or ()))
    return {"inputs": inputs, "categories": categories, "actions": env.engine.num_actions}


def _cpu_has_bfloat16() -> bool:
    """Without these instructions bfloat16 is emulated, and slower than float32."""
    return bool(getattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)())


def _device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        torch.zeros(1, device=name).cpu()
    except Exception as error:  # torch raises several kinds; SB3 would fall back without a word
        raise ValueError(
            f"device {name!r} is not available: {str(error).splitlines()[0]}"
        ) from None
    return torch.device(name)
