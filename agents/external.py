"""What all of other people's policies share, and those that play one move a call."""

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
from ..envs.kernels.prng import derive_each
from .base import Agent
from .seats import CopiedSeats, Seats
from .tracks import check_track


class ExternalAgent(Agent):
    """Takes its track, form and helps from the attributes of `policy` that have those names."""

    def __init__(self, game: Game, policy: Any, seed: int | None = None) -> None:
        super().__init__(game, seed)
        self.policy = policy
        self._rows: Seats | None = None

        def declared(name: str, kind: type) -> Any:
            value = getattr(policy, name, None)  # the policy may use the name for something else
            return value if isinstance(value, kind) else None

        self.track = check_track(declared("track", str))
        self.form = checks.one_of("form", declared("form", str), (None, "plain", *game.forms))
        self.useful_only = bool(declared("useful_only", bool))
        self.handmade_inputs = bool(declared("handmade_inputs", bool))

    def reset(self, seed: int | None = None) -> None:
        super().reset(seed)
        self._rows = None

    def restart(self, games: Any) -> None:
        if self._rows is not None:
            self._start(self._checked_rows(len(games)), np.flatnonzero(games))

    def _choose_by_row(self, observations: Array, masks: Masks, keys: Ints) -> Ints:
        """Outside an engine, each row is one seat of one game until `reset` or `restart`."""
        if self._rows is None:
            self._rows = self.seats(len(masks), 1)
            self._start(self._rows, np.arange(len(masks)))
        return self._checked_rows(len(masks)).choose(
            np.arange(len(masks)), observations, masks, keys
        )

    def _start(self, seats: Seats, rows: Ints) -> None:
        seats.start(rows, derive_each(self._key + rows, 2**32 + self._calls) % 2**32)

    def _checked_rows(self, count: int) -> Seats:
        assert self._rows is not None
        if count != (kept := len(self._rows.unparsable)):
            raise ValueError(
                f"this agent keeps a memory for each of {kept} rows, and got {count}: "
                "call reset() before other games"
            )
        return self._rows


class UserAgent(ExternalAgent):
    """A function `f(observation, action_mask) -> int`, or an object with such an `act`.

    Either may have `probabilities(observation, action_mask)`, which gives each action's chance.
    """

    stateless = False

    def __init__(self, game: Game, policy: Any, seed: int | None = None) -> None:
        if inspect.ismethod(policy) and policy == getattr(policy.__self__, "act", None):
            policy = policy.__self__  # `player.act` has the memory of `player`
        if not callable(getattr(policy, "act", policy)):
            raise ValueError(f"{reprlib.repr(policy)} is no policy: it has no act() to call")
        super().__init__(game, policy, seed)
        self._remembers = callable(getattr(policy, "reset", None))
        if seed is not None:
            self.reset(seed)

    def reset(self, seed: int | None = None) -> None:
        super().reset(seed)
        if self._remembers:
            _reset(self.policy, seed)

    def choose(self, observations: Array, masks: Masks, keys: Ints) -> Ints:
        if self._remembers and (len(masks) > 1 or self._rows is not None):
            return self._choose_by_row(observations, masks, keys)
        return _ask(self.policy, observations, masks)

    def probabilities(self, observations: Array, masks: Masks) -> Array | None:
        return None if self._remembers else _ask_chances(self.policy, observations, masks)

    def seats(self, games: int, players: int) -> Seats:
        return (_CopiedPolicies if self._remembers else PolicySeats)(self, games, players)


class PolicySeats(Seats):
    agent: ExternalAgent

    def total(self, counter: str) -> int:
        return int(getattr(self.agent.policy, counter, 0))


class _CopiedPolicies(CopiedSeats):
    agent: ExternalAgent

    @property
    def original(self) -> Any:
        return self.agent.policy

    def _reset(self, player: Any, seed: int) -> None:
        _reset(player, seed)

    def _choose(self, player: Any, observations: Array, masks: Masks, keys: Ints) -> Ints:
        return _ask(player, observations, masks)

    def _probabilities(self, player: Any, observations: Array, masks: Masks) -> Array | None:
        return _ask_chances(player, observations, masks)


def _reset(policy: Any, seed: int | None) -> None:
    parameters = inspect.signature(policy.reset).parameters
    named = parameters.get("seed")
    with no_exit():
        if named is not None and named.kind is named.POSITIONAL_ONLY:
            policy.reset(seed)
        elif named is not None or any(
            each.kind is each.VAR_KEYWORD for each in parameters.values()
        ):
            policy.reset(seed=seed)
        else:
            policy.reset()


def _ask(policy: Any, observations: Array, masks: Masks) -> Ints:
    act: Callable[..., Any] = getattr(policy, "act", policy)
    rows = zip(observations, masks, strict=True)
    with no_exit():
        actions = [_action(act(row.copy(), mask.copy())) if mask.any() else 0 for row, mask in rows]
    return np.array(actions, np.int64)


def _ask_chances(policy: Any, observations: Array, masks: Masks) -> Array | None:
    if not callable(chances := getattr(policy, "probabilities", None)):
        return None
    rows = zip(observations, masks, strict=True)
    with no_exit():
        return np.array([np.array(chances(row.copy(), mask.copy())) for row, mask in rows], float)


def _action(returned: Any) -> int:
    try:
        return operator.index(returned)
    except TypeError:
        raise ValueError(f"a policy must return an int, not {reprlib.repr(returned)}") from None


@contextlib.contextmanager
def no_exit() -> Iterator[None]:
    """Or a policy that calls `sys.exit()` would end the program as if all had gone well."""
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
