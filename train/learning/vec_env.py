"""The native batch envs for Stable-Baselines3."""

import functools
from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from ...envs.core.arrays import Array, Masks
from ...envs.core.display import present
from ...envs.core.engine import Engine, Outputs
from ...envs.core.vector import BatchEnv


class BatchVecEnv(VecEnv):
    """An engine as an SB3 `VecEnv` that MaskablePPO can read masks from.

    A game's last info has `episode`, so no `Monitor` is needed.

    Args:
        engine: The games.
        render_mode: `"ansi"`, `"human"`, `"rgb_array"` or None.
    """

    def __init__(self, engine: Engine, render_mode: str | None = None) -> None:
        self.engine = engine
        self.render_mode = render_mode
        actions = gymnasium.spaces.Discrete(engine.num_actions)
        super().__init__(engine.num_games, engine.observation_space, actions)
        self._returns = np.zeros(self.num_envs)
        self._lengths = np.zeros(self.num_envs, np.int64)

    def reset(self) -> Array:
        keys = {key for options in self._options for key in options}
        per_game = {key: [options.get(key) for options in self._options] for key in keys}
        first = self._seeds[0]  # `seed()` counts up from it, as the engine does
        self._reset_seeds()
        self._reset_options()
        outputs = self.engine.reset(first, per_game)
        self._returns[:] = self._lengths[:] = 0
        self.reset_infos = _info_dicts(outputs)
        return outputs.observations

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        outputs = self.engine.step(self._actions)
        infos = _info_dicts(outputs)
        self._returns += outputs.rewards
        self._lengths += 1
        rows, last = self.engine.restart_ended(outputs)
        timed_out = (last.truncated & ~last.terminated).tolist()
        for index, row in enumerate(rows.tolist()):
            infos[row]["terminal_observation"] = last.observations[index]
            infos[row]["TimeLimit.truncated"] = timed_out[index]
            infos[row]["episode"] = {"r": self._returns[row], "l": self._lengths[row]}
        self._returns[rows] = self._lengths[rows] = 0
        dones = outputs.terminated | outputs.truncated
        return outputs.observations, outputs.rewards.astype(np.float32), dones, infos

    def action_masks(self) -> Masks:
        return self.engine.observe().masks

    def env_method(
        self, method_name: str, *method_args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        if method_name == "action_masks":
            masks = self.action_masks()
            return list(masks if indices is None else masks[list(self._get_indices(indices))])
        if method_name == "render" and self.render_mode is not None:
            draws = (functools.partial(self.engine.render, r) for r in self._get_indices(indices))
            return [present(draw, self.render_mode) for draw in draws]
        raise AttributeError(f"the games of a native batch have no method {method_name!r}")

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self, attr_name)] * len(list(self._get_indices(indices)))

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        raise AttributeError("the games of a native batch share their options, which are fixed")

    def env_is_wrapped(self, wrapper_class: type[Any], indices: VecEnvIndices = None) -> list[bool]:
        # SB3 asks this to learn whether the infos have `episode`.
        return [wrapper_class.__name__ == "Monitor"] * len(list(self._get_indices(indices)))

    def get_images(self) -> Sequence[Any]:
        return self.env_method("render")

    def close(self) -> None:
        """There is nothing to release."""


def _info_dicts(outputs: Outputs) -> list[dict[str, Any]]:
    """SB3 wants one dict per game."""
    columns = [values.tolist() for values in outputs.infos.values()]
    return [dict(zip(outputs.infos, row, strict=True)) for row in zip(*columns, strict=True)]


def make_vec_env(
    env_id: str, num_envs: int, seed: int | None = None, **options: Any
) -> BatchVecEnv:
    """The native batch env of a pilegym id, as an SB3 `VecEnv` that MaskablePPO can use.

    Args:
        env_id: Any of pilegym's Gymnasium ids, such as `"PileOn-v0"`.
        num_envs: The number of games.
        seed: Game i goes as a single env with `seed + i`, from the first reset on.
        **options: Those of the batch env.
    """
    batch = gymnasium.make_vec(env_id, num_envs, **options)
    if not isinstance(batch, BatchEnv):
        raise ValueError(f"{env_id} is not one of pilegym's native batch envs")
    env = BatchVecEnv(batch.engine, batch.render_mode)
    if seed is not None:
        env.seed(seed)
    return env
