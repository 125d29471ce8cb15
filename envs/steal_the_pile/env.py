"""Steal the Pile for Gymnasium: the learner holds one seat, and opponents play the others."""

from collections.abc import Sequence
from typing import Any

from gymnasium.vector import AutoresetMode

from ..core.single import SingleEnv
from ..core.vector import BatchEnv
from .engine import Opponent, StealThePileEngine


class StealThePileEnv(SingleEnv):
    """One seat at Steal the Pile, as a Gymnasium env: `StealThePile-v0`.

    A step plays the learner's card, and then the others' until the learner is on turn again.
    Actions and rewards are those of `steal_the_pile_v0.env`, and the observation is its flat array.
    Every info has `action_mask`, `seat`, `cards`, `win_share`, `is_success` and `illegal`.
    The reset options are `deck`, a list of ranks in dealing order, and `seat`, else drawn by lot.

    Args:
        opponents: Each other seat is drawn from these when a game is dealt.
        players: 2 to 12.
        decks: 1 or 2. By default one, and two from seven players on.
        reward: "win" or "cards".
        illegal: "forfeit" or "raise".
        render_mode: "ansi", "human" or "rgb_array". It draws the learner's view.
    """

    def __init__(
        self,
        opponents: Sequence[Opponent],
        players: int = 2,
        decks: int | None = None,
        reward: str = "win",
        illegal: str = "forfeit",
        render_mode: str | None = None,
    ) -> None:
        engine = StealThePileEngine(
            opponents=opponents, players=players, decks=decks, reward=reward, illegal=illegal
        )
        super().__init__(engine, render_mode)


class StealThePileVectorEnv(BatchEnv):
    """Many games of `StealThePileEnv` at once, as `gymnasium.make_vec` gives them.

    Args:
        num_envs: The number of games.
        autoreset_mode: When an ended game is dealt anew: "next-step" or "same-step".
        render_mode: "ansi", "human" or "rgb_array".
        options: Those of `StealThePileEnv`, and `threads`.
    """

    def __init__(
        self,
        num_envs: int = 1,
        *,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        super().__init__(StealThePileEngine(num_envs, **options), autoreset_mode, render_mode)
