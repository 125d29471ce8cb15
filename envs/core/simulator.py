"""The rules of a game as functions of `States`."""

import threading
from typing import Any

import gymnasium
import numpy as np

from ..kernels.threads import for_blocks
from . import checks
from .arrays import Array, Masks, Recycler, copy_games, raw
from .engine import BLOCK, MAX_GAMES, Engine
from .states import States

_LENDING = threading.Lock()  # threads may share a simulator, but not a Recycler's list of loans


class Simulator:
    """Plays any number of games at once, and keeps none of them. `simulator()` makes one.

    `observation_space` and `action_space` are those of one game. The simulator owns its `engine`.
    """

    def __init__(self, engine: Engine) -> None:
        self.engine, engine.restart = engine, False
        self.observation_space = engine.observation_space
        self.action_space = gymnasium.spaces.Discrete(engine.num_actions)
        self._buffers: dict[int, tuple[Recycler, Recycler]] = {}  # for the latest number of games

    def reset(self, count: int = 1, seed: Any = None, options: Any = None) -> States:
        """`count` new games, as a batch env's `reset` deals them with this seed and these options.

        Game i is dealt by `seed + i`. With no seed, each call deals other games.
        """
        first = self.engine.games[:1]
        games = np.empty(checks.whole_number("count", count, 1, MAX_GAMES), first.dtype)
        raw(games)[:] = raw(first)
        return self._states(self.engine.holding(games).dealt(seed, options))

    def observe(self, states: States) -> tuple[Array, Masks]:
        """The observations and the action masks, a row of each for each game."""
        games, engine = self._games(states), self.engine
        with _LENDING:
            if len(games) not in self._buffers:
                self._buffers = {len(games): engine.recyclers(len(games))}
            observations, masks = (each.take() for each in self._buffers[len(games)])

        def write(rows: slice) -> None:
            engine._observe(games[rows], observations[rows], masks[rows])

        for_blocks(write, len(games), BLOCK, engine.threads)
        return observations, masks

    def step(self, states: States, actions: Any) -> tuple[States, Array, Array]:
        """The games after one action each, the rewards, and whether each game has ended.

        `states` stay as they are. A game that had ended ignores its action, and pays nothing.
        """
        batch = self.engine.holding(copy_games(self._games(states)))
        before = batch.score()
        after = batch.score(batch.check_actions(actions))
        after.rewards[before.terminated | before.truncated] = 0
        return self._states(batch.games), after.rewards, after.terminated | after.truncated

    def ended(self, states: States) -> Array:
        """Whether each game is over, or has reached this simulator's step limit."""
        scores = self.engine.holding(copy_games(self._games(states))).score()
        ended: Array = scores.terminated | scores.truncated
        return ended

    def render(self, states: States, mode: str = "ansi") -> list[str | Array]:
        """Each game as text, or with the mode `"rgb_array"` as a picture."""
        checks.one_of("mode", mode, ("ansi", "rgb_array"))
        engine = self.engine.holding(self._games(states))
        return [engine.render(row, mode) for row in range(len(states))]

    def determinize(self, observations: Any, seed: int | None = None) -> States:
        """A whole game that fits each observation. `seed` decides what they do not show."""
        raise NotImplementedError(f"{self.engine.states_type.game} has no determinize()")

    def _games(self, states: States) -> Array:
        return self.engine.states_type.unwrap(states, self.engine.sizes)

    def _states(self, games: Array) -> States:
        return self.engine.states_type.wrap(games, self.engine.sizes)
