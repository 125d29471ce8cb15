"""Pile-On for Gymnasium."""

from typing import Any, Unpack

import numpy as np
from gymnasium.vector import AutoresetMode

from ..core.options import BATCH_ONLY, by_name
from ..core.single import SingleEnv, Step
from ..core.vector import BatchEnv
from . import compact, stepping
from .engine import PileOnEngine, WithPool
from .options import BatchKeywords, EnvKeywords, PileOnOptions


class PileOnEnv(WithPool, SingleEnv):
    """Pile-On: sort face-up cards into piles of one rank, with a few spaces to work in.

    **Observation.** `observation.reshape(places, capacity)` gives each place from the bottom up: 0
    is no card, 1 an Ace and 13 a King. There are `ranks + spaces` places.

    **Action.** `(source * places + target) * capacity + count - 1` moves `count` cards of one rank
    onto that rank or into a space. A pile holds at most `capacity`. In the compact format it is
    `source * places + target`, and moves as many cards as fit.

    **Reward.** A win pays 1. Removing a *break*, which lies between two touching cards of different
    rank, pays 1 divided by the breaks that the game began with.

    **End.** The game terminates when it is won, or when no break can be removed any more.
    `gymnasium.make` truncates it at step 200, or with over 52 cards at four times their number.

    **Info.** `action_mask` (int8), `is_success`, `illegal`, and `deal`: its number, or 0.

    **Reset options.** `deal`: the number of a deal. `piles`: a list of ranks for each place, bottom
    first. Without either, the deal is a fresh shuffle, or one of `deals`.

    The arguments are the fields of `PileOnOptions`, in order.
    """

    engine: PileOnEngine

    def __init__(self, *values: Any, **options: Unpack[EnvKeywords]) -> None:
        named = by_name(PileOnOptions, values, options, without=BATCH_ONLY)
        engine = PileOnEngine(max_episode_steps=None, **named)
        super().__init__(engine, engine.options.render_mode)
        self.default_limit = engine.table.step_limit

    def step(self, action: Any) -> Step:
        """Play one action. A game that has ended stays as it is."""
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
        observation = np.empty(
            engine.places * engine.capacity, np.int8 if engine.compact else np.int64
        )
        mask = np.empty(engine.num_actions, np.int8)
        step_one = compact.step_one if engine.compact else stepping.step_one
        reward, terminated, won, illegal, deal = step_one(
            engine.games, int(action), engine.progress_reward, engine.useful, observation, mask
        )
        info = {"action_mask": mask, "is_success": won, "illegal": illegal, "deal": deal}
        return observation, reward, terminated, False, info


class PileOnVectorEnv(WithPool, BatchEnv):
    """Many games of Pile-On, stepped by compiled code. See `PileOnEnv` for the game.

    Args:
        num_envs: The number of games, at most 4,000,000.
        autoreset_mode: `"next-step"`, `"same-step"`, `"disabled"`, or Gymnasium's `AutoresetMode`.
        **options: The fields of `PileOnOptions`.
    """

    engine: PileOnEngine

    def __init__(
        self,
        num_envs: int = 1,
        *,
        autoreset_mode: AutoresetMode | str = "next-step",
        **options: Unpack[BatchKeywords],
    ) -> None:
        engine = PileOnEngine(num_envs, **by_name(PileOnOptions, (), options))
        super().__init__(engine, autoreset_mode, engine.options.render_mode)
        self.default_limit = engine.table.step_limit
