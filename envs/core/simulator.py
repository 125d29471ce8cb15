"""The rules of a game as functions of `States`."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np

from ..kernels.buffers import Recycler
from ..kernels.threads import for_blocks
from . import checks
from .arrays import Array, Ints, Masks
from .engine import BLOCK, MAX_GAMES, Engine
from .states import States, copy_games, raw, unwrap, wrap

_LENDING = threading.Lock()  # threads may share a simulator, but not a Recycler's list of loans


class Simulator(ABC):
    """Plays any number of games at once, and keeps none of them. `simulator()` makes one.

    `observation_space` and `action_space` are those of one game.

    Args:
        engine: An engine of one game, with the options.
        reward_shape: The shape of one game's rewards.
    """

    def __init__(self, engine: Engine, reward_shape: tuple[int, ...] = ()) -> None:
        self.engine = engine
        self.observation_space = engine.observation_space
        self.action_space = gymnasium.spaces.Discrete(engine.num_actions)
        self._reward_shape = reward_shape
        self._buffers: dict[int, tuple[Recycler, Recycler]] = {}  # for the latest number of games

    def reset(self, count: int = 1, seed: Any = None, options: Any = None) -> States:
        """New games: those of a batch env's `reset` with the same arguments.

        Args:
            count: The number of games.
            seed: Game i is dealt by `seed + i`. With None, each call deals other games.
            options: The batch env's reset options.
        """
        first = self.engine.games[:1]
        games = np.empty(checks.whole_number("count", count, 1, MAX_GAMES), first.dtype)
        raw(games)[:] = raw(first)
        return self._states(self.engine.holding(games).dealt(seed, options))

    def observe(self, states: States) -> tuple[Array, Masks]:
        """The observations and the masks, a row of each for each game.

        Args:
            states: The games.
        """
        games = self._games(states)
        with _LENDING:
            if len(games) not in self._buffers:
                self._buffers = {len(games): self.engine.recyclers(len(games))}
            observations, masks = (each.take() for each in self._buffers[len(games)])
        self._for_blocks(
            lambda rows: self._observe(games[rows], observations[rows], masks[rows]), len(games)
        )
        return observations, masks

    def step(self, states: States, actions: Any) -> tuple[States, Array, Array]:
        """The games after one action each, the rewards, and whether each game has ended.

        A game that had ended already ignores its action, pays nothing and stays ended.

        Args:
            states: The games, which stay as they are.
            actions: A whole number for each game.
        """
        games = copy_games(self._games(states))
        games["ended"] = self._ended(games)
        checked = self.engine.holding(games).check_actions(actions)
        rewards = np.empty((len(games), *self._reward_shape))
        ended = np.empty(len(games), np.bool_)

        def play(rows: slice) -> None:
            block = games[rows]
            self._play(block, checked[rows], rewards[rows])
            block["ended"] = ended[rows] = self._ended(block)

        self._for_blocks(play, len(games))
        return self._states(games), rewards, ended

    def ended(self, states: States) -> Array:
        """Whether each game is over, or has reached this simulator's step limit.

        Args:
            states: The games.
        """
        return self._ended(self._games(states))

    def render(self, states: States, mode: str = "ansi") -> list[str | Array]:
        """Each game as text or as a picture.

        Args:
            states: The games.
            mode: `"ansi"` or `"rgb_array"`.
        """
        checks.one_of("mode", mode, ("ansi", "rgb_array"))
        engine = self.engine.holding(self._games(states))
        return [engine.render(row, mode) for row in range(len(states))]

    @abstractmethod
    def determinize(self, observations: Any, seed: int | None = None) -> States:
        """A whole game that fits each observation.

        Args:
            observations: A row for each game.
            seed: Decides what the observations do not show.
        """

    @abstractmethod
    def _observe(self, games: Array, observations: Array, masks: Masks) -> None:
        """Fill the outputs, and leave the games as they are."""

    @abstractmethod
    def _play(self, games: Array, actions: Ints, rewards: Array) -> None:
        """Play one action in each game. Those marked `ended` stay as they are, and pay 0."""

    @abstractmethod
    def _ended(self, games: Array) -> Array:
        """Whether each game is over or out of steps, whatever its `ended` says."""

    def _for_blocks(self, work: Callable[[slice], None], count: int) -> None:
        for_blocks(work, count, BLOCK, self.engine.threads)

    def _games(self, states: States) -> Array:
        return unwrap(self.engine.states_type, states, self.engine.sizes)

    def _states(self, games: Array) -> States:
        return wrap(self.engine.states_type, games, self.engine.sizes)


def __getattr__(name: str) -> Any:  # TEMP
    if name != "simulator":
        raise AttributeError(name)
    return __import__("pilegym.envs.games", fromlist=[name]).simulator
