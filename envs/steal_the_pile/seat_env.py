"""Steal the Pile for Gymnasium: the learner holds one seat, and opponents play the others."""

from collections.abc import Sequence
from typing import Any

from gymnasium.vector import AutoresetMode

from ..core.single import SingleEnv
from ..core.vector import BatchEnv
from .engine import Opponent, StealThePileEngine


class StealThePileEnv(SingleEnv):
    """One game. Each other seat is drawn from `opponents` when the game is dealt."""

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
    """Many games at once. Takes the options of `StealThePileEnv`, and `threads`."""

    def __init__(
        self,
        num_envs: int = 1,
        *,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        super().__init__(StealThePileEngine(num_envs, **options), autoreset_mode, render_mode)
