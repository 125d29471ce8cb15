"""Adapters for users' policies: functions and objects that play one move, and batched functions."""

import contextlib
import importlib
import inspect
import operator
import reprlib
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ..envs.core import checks
from ..envs.core.arrays import Array, Ints, Masks
from ..envs.games import Game
from .base import StatefulAgent, as_array, seat_copies
from .digests import digest, is_module
from .tracks import check_track


class ExternalAgent(StatefulAgent):
    """Takes its track, format, digest and so on from the attributes of `policy`."""

    def __init__(self, game: Game, policy: Any, seed: int | None = None) -> None:
        super().__init__(game, seed)
        self.policy = self._declarer = policy
        self.track = check_track(self._declared("track", str))
        self.form = checks.one_of("form", self._declared("form", str), (None, "plain", *game.forms))
        self.useful_only = bool(self._declared("useful_only", bool))
        self.handmade_inputs = bool(self._declared("handmade_inputs", bool))

    def effort(self, state: Array | None, counter: str) -> int:
        return _total(self.policy, counter)

    def _digest(self) -> str | None:
        function = self.policy.function if isinstance(self.policy, Declared) else self.policy
        return digest(function) if is_module(function) else None


def _total(policy: Any, counter: str) -> int:
    """A policy's running total. If it is a method, its object keeps that."""
    owner = getattr(policy.function if isinstance(policy, Declared) else policy, "__self__", None)
    return int(getattr(policy, counter, getattr(owner, counter, 0)))


class UserAgent(ExternalAgent):
    """A function `f(observation, action_mask) -> int`, or an object with such an `act`.

    Either may have `probabilities(observation, action_mask)`. An object with `reset` is stateful.
    """

    stateless = False  # a function may keep state too, so it gets one game at a time

    def __init__(self, game: Game, policy: Any, seed: int | None = None) -> None:
        if inspect.ismethod(policy) and policy == getattr(policy.__self__, "act", None):
            policy = policy.__self__  # `player.act` has the state of `player`
        if not callable(getattr(policy, "act", policy)):
            raise ValueError(f"{reprlib.repr(policy)} is no policy: it has no act() to call")
        super().__init__(game, policy, seed)
        if seed is not None:
            self.reset(seed)

    @property
    def remembers(self) -> bool:
        return callable(getattr(self.policy, "reset", None))

    @property
    def concurrency(self) -> int:
        return 1

    def reset(self, seed: int | None = None) -> None:
        super().reset(seed)
        if self.remembers:
            _reset(self.policy, seed)

    def init(self, seeds: Ints) -> Array | None:
        return seat_copies(self.policy, seeds, _reset) if self.remembers else None

    def step(
        self, state: Array | None, observations: Array, masks: Masks, keys: Ints
    ) -> tuple[Ints, Array | None]:
        rows = zip(self._players(state, len(masks)), observations, masks, strict=True)
        with no_exit():
            return np.array([_action(*row) for row in rows], np.int64), state

    def distribution(self, state: Array | None, observations: Array, masks: Masks) -> Array | None:
        if not callable(getattr(self.policy, "probabilities", None)):
            return None
        rows = zip(self._players(state, len(masks)), observations.copy(), masks.copy(), strict=True)
        with no_exit():
            found = [as_array("probabilities", player.probabilities(*row)) for player, *row in rows]
        return np.array(found, float)

    def effort(self, state: Array | None, counter: str) -> int:
        return sum(_total(player, counter) for player in self._players(state, 1))

    def _choose(self, observations: Array, masks: Masks, keys: Ints) -> Ints:
        if len(masks) == 1 and self._actor is None:  # the caller's own game, which needs no reset
            return self.step(None, observations, masks, keys)[0]
        return super()._choose(observations, masks, keys)

    def _players(self, state: Array | None, rows: int) -> list[Any]:
        return [self.policy] * rows if state is None else [seat.player for seat in state]


def _reset(policy: Any, seed: int | None) -> None:
    parameters = inspect.signature(policy.reset).parameters
    named = parameters.get("seed")
    with no_exit():
        if named and named.kind is named.POSITIONAL_ONLY:
            policy.reset(seed)
        elif named or any(each.kind is each.VAR_KEYWORD for each in parameters.values()):
            policy.reset(seed=seed)
        else:
            policy.reset()


def _action(player: Any, observation: Array, mask: Masks) -> int:
    returned = getattr(player, "act", player)(observation.copy(), mask.copy()) if mask.any() else 0
    try:
        return operator.index(returned)
    except TypeError:
        raise ValueError(f"a policy must return an int, not {reprlib.repr(returned)}") from None


class Declared:
    """A user's function with what was declared of it. `agents.load` hands it to its `adapter`."""

    def __init__(
        self, function: Callable[..., Any], adapter: type[ExternalAgent], **declared: Any
    ) -> None:
        if not callable(function):
            raise ValueError(f"a policy must be callable, and a {type(function).__name__} is not")
        check_track(declared.get("track"))
        if not isinstance(declared.get("digest"), str | None):
            raise ValueError(f"digest must be a string, not {reprlib.repr(declared['digest'])}")
        self.function, self.adapter = function, adapter
        self.__name__ = getattr(function, "__name__", type(function).__name__)
        vars(self).update({name: value for name, value in declared.items() if value is not None})

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        return self.function(*arguments, **options)

    def __getattr__(self, name: str) -> Any:
        """What was not declared here may be an attribute of the function, such as a counter."""
        if name.startswith("_") or name == "function":
            raise AttributeError(name)
        return getattr(self.function, name)


def batched(
    f: Callable[..., Any],
    memory: Any = None,
    *,
    track: str | None = None,
    form: str | None = None,
    useful_only: bool | None = None,
    handmade_inputs: bool | None = None,
    probabilities: Callable[..., Any] | None = None,
    budget: int | None = None,
    digest: str | None = None,
) -> Declared:
    """A policy that plays many games in one call. It works wherever an agent does.

    Args:
        f: `f(observations, action_masks) -> actions`, on NumPy arrays with a row for each game
            that awaits a move. It may return torch or JAX arrays. Rows change from call to call, so
            it must keep no state of its own. If it has a parameter `keys`, that gets a random int64
            for each row, from which it can draw the same choices in any batch.
        memory: One seat's recurrent state at the start of a game, as an array. With it,
            `f(observations, action_masks, memory) -> (actions, memory)`, with a row for each seat.
        track: What help it had: "rules", "raw", "reward", "taught", "planning" or "exact".
        form: The observation format that it needs: "plain", "compact" or "history". By default it
            gets that of the env or the evaluation.
        useful_only: Declares that it keeps to Pile-On's useful moves.
        handmade_inputs: Declares that its network gets engineered features.
        probabilities: Takes the observations, the masks and any memory, and gives a row for each
            game with the probability that `f` plays each action. `exploit` and searches use it.
        budget: Declares how much it searches for each move. Running totals in the attributes
            `f.simulated_steps` and `f.network_evaluations` are reported too.
        digest: A name of your choice for exactly this policy, by which a journal knows it again.
    """
    declared: dict[str, Any] = {"track": track, "form": form, "probabilities": probabilities}
    declared |= {"useful_only": useful_only, "handmade_inputs": handmade_inputs, "digest": digest}
    declared["budget"] = None if budget is None else checks.whole_number("budget", budget, 1)
    first_memory = None if memory is None else as_array("memory", memory)
    return Declared(f, BatchedAgent, first_memory=first_memory, **declared)


class BatchedAgent(ExternalAgent):
    """The adapter of `batched`. Its state is the function's `memory`."""

    def __init__(self, game: Game, policy: Declared, seed: int | None = None) -> None:
        super().__init__(game, policy, seed)
        self._first: Array | None = vars(policy).get("first_memory")
        self._takes_keys = "keys" in inspect.signature(policy.function).parameters
        self.stateless = self._first is None

    def init(self, seeds: Ints) -> Array | None:
        return None if self._first is None else np.repeat(self._first[None], len(seeds), 0)

    def step(
        self, state: Array | None, observations: Array, masks: Masks, keys: Ints
    ) -> tuple[Ints, Array | None]:
        actions = np.zeros(len(masks), np.int64)
        rows = np.flatnonzero(masks.any(1))  # as indices, so that the policy gets copies
        if not len(rows):
            return actions, state
        given = [each[rows] for each in (observations, masks, state) if each is not None]
        with no_exit():
            chosen = self.policy(*given, **({"keys": keys[rows]} if self._takes_keys else {}))
        if state is not None:
            if not isinstance(chosen, tuple | list) or len(chosen) != 2:
                raise ValueError("a policy with a memory must return (actions, memory)")
            chosen, memory = chosen
            state[rows] = _like("memory", memory, given[2])
        actions[rows] = _like("actions", chosen, rows)
        return actions, state

    def distribution(self, state: Array | None, observations: Array, masks: Masks) -> Array | None:
        if not callable(probabilities := getattr(self.policy, "probabilities", None)):
            return None
        given = [each.copy() for each in (observations, masks, state) if each is not None]
        with no_exit():
            return as_array("probabilities", probabilities(*given)).astype(float)


def _like(name: str, returned: Any, expected: Array) -> Array:
    """Nothing is silently broadcast or rounded to whole numbers."""
    array = as_array(name, returned)
    if array.shape != expected.shape or not np.can_cast(array.dtype, expected.dtype, "same_kind"):
        raise ValueError(
            f"the policy must return {name} of shape {expected.shape} and type {expected.dtype}, "
            f"not {array.shape} and {array.dtype}"
        )
    return array


@contextlib.contextmanager
def no_exit() -> Iterator[None]:
    """Turn `sys.exit()` into an error, or a policy could end the program as if all went well."""
    try:
        yield
    except SystemExit as stop:
        raise RuntimeError(f"it called sys.exit({stop.code!r})") from stop


def import_policy(name: str, instantiate: bool = True) -> Any:
    """What `module:attribute` names. A class is called to make an object, unless told not to."""
    module_name, _, attribute = name.partition(":")
    if str(Path.cwd()) not in sys.path:  # a console script does not look in the current folder
        sys.path.append(str(Path.cwd()))
    try:
        with no_exit():
            policy = operator.attrgetter(attribute)(importlib.import_module(module_name))
            return policy() if instantiate and inspect.isclass(policy) else policy
    except Exception as error:
        raise ValueError(f"cannot load {name!r}: {type(error).__name__}: {error}") from error
