"""Steal the Pile for Gymnasium: one seat against opponents, alone or batched, or all seats."""

import functools
from collections.abc import Sequence
from typing import Any

from gymnasium import spaces
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space

from ..core.arrays import Array
from ..core.options import BATCH_ONLY, by_name
from ..core.single import SingleEnv
from ..core.vector import BatchEnv
from .engine import AllSeatsEngine
from .one_seat import StealThePileEngine
from .options import StealThePileOptions


class StealThePileEnv(SingleEnv):
    """One seat at Steal the Pile, as a Gymnasium env: `StealThePile-v0`.

    A step plays the learner's card, and then the others' until the learner is on turn again.
    Actions and rewards are those of `steal_the_pile_v0.env`, and the observation is its flat array.
    Every info has `action_mask`, `seat`, `cards`, `win_share`, `is_success`, `illegal` and
    `opponent_illegal`. The reset options are `deck`, a list of ranks in dealing order, and `seat`,
    else drawn by lot. After an opponent has raised an error, the env demands a reset. It draws the
    learner's view.

    Args:
        opponents: Each other seat is drawn from these when a game is dealt.
        *values: The fields of `StealThePileOptions` but `viewer`, in order or by name.
    """

    engine: StealThePileEngine

    def __init__(self, opponents: Sequence[Any], *values: Any, **options: Any) -> None:
        options = by_name(StealThePileOptions, values, options, ["viewer", *BATCH_ONLY])
        engine = StealThePileEngine(opponents=opponents, **options)
        super().__init__(engine, engine.options.render_mode)

    @property
    def state_space(self) -> spaces.Box:
        return self.engine.state_space

    def state(self) -> Array:
        """The whole table, hidden cards included. It fits `state_space`."""
        state: Array = self.engine.state()[0]
        return state


class _Batch(BatchEnv):
    engine: AllSeatsEngine

    @property
    def single_state_space(self) -> spaces.Box:
        return self.engine.state_space

    @functools.cached_property
    def state_space(self) -> spaces.Space[Any]:
        return batch_space(self.single_state_space, self.num_envs)

    def state(self) -> Array:
        """Each game's whole table, hidden cards included. A row fits `single_state_space`."""
        return self.engine.state()


class StealThePileVectorEnv(_Batch):
    """Many games of `StealThePileEnv` at once, as `gymnasium.make_vec` gives them.

    Args:
        autoreset_mode: `"next-step"`, `"same-step"`, `"disabled"`, or Gymnasium's `AutoresetMode`.
        **options: `opponents`, and the fields of `StealThePileOptions`.
    """

    def __init__(
        self,
        num_envs: int = 1,
        *,
        autoreset_mode: AutoresetMode | str = "next-step",
        **options: Any,
    ) -> None:
        opponents = options.pop("opponents", ())
        options = by_name(StealThePileOptions, (), options, ["viewer"])
        engine = StealThePileEngine(num_envs, opponents=opponents, **options)
        super().__init__(engine, autoreset_mode, engine.options.render_mode)


class AllSeatsVectorEnv(_Batch):
    """Many games in which the caller plays every seat, as a Gymnasium vector env.

    A step is one move in each game. The observation and `infos["action_mask"]` are those of
    `infos["seat"]`, the seat on turn, or at the end the one that moved last. The rewards, and the
    infos `cards`, `win_share` and `illegal`, have the shape `(num_envs, players)`. Actions and
    rewards are those of `steal_the_pile_v0.env`. The reset option `deck` plays given decks.

    Args:
        autoreset_mode: `"next-step"`, `"same-step"`, `"disabled"`, or Gymnasium's `AutoresetMode`.
        **options: The other fields of `StealThePileOptions`. `max_episode_steps` counts moves.
    """

    def __init__(
        self,
        num_envs: int = 1,
        players: int = 2,
        *,
        autoreset_mode: AutoresetMode | str = "next-step",
        **options: Any,
    ) -> None:
        options = by_name(StealThePileOptions, [players], options, ["viewer"])
        engine = AllSeatsEngine(num_envs, **options)
        super().__init__(engine, autoreset_mode, engine.options.render_mode)
