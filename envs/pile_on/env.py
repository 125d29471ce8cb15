"""Pile-On for Gymnasium."""

from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode

from ..core.cards import RANKS
from ..core.single import SingleEnv, Step
from ..core.vector import BatchEnv
from . import stepping
from .engine import PileOnEngine
from .rules import PILE


class PileOnEnv(SingleEnv):
    """One game. `gymnasium.make` adds the step limit."""

    engine: PileOnEngine

    def __init__(
        self,
        spaces: int = 2,
        ranks: int = RANKS,
        mask: str = "legal",
        reward: str = "progress",
        solvable_only: bool = False,
        illegal: str = "ignore",
        layout: str = "fans",
        render_mode: str | None = None,
    ) -> None:
        engine = PileOnEngine(
            spaces=spaces,
            ranks=ranks,
            mask=mask,
            reward=reward,
            solvable_only=solvable_only,
            illegal=illegal,
            layout=layout,
            max_episode_steps=None,
        )
        super().__init__(engine, render_mode)

    def step(self, action: Any) -> Step:
        engine = self.engine
        plain = (
            (type(action) is int or isinstance(action, np.integer))
            and 0 <= action < engine.num_actions
            and engine.started
            and not engine.raise_on_illegal
            and self.render_mode != "human"
        )
        if not plain:
            return super().step(action)
        # The common case takes one kernel call, which is several times as fast as a batch of one.
        observation = np.empty(engine.places * PILE, np.int64)
        mask = np.empty(engine.num_actions, np.int8)
        reward, terminated, won, illegal = stepping.step_one(
            engine.games, int(action), engine.progress_reward, engine.useful, observation, mask
        )
        info = {"action_mask": mask, "is_success": won, "illegal": illegal}
        return observation, reward, terminated, False, info


class PileOnVectorEnv(BatchEnv):
    """Many games at once. Takes the options of `PileOnEnv`, `max_episode_steps` and `threads`."""

    def __init__(
        self,
        num_envs: int = 1,
        *,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        super().__init__(PileOnEngine(num_envs, **options), autoreset_mode, render_mode)
