"""What all agents share."""

import secrets
from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from ..envs.core import checks
from ..envs.core.arrays import Array, Ints, Masks
from ..envs.games import Game
from ..envs.kernels.prng import derive_each, keys_from_seed
from .seats import CopiedSeats, Seats
from .tracks import UNDECLARED


class Agent(ABC):
    """A policy for one game. It gets the flat observation and the mask, and nothing else.

    Args:
        game: The game that it plays.
        seed: Decides its random choices.

    Attributes:
        track: What help it had: "rules", "reward", "taught", "planning", "exact" or "undeclared".
        useful_only: Whether it keeps to Pile-On's useful moves, whatever the mask allows.
        handmade_inputs: Whether it works on inputs that were designed for the game.
        form: The observations that it needs: "plain", "compact" (Pile-On) or "history" (Steal
            the Pile). None takes them as the env gives them.
        stateless: Whether the moves of different games may be mixed in any order. If not, it is
            copied for each further seat that it holds at once, and reset before each game.
        thread_safe: Whether several threads may call `choose` at once.
        exact_probabilities: False if `probabilities` gives only an estimate.
        simulated_steps: A running total of the moves that it has simulated.
        network_evaluations: A running total of the positions that a search gave to a network.
    """

    track = UNDECLARED
    useful_only = False
    handmade_inputs = False
    form: str | None = "plain"
    stateless = True
    thread_safe = False
    exact_probabilities = True
    default_budget: int | None = None  # a class that has one takes `budget`
    simulated_steps = 0
    network_evaluations = 0

    def __init__(self, game: Game, seed: int | None = None) -> None:
        self.game = game
        self._reseed(seed)

    def reset(self, seed: int | None = None) -> None:
        """Drop any cached plan, and start the random choices anew if `seed` is given.

        Args:
            seed: Decides the random choices from here on.
        """
        if seed is not None:
            self._reseed(seed)

    def act(self, observation: Any, action_mask: Any) -> Any:
        """An int for one observation, an array for a batch. An all-zero mask gives action 0.

        Args:
            observation: A flat observation, or a row for each game.
            action_mask: The mask that goes with each.
        """
        if isinstance(observation, dict):
            raise ValueError("pass observation['observation'] and observation['action_mask']")
        given, allowed = np.asarray(observation), np.asarray(action_mask)
        if given.ndim not in (1, 2) or given.shape[:-1] != allowed.shape[:-1] or not allowed.ndim:
            raise ValueError(
                "expected one flat observation and mask, or one row of each per game, "
                f"not shapes {given.shape} and {allowed.shape}"
            )
        if given.ndim == 2 and not len(given):
            return np.empty(0, np.int64)
        observations, actions = self.game.check_observations(
            np.atleast_2d(given), allowed.shape[-1]
        )
        if allowed.shape[-1] != actions or allowed.dtype.kind not in "biuf":
            raise ValueError(
                f"these observations need masks of {actions} numbers, "
                f"not {allowed.shape[-1]} of {allowed.dtype}"
            )
        masks = np.ascontiguousarray(np.atleast_2d(allowed) != 0).view(np.int8)
        observations, masks, to_given = self.game.to_form(observations, masks, self.form)
        keys = derive_each(self._key + np.arange(len(masks)), self._calls)
        self._calls += 1
        chosen = to_given(self.choose(observations, masks, keys))
        return int(chosen[0]) if given.ndim == 1 else chosen

    @abstractmethod
    def choose(self, observations: Array, masks: Masks, keys: Ints) -> Ints:
        """An action for each row of a batch that an engine wrote or `act` checked.

        Chance comes from each row's key alone, so a game goes the same in any batch.

        Args:
            observations: A row for each game.
            masks: Likewise.
            keys: A random int64 for each row.
        """

    def probabilities(self, observations: Array, masks: Masks) -> Array | None:
        """The chance that `choose` plays each action, a row per game; None if it is not known.

        Args:
            observations: A row for each game, as for `choose`.
            masks: Likewise.
        """
        return None

    def restart(self, games: Any) -> None:
        """Clear the memory that `act` keeps for some rows of its batch, whose games start anew.

        Args:
            games: A flag for each row.
        """
        return

    def seats(self, games: int, players: int) -> Seats:
        return Seats(self, games, players) if self.stateless else CopiedSeats(self, games, players)

    @property
    def concurrency(self) -> int | None:
        """How many single games an evaluation plays at a time, or None for whole batches."""
        return None if self.stateless else 1

    def _reseed(self, seed: int | None) -> None:
        seed = secrets.randbits(64) if seed is None else checks.whole_number("seed", seed, 0)
        # Not the key of an env with this seed: an agent's choices must not follow its shuffles.
        self._key = derive_each(keys_from_seed(seed, 1), 2**32)
        self._calls = 0
