"""An engine as a Gymnasium vector env."""

import copy
import functools
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from . import checks
from .arrays import Array, Ints, Masks
from .display import METADATA, check_render_mode, present
from .engine import Engine, Outputs
from .options import JsonSpec
from .states import States

_AUTORESET_MODES = {mode.value.lower(): mode for mode in AutoresetMode}
_BY_GAME = ("action_masks", "get_state", "render", "state")  # methods that give an item a game


class BatchEnv(JsonSpec, VectorEnv[Array, Array, Array]):
    """An engine as a native Gymnasium vector env."""

    def __init__(
        self, engine: Engine, autoreset_mode: AutoresetMode | str, render_mode: str | None
    ) -> None:
        self.engine = engine
        self.autoreset_mode = _autoreset_mode(autoreset_mode)
        self.metadata = copy.deepcopy(METADATA) | {"autoreset_mode": self.autoreset_mode}
        self.render_mode = check_render_mode(render_mode)
        self.num_envs = engine.num_games
        self.single_observation_space = engine.observation_space
        self.single_action_space = spaces.Discrete(engine.num_actions)
        self._every_game = np.ones(self.num_envs, np.bool_)

    # Both are made on demand: their bounds take more memory than the games themselves.
    @functools.cached_property
    def action_space(self) -> spaces.Space[Any]:  # type: ignore[override]
        return batch_space(self.single_action_space, self.num_envs)

    @functools.cached_property
    def observation_space(self) -> spaces.Space[Any]:  # type: ignore[override]
        return batch_space(self.single_observation_space, self.num_envs)

    def reset(
        self, *, seed: Any = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """Start new games, and return their observations and infos. An error changes nothing.

        Args:
            seed: Game i goes as a single env with `seed + i`. A list gives each game its own.
            options: The game's reset options, each with one value for all games or a list with one
                for each. `reset_mask`, an array of booleans, resets only the flagged games.
        """
        only = None
        if isinstance(options, dict) and "reset_mask" in options:
            options = dict(options)
            only = np.asarray(options.pop("reset_mask"))
            if only.dtype != np.bool_ or only.shape != (self.num_envs,):
                raise ValueError(f"reset_mask must be {self.num_envs} booleans, one per game")
            self.engine.require_started()
        outputs = self.engine.reset(seed, options, only)
        if seed is not None and not checks.is_list(seed):
            super().reset(seed=int(seed))
        return outputs.observations, self._infos(outputs)

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        """Play one action in each game. A bad action raises before any game moves.

        The action for a game that has just ended is ignored.
        """
        if self.autoreset_mode is AutoresetMode.DISABLED and self.engine.games["ended"].any():
            raise RuntimeError(
                f"game {self.engine.games['ended'].argmax()} has ended and autoreset is disabled: "
                "call reset(options={'reset_mask': terminated | truncated})"
            )
        outputs = self.engine.step(actions)
        finals = {}
        if self.autoreset_mode is AutoresetMode.SAME_STEP:
            finals = self._final_infos(*self.engine.restart_ended(outputs))
        infos = self._infos(outputs) | finals
        return outputs.observations, outputs.rewards, outputs.terminated, outputs.truncated, infos

    def action_masks(self) -> Masks:
        """The current masks, one row per game."""
        return self.engine.observe().masks

    def get_state(self) -> States:
        """The games as values, for `set_state` or a simulator."""
        return self.engine.get_state()

    def set_state(self, states: States) -> tuple[Array, dict[str, Any]]:
        """Go on from these games exactly as they would have. Returns observations and infos.

        `states` has a game for each row, or one for all. A game that has ended is dealt anew by the
        next step, unless autoreset is disabled.
        """
        outputs = self.engine.set_state(states)
        return outputs.observations, self._infos(outputs)

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """A single env's attribute, or the result of a method such as `"render"`, for each game."""
        if name in _BY_GAME:
            return tuple(getattr(self, name)(*args, **kwargs))
        if name in self.engine.shared_methods:
            return (getattr(self.engine, name)(*args, **kwargs),) * self.num_envs
        value = getattr(
            self, f"single_{name}" if name in ("action_space", "observation_space") else name
        )
        if callable(value):
            raise AttributeError(
                f"the games of a native batch have no method {name!r} of their own"
            )
        return (value,) * self.num_envs

    def get_attr(self, name: str) -> tuple[Any, ...]:
        """A single env's attribute for each game. As in Gymnasium, a method is called."""
        return self.call(name)

    def render(self) -> Any:
        """A tuple with each game as text or as a picture, by `render_mode`."""
        self.engine.require_started()
        draw = self.engine.render
        rows = range(self.num_envs)
        return tuple(present(functools.partial(draw, row), self.render_mode) for row in rows)

    def _infos(self, outputs: Outputs) -> dict[str, Any]:
        infos = {"action_mask": outputs.masks, **outputs.infos}
        return _with_presence(infos, self._every_game)

    def _final_infos(self, rows: Ints, last: Outputs) -> dict[str, Any]:
        if not len(rows):
            return {}

        def spread(values: Array) -> Array:
            full = np.zeros((self.num_envs, *values.shape[1:]), values.dtype)
            full[rows] = values
            return full

        ended = spread(np.ones(len(rows), np.bool_))
        infos = {"action_mask": last.masks, **last.infos}
        final_info = _with_presence({key: spread(each) for key, each in infos.items()}, ended)
        finals = {"final_obs": spread(last.observations), "final_info": final_info}
        return _with_presence(finals, ended)


def _with_presence(infos: dict[str, Any], present: Array) -> dict[str, Any]:
    """Add Gymnasium's `_key` arrays, which say for which games `key` holds a value."""
    return infos | {f"_{key}": present.copy() for key in infos}


def _autoreset_mode(mode: AutoresetMode | str) -> AutoresetMode:
    name = mode.value if isinstance(mode, AutoresetMode) else str(mode)
    found = _AUTORESET_MODES.get(name.lower().replace("-", "").replace("_", ""))
    if found is None:
        raise ValueError(
            f"autoreset_mode must be 'next-step', 'same-step' or 'disabled', not {mode!r}"
        )
    return found
