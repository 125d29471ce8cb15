"""One game of an engine as a Gymnasium env."""

import copy
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.wrappers import OrderEnforcing, TimeLimit

from . import checks
from .arrays import Array, Masks
from .display import METADATA, check_render_mode, present
from .engine import Engine, Outputs
from .options import JsonSpec
from .registration import DefaultLimit
from .states import States

Step = tuple[Array, float, bool, bool, dict[str, Any]]


class SingleEnv(JsonSpec, gymnasium.Env[Array, Any]):
    """An engine of one game as a Gymnasium env."""

    metadata = METADATA

    def __init__(self, engine: Engine, render_mode: str | None) -> None:
        self.engine = engine
        self.metadata = copy.deepcopy(METADATA)  # Gymnasium's vector envs write into it
        self.render_mode = check_render_mode(render_mode)
        self.observation_space = engine.observation_space
        self.action_space = spaces.Discrete(engine.num_actions)
        self._keyed_from: np.random.Generator | None = None
        self._wrappers: list[Any] = []

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """Start a game, and return its observation and info. An error changes nothing.

        The seed decides this game and those that follow it.
        """
        if seed is not None:
            seed = checks.whole_number("seed", seed, 0)
        game_seed = seed
        if seed is None and self.np_random is not self._keyed_from:
            game_seed = int(self.np_random.integers(2**63))  # a first reset, or a new generator
        outputs = self.engine.reset(game_seed, options)
        super().reset(seed=seed)
        self._keyed_from = self.np_random
        observation, *_, info = self._result(outputs)
        return observation, info

    def step(self, action: Any) -> Step:
        """Play one action. A game that has ended stays as it is."""
        action = checks.whole_number("action", action, 0, self.engine.num_actions - 1)
        if self.engine.games["ended"][0]:
            observation, _, terminated, truncated, info = self._result(self.engine.observe())
            return observation, 0.0, terminated, truncated, info
        return self._result(self.engine.step([action]))

    def action_masks(self) -> Masks:
        """The current mask, as sb3-contrib asks for it."""
        mask: Masks = self.engine.observe().masks[0]
        return mask

    def get_state(self) -> States:
        """The game as a value, for `set_state` or a simulator."""
        return self.engine.get_state()

    def set_state(self, states: States) -> tuple[Array, dict[str, Any]]:
        """Go on from one game of this table size, and return its observation and info.

        The game goes on exactly as it would have: the step limit of `gymnasium.make` counts on from
        its own steps, and later resets deal the games that would have followed it.
        """
        self.engine.states_type.unwrap(states, self.engine.sizes)
        for wrapper in self._wrappers:
            if isinstance(wrapper, OrderEnforcing) and not wrapper.has_reset:
                wrapper.reset()
        outputs = self.engine.set_state(states)
        self._keyed_from = self.np_random
        for wrapper in self._wrappers:
            if isinstance(wrapper, TimeLimit):
                wrapper._elapsed_steps = int(self.engine.games["steps"][0])  # type: ignore[assignment]
        observation, *_, info = self._result(outputs)
        return observation, info

    def adopt_wrappers(self, wrappers: list[Any]) -> None:
        """Note the wrappers of `gymnasium.make`, which `env.unwrapped.set_state` passes by."""
        self._wrappers = wrappers
        for wrapper in wrappers:
            if isinstance(limit := getattr(wrapper, "_max_episode_steps", None), DefaultLimit):
                wrapper._max_episode_steps = self.default_limit or limit

    def render(self) -> Any:
        """The game as text or as a picture, by `render_mode`. `"human"` prints it."""
        self.engine.require_started()
        return present(lambda mode: self.engine.render(0, mode), self.render_mode)

    def _result(self, outputs: Outputs) -> Step:
        if self.render_mode == "human":
            self.render()
        info = {key: values.item() for key, values in outputs.infos.items()}
        return (
            outputs.observations[0],
            outputs.rewards.item(),
            outputs.terminated.item(),
            outputs.truncated.item(),
            {"action_mask": outputs.masks[0], **info},
        )
