"""Other people's policies as agents."""

import importlib
import inspect
import operator
import reprlib
import sys
from pathlib import Path
from typing import Any

import numpy as np

from ..envs.core.arrays import Array, Ints, Masks
from ..envs.games import Game
from .base import Agent


class UserAgent(Agent):
    """A function `f(observation, action_mask) -> int`, or an object with such an `act`."""

    stateless = False

    def __init__(self, game: Game, policy: Any, seed: int | None = None) -> None:
        super().__init__(game, seed)
        if not callable(getattr(policy, "act", policy)):
            raise ValueError(f"{reprlib.repr(policy)} is no policy: it has no act() to call")
        self.policy = policy
        if seed is not None:
            self.reset(seed)

    def reset(self, seed: int | None = None) -> None:
        reset = getattr(self.policy, "reset", None)
        if reset is not None:
            reset(**({"seed": seed} if "seed" in inspect.signature(reset).parameters else {}))

    def choose(self, observations: Array, masks: Masks, keys: Ints) -> Ints:
        act = getattr(self.policy, "act", self.policy)
        rows = zip(observations, masks, strict=True)
        return np.array([_action(act(row.copy(), mask.copy())) for row, mask in rows], np.int64)


def _action(returned: Any) -> int:
    try:
        return operator.index(returned)
    except TypeError:
        raise ValueError(f"a policy must return an int, not {reprlib.repr(returned)}") from None


def import_policy(name: str) -> Any:
    """What `module:attribute` names. A class is called to make an object."""
    module_name, _, attribute = name.partition(":")
    if str(Path.cwd()) not in sys.path:  # a console script does not look in the current folder
        sys.path.append(str(Path.cwd()))
    try:
        policy = operator.attrgetter(attribute)(importlib.import_module(module_name))
        return policy() if inspect.isclass(policy) else policy
    except Exception as error:
        raise ValueError(f"cannot load {name!r}: {type(error).__name__}: {error}") from error
