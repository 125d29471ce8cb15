"""The one contract between a policy and the code that asks it for moves."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from .arrays import Array, Ints, Masks


class Policy(Protocol):
    """Plays a batch of seats. All that it remembers of a game is in an explicit state.

    A state is an array with a row for each seat, so callers may gather and scatter its rows. A
    policy that remembers nothing has the state None. Every `pilegym.agents.Agent` is a `Policy`.

    Attributes:
        form: The observation format that it needs, or None to take the env's.
        stateless: Whether it needs no seat's earlier turns, whatever else its state holds.
        thread_safe: Whether several threads may call `step` at once.
    """

    form: str | None
    stateless: bool
    thread_safe: bool

    def init(self, seeds: Ints) -> Array | None:
        """The state of seats whose games begin, one for each 32-bit seed."""

    def step(
        self, state: Array | None, observations: Array, masks: Masks, keys: Ints
    ) -> tuple[Ints, Array | None]:
        """An action for each row, and the next state. All randomness comes from the row's key."""

    def reset(self, seed: int | None = None) -> None:
        """Reseed any generator of the policy's own."""

    @property
    def fused(self) -> Callable[[Array, int], bool] | None:
        """A kernel that plays the moves of `step` on an engine's games, with no observations."""


class Actor:
    """A policy with its state for each seat of a batch of games."""

    def __init__(self, policy: Policy, games: int, players: int = 1) -> None:
        self.policy, self.form, self.games = policy, policy.form, games
        self._state = None
        if (empty := policy.init(np.empty(0, np.int64))) is not None:
            self._state = np.empty((games, players, *empty.shape[1:]), empty.dtype)

    @property
    def remembers(self) -> bool:
        return self._state is not None

    def state(self, games: Ints, seats: Ints | int) -> Array | None:
        return None if self._state is None else self._state[games, seats]

    def start(self, games: Ints, seats: Ints | int, seeds: Ints) -> None:
        """Begin new games, in which the policy holds these seats and no others."""
        if self._state is not None:
            if self._state.dtype == object:  # free the last game's objects for this one
                self._state[games] = None
            self._state[games, seats] = self.policy.init(seeds)

    def act(
        self, games: Ints, seats: Ints | int, observations: Array, masks: Masks, keys: Ints
    ) -> Ints:
        actions, state = self.policy.step(self.state(games, seats), observations, masks, keys)
        if self._state is not None:
            self._state[games, seats] = state
        return actions
