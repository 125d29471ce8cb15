"""Pile-On for Gymnasium."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode

from ..core.cards import RANKS
from ..core.options import names_its_options
from ..core.single import SingleEnv, Step
from ..core.vector import BatchEnv
from . import compact as compact_form
from . import stepping
from .engine import PileOnEngine, WithPool
from .rules import PILE


class PileOnEnv(WithPool, SingleEnv):
    """Pile-On: sort face-up cards into piles of one rank, with a few spaces to work in.

    **Observation.** `observation.reshape(places, 4)` gives each place from the bottom up: 0 is no
    card, 1 an Ace and 13 a King. There are `ranks + spaces` places.

    **Action.** `(source * places + target) * 4 + count - 1` moves `count` cards of one rank onto
    that rank or into a space. A pile holds at most four. In the compact form it is
    `source * places + target`, and moves as many cards as fit.

    **Reward.** A win pays 1. Removing a *break*, which lies between two touching cards of different
    rank, pays 1 divided by the breaks that the game began with.

    **End.** The game terminates when it is won, or when no break can be removed any more.
    `gymnasium.make` truncates it at step 200.

    **Info.** `action_mask` (int8), `is_success`, `illegal`, and `deal`: its number, or 0.

    **Reset options.** `deal`: the number of a deal. `piles`: a list of ranks for each place, bottom
    first. Without either, the deal is a fresh shuffle, or one of `deals`.

    Args:
        spaces: The empty places of a new deal, 1 to 4.
        ranks: The ranks in play, 2 to 13, with four cards each.
        mask: `"legal"` allows every legal move. `"useful"` leaves out those that no win needs.
        reward: `"progress"` pays for breaks and the win, `"sparse"` for the win alone.
        solvable_only: Whether to draw again when a shuffle cannot be won.
        illegal: `"ignore"` counts an illegal action as a step that moves nothing. `"raise"` gives
            a `ValueError` that names the broken rule.
        layout: `"fans"` or `"columns"`. It changes only the drawing.
        render_mode: `"ansi"`, `"human"`, `"rgb_array"` or None.
        compact: Whether to use the compact form, with int8 observations and a quarter of the
            actions. `PileOnCompact-v0` sets it.
        deals: A range or a list of deal numbers, which every reset draws from in place of a
            shuffle. Deals that are won at once are passed over.
    """

    engine: PileOnEngine

    @names_its_options()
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
        compact: bool = False,
        deals: Sequence[int] | None = None,
        hold_out: bool = False,
        allow_test_deals: bool = False,
    ) -> None:
        engine = PileOnEngine(
            spaces=spaces,
            ranks=ranks,
            mask=mask,
            reward=reward,
            solvable_only=solvable_only,
            illegal=illegal,
            layout=layout,
            compact=compact,
            deals=deals,
            hold_out=hold_out,
            allow_test_deals=allow_test_deals,
            max_episode_steps=None,
        )
        super().__init__(engine, render_mode)

    def step(self, action: Any) -> Step:
        """Play one action. A game that has ended stays as it is.

        Args:
            action: A whole number in the action space.
        """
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
        observation = np.empty(engine.places * PILE, np.int8 if engine.compact else np.int64)
        mask = np.empty(engine.num_actions, np.int8)
        step_one = compact_form.step_one if engine.compact else stepping.step_one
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
        render_mode: `"ansi"`, `"human"`, `"rgb_array"` or None.
        **options: Those of `PileOnEnv`; `max_episode_steps` (200; None for no limit); and
            `threads` (1), the cores to step on, which changes no result.
    """

    engine: PileOnEngine

    @names_its_options(PileOnEngine, hidden=("num_games",))
    def __init__(
        self,
        num_envs: int = 1,
        *,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        super().__init__(PileOnEngine(num_envs, **options), autoreset_mode, render_mode)
