"""The native batch envs for Stable-Baselines3."""

import copy
import time
import warnings
from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from ...agents.features import describe, encode
from ...envs.core import checks
from ...envs.core.arrays import Array, Masks
from ...envs.core.display import METADATA
from ...envs.core.engine import Engine, Outputs
from ...envs.core.states import States
from ...envs.core.vector import BatchEnv


class BatchVecEnv(VecEnv):
    """An engine as an SB3 `VecEnv` that MaskablePPO can read masks from.

    It returns what SB3's `DummyVecEnv` would over single envs in a `Monitor`.
    """

    def __init__(self, engine: Engine, render_mode: str | None = None) -> None:
        self.engine = engine
        self.render_mode = render_mode
        self.batch = BatchEnv(engine, "same-step", render_mode)  # answers for the single envs
        super().__init__(engine.num_games, engine.observation_space, self.batch.single_action_space)
        self.metadata = copy.deepcopy(METADATA)
        self._created = time.time()
        self._returns = np.zeros(self.num_envs)
        self._lengths = np.zeros(self.num_envs, np.int64)

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        """Game i gets the seed `seed * 2**32 + i`. With `seed + i`, runs would share deals."""
        return super().seed(None if seed is None else checks.seed(seed) * 2**32)

    def reset(self) -> Array:
        keys = {key for options in self._options for key in options}
        per_game = {key: [options.get(key) for options in self._options] for key in keys}
        first = self._seeds[0]  # `seed()` counts up from it, as the engine does
        self._reset_seeds()
        self._reset_options()
        return self._begin(self.engine.reset(first, per_game))

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        outputs = self.engine.step(self._actions)
        timed_out = outputs.truncated & ~outputs.terminated
        infos = _info_dicts(outputs, {"TimeLimit.truncated": timed_out})
        self._returns += outputs.rewards
        self._lengths += 1
        rows, last = self.engine.restart_ended(outputs)
        seconds = round(time.time() - self._created, 6)
        for index, first in enumerate(_info_dicts(outputs.rows(rows), {}) if len(rows) else ()):
            row = rows[index]
            episode = {"r": round(self._returns.item(row), 6), "l": self._lengths.item(row)}
            infos[row]["episode"] = episode | {"t": seconds}
            infos[row]["action_mask"] = last.masks[index]
            infos[row]["terminal_observation"] = last.observations[index]
            self.reset_infos[row] = first
        self._returns[rows] = self._lengths[rows] = 0
        dones = outputs.terminated | outputs.truncated
        return outputs.observations, outputs.rewards.astype(np.float32), dones, infos

    def action_masks(self) -> Masks:
        """The current masks, one row per game."""
        return self.batch.action_masks()

    def get_state(self) -> States:
        """The games as values, for `set_state` or a simulator."""
        return self.engine.get_state()

    def set_state(self, states: States) -> Array:
        """Go on from these games, and return their observations. `episode` counts from here."""
        return self._begin(self.engine.set_state(states))

    def set_deals(self, deals: Any, weights: Any = None) -> None:
        """Change the pool that Pile-On's resets draw from, as `PileOnEnv.set_deals` does."""
        self.env_method("set_deals", deals, weights)

    def env_method(
        self, method_name: str, *method_args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        if indices is not None and method_name in self.engine.shared_methods:
            raise ValueError(f"{method_name} is for all games of a native batch: give no indices")
        results = self.batch.call(method_name, *method_args, **kwargs)
        return [results[row] for row in self._get_indices(indices)]

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        owner = self if hasattr(self, attr_name) else self.batch
        return [getattr(owner, attr_name)] * len(list(self._get_indices(indices)))

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        raise AttributeError("the games of a native batch share their options, which are fixed")

    def env_is_wrapped(self, wrapper_class: type[Any], indices: VecEnvIndices = None) -> list[bool]:
        # SB3 asks this to learn whether the infos have `episode`.
        return [wrapper_class.__name__ == "Monitor"] * len(list(self._get_indices(indices)))

    def get_images(self) -> Sequence[Any]:
        if self.render_mode != "rgb_array":
            warnings.warn("pictures need render_mode='rgb_array'", stacklevel=2)
            return [None] * self.num_envs
        return self.env_method("render")

    def close(self) -> None:
        """There is nothing to release."""

    def _begin(self, outputs: Outputs) -> Array:
        self._returns[:] = self._lengths[:] = 0
        self.reset_infos = _info_dicts(outputs, {})
        return outputs.observations


class _VecFeatures(VecEnvWrapper):
    def __init__(self, env: BatchVecEnv) -> None:
        self._game, self.shapes, space = describe(env.engine)
        super().__init__(env, space)

    def reset(self) -> Array:
        return encode(self._game, self.venv.reset())

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, dones, infos = self.venv.step_wait()
        for info in (infos[row] for row in np.flatnonzero(dones)):
            info["terminal_observation"] = encode(self._game, info["terminal_observation"])
        return encode(self._game, observations), rewards, dones, infos


def _info_dicts(outputs: Outputs, more: dict[str, Array]) -> list[dict[str, Any]]:
    """SB3 wants one dict per game."""
    numbers = outputs.infos | more
    keys, columns = ("action_mask", *numbers), [values.tolist() for values in numbers.values()]
    return [dict(zip(keys, row, strict=True)) for row in zip(outputs.masks, *columns, strict=True)]


def make_vec_env(
    env_id: str, num_envs: int, seed: int | None = None, *, features: bool = False, **options: Any
) -> VecEnv:
    """The native batch env of a pilegym id, as an SB3 `VecEnv` that MaskablePPO can use.

    Args:
        env_id: Any of pilegym's Gymnasium ids, such as `"PileOn-v0"`.
        seed: Game i goes as a single env with `seed * 2**32 + i`. A model's own seed replaces it.
        features: Whether to show the observations as `agents.features.Features` does.
        **options: The batch env's options.
    """
    batch = gymnasium.make_vec(env_id, num_envs, **options)
    if not isinstance(batch, BatchEnv):
        raise ValueError(f"{env_id} is not one of pilegym's native batch envs")
    env = BatchVecEnv(batch.engine, batch.render_mode)
    env.batch.spec = batch.spec
    if seed is not None:
        env.seed(seed)
    return _VecFeatures(env) if features else env
