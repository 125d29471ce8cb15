"""Steal the Pile for Gymnasium: one seat against opponents, alone or batched, or all seats."""

import functools
from collections.abc import Sequence
from typing import Any

from gymnasium import spaces
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space

from ..core.arrays import Array
from ..core.cards import RANKS
from ..core.options import names_its_options
from ..core.single import SingleEnv
from ..core.vector import BatchEnv
from .engine import INNER_OPTIONS, AllSeatsEngine
from .one_seat import StealThePileEngine
from .opponents import Opponent


class StealThePileEnv(SingleEnv):
    """One seat at Steal the Pile, as a Gymnasium env: `StealThePile-v0`.

    A step plays the learner's card, and then the others' until the learner is on turn again.
    Actions and rewards are those of `steal_the_pile_v0.env`, and the observation is its flat array.
    Every info has `action_mask`, `seat`, `cards`, `win_share`, `is_success`, `illegal` and
    `opponent_illegal`. The reset options are `deck`, a list of ranks in dealing order, and `seat`,
    else drawn by lot. After an opponent has raised an error, the env demands a reset.

    Args:
        opponents: Each other seat is drawn from these when a game is dealt.
        players: 2 to 12.
        decks: 1 or 2. By default one, and two from seven players on.
        reward: "win" or "cards".
        illegal: "forfeit" or "raise".
        render_mode: "ansi", "human" or "rgb_array". It draws the learner's view.
        ranks: 2 to 13.
        hand: 1 to 4 cards a hand. By default four, and three for five or six players.
        history: Whether an observation goes on with all that the learner has seen, in order.
    """

    engine: StealThePileEngine

    @names_its_options()
    def __init__(
        self,
        opponents: Sequence[Opponent],
        players: int = 2,
        decks: int | None = None,
        reward: str = "win",
        illegal: str = "forfeit",
        render_mode: str | None = None,
        ranks: int = RANKS,
        hand: int | None = None,
        history: bool = False,
    ) -> None:
        engine = StealThePileEngine(
            opponents=opponents,
            players=players,
            decks=decks,
            ranks=ranks,
            hand=hand,
            history=history,
            reward=reward,
            illegal=illegal,
        )
        super().__init__(engine, render_mode)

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
        num_envs: The number of games.
        autoreset_mode: When an ended game is dealt anew: "next-step" or "same-step".
        render_mode: "ansi", "human" or "rgb_array".
        options: Those of `StealThePileEnv`, `max_episode_steps` and `threads`.
    """

    @names_its_options(StealThePileEngine, AllSeatsEngine, hidden=INNER_OPTIONS)
    def __init__(
        self,
        num_envs: int = 1,
        *,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        super().__init__(StealThePileEngine(num_envs, **options), autoreset_mode, render_mode)


class AllSeatsVectorEnv(_Batch):
    """Many games in which the caller plays every seat, as a Gymnasium vector env.

    A step is one move in each game. The observation and `infos["action_mask"]` are those of
    `infos["seat"]`, the seat on turn, or at the end the one that moved last. The rewards, and the
    infos `cards`, `win_share` and `illegal`, have the shape `(num_envs, players)`. Actions and
    rewards are those of `steal_the_pile_v0.env`. The reset option `deck` plays given decks.

    Args:
        num_envs: The number of games.
        players: 2 to 12.
        autoreset_mode: When an ended game is dealt anew: "next-step", "same-step" or "disabled".
        render_mode: "ansi", "human" or "rgb_array". It shows all hands.
        options: `decks`, `ranks`, `hand`, `history`, `reward` and `illegal`, as in
            `steal_the_pile_v0.env`; `max_episode_steps`, which counts moves; and `threads`.
    """

    @names_its_options(AllSeatsEngine, hidden=INNER_OPTIONS)
    def __init__(
        self,
        num_envs: int = 1,
        players: int = 2,
        *,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        engine = AllSeatsEngine(num_envs, players=players, **options)
        super().__init__(engine, autoreset_mode, render_mode)
