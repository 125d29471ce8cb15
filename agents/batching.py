"""Other people's policies that play many games in one call, with or without a memory."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from ..envs.core.arrays import Array, Ints, Masks
from ..envs.games import Game
from .external import ExternalAgent, PolicySeats, no_exit
from .seats import Seats
from .tracks import check_track


class Declared:
    """A user's function with what was declared of it. `agents.load` gives it its game."""

    def __init__(self, function: Callable[..., Any], **declared: Any) -> None:
        if not callable(function):
            raise ValueError(f"a policy must be callable, and a {type(function).__name__} is not")
        self.function = function
        self.__name__ = getattr(function, "__name__", type(function).__name__)
        vars(self).update({name: value for name, value in declared.items() if value is not None})
        check_track(declared["track"])

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        return self.function(*arguments, **options)

    def __getattr__(self, name: str) -> Any:
        """What was not declared here may be an attribute of the function, such as a counter."""
        if name.startswith("_") or name == "function":
            raise AttributeError(name)
        return getattr(self.function, name)

    def agent(self, game: Game, seed: int | None) -> ExternalAgent:
        return BatchedAgent(game, self, seed)


def batched(
    f: Callable[..., Any],
    memory: Any = None,
    *,
    track: str | None = None,
    form: str | None = None,
    useful_only: bool | None = None,
    handmade_inputs: bool | None = None,
    probabilities: Callable[..., Any] | None = None,
) -> Declared:
    """A policy that plays many games in one call. It works wherever an agent does.

    Args:
        f: `f(observations, action_masks) -> actions`, on NumPy arrays with a row for each game
            that awaits a move. It may return CPU tensors. Rows change from call to call, so it must
            keep no memory of its own. If it has a parameter `keys`, that gets a random int64 for
            each row, from which it can draw the same choices in any batch.
        memory: One seat's memory at the start of a game, as an array. With it, `f(observations,
            action_masks, memory) -> (actions, memory)`, and each seat of each game has its own row.
        track: What help it had: "rules", "reward", "taught", "planning" or "exact".
        form: The observations that it needs: "plain", "compact" or "history". By default it gets
            those of the env or the evaluation.
        useful_only: Declares that it keeps to Pile-On's useful moves.
        handmade_inputs: Declares that its network gets inputs that were designed for the game.
        probabilities: Takes the observations, the masks and any memory, and gives a row for each
            game with the chance that `f` plays each action. `exploit` and searches use it.
    """
    helps = {"useful_only": useful_only, "handmade_inputs": handmade_inputs}
    policy = Declared(f, track=track, form=form, probabilities=probabilities, **helps)
    vars(policy)["initial"] = None if memory is None else _array("memory", memory).copy()
    return policy


class BatchedAgent(ExternalAgent):
    def __init__(self, game: Game, policy: Declared, seed: int | None = None) -> None:
        super().__init__(game, policy, seed)
        self.initial: Array | None = policy.initial
        self.stateless = self.initial is None
        self._takes_keys = "keys" in inspect.signature(policy.function).parameters

    @property
    def concurrency(self) -> None:
        return None

    def choose(self, observations: Array, masks: Masks, keys: Ints) -> Ints:
        if self.stateless:
            return self.ask(observations, masks, keys)
        return self._choose_by_row(observations, masks, keys)

    def seats(self, games: int, players: int) -> Seats:
        return (PolicySeats if self.stateless else _Memories)(self, games, players)

    def probabilities(self, observations: Array, masks: Masks) -> Array | None:
        return self.ask_chances(observations, masks) if self.stateless else None

    def ask_chances(self, *given: Array) -> Array | None:
        if not callable(chances := getattr(self.policy, "probabilities", None)):
            return None
        with no_exit():
            return np.array(np.asarray(chances(*(each.copy() for each in given))), float)

    def ask(self, observations: Array, masks: Masks, keys: Ints, memory: Any = None) -> Ints:
        """Ask for the rows that have a move, and bring their rows of `memory` up to date."""
        actions = np.zeros(len(masks), np.int64)
        rows = np.flatnonzero(masks.any(1))  # as indices, so that the policy gets copies
        if not len(rows):
            return actions
        given = [observations[rows], masks[rows], *([] if memory is None else [memory[rows]])]
        with no_exit():
            chosen = self.policy(*given, **({"keys": keys[rows]} if self._takes_keys else {}))
        if memory is not None:
            if not isinstance(chosen, tuple | list) or len(chosen) != 2:
                raise ValueError("a policy with a memory must return (actions, memory)")
            chosen, remembered = chosen
            memory[rows] = _like("memory", remembered, given[2])
        actions[rows] = _like("actions", chosen, rows)
        return actions


class _Memories(PolicySeats):
    agent: BatchedAgent
    remembers = True

    def __init__(self, agent: BatchedAgent, games: int, players: int) -> None:
        super().__init__(agent, games, players)
        self._memory = np.repeat(np.asarray(agent.initial)[None], games * players, 0)

    def start(self, slots: Ints, seeds: Ints) -> None:
        self._memory[slots] = self.agent.initial

    def choose(self, slots: Ints, observations: Array, masks: Masks, keys: Ints) -> Ints:
        memory = self._memory[slots]
        actions = self.agent.ask(observations, masks, keys, memory)
        self._memory[slots] = memory
        return actions

    def probabilities(self, slots: Ints, observations: Array, masks: Masks) -> Array | None:
        return self.agent.ask_chances(observations, masks, self._memory[slots])


def _array(name: str, value: Any) -> Array:
    array = np.asarray(value)
    if array.dtype.kind not in "biuf":  # objects would be shared among the rows
        raise ValueError(f"{name} must be an array of numbers, not of {array.dtype}")
    return array


def _like(name: str, returned: Any, expected: Array) -> Array:
    """Nothing is broadcast or rounded to whole numbers on the quiet."""
    array = _array(name, returned)
    if array.shape != expected.shape or not np.can_cast(array.dtype, expected.dtype, "same_kind"):
        raise ValueError(
            f"the policy must return {name} of shape {expected.shape} and type {expected.dtype}, "
            f"not {array.shape} and {array.dtype}"
        )
    return array
