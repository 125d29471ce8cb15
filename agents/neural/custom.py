"""Any torch module of observations -> (logits, values) as a `Network`."""

import inspect
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor, nn

from .base import Network, Scores


def describe_spaces(observations: spaces.Space[Any], actions: spaces.Space[Any]) -> dict[str, Any]:
    """An env's spaces as part of a network's description."""
    assert isinstance(actions, spaces.Discrete)
    categories, bounds = 0, [0.0, 0.0]
    if isinstance(observations, spaces.MultiDiscrete):
        categories = int(observations.nvec.max())
    elif isinstance(observations, spaces.Box):
        bounds = [float(observations.low.min()), float(observations.high.max())]
    inputs = int(np.prod(observations.shape or ()))
    sizes = {"inputs": inputs, "categories": categories, "actions": int(actions.n)}
    return sizes | {"bounds": bounds, "dtype": str(observations.dtype)}


def described_spaces(description: Mapping[str, Any]) -> tuple[spaces.Space[Any], spaces.Space[Any]]:
    """Undo `describe_spaces`."""
    inputs, actions = description["inputs"], spaces.Discrete(description["actions"])
    if description["categories"]:
        counts = np.full(inputs, description["categories"])
        cards = spaces.MultiDiscrete(counts, description.get("dtype", "int64"))
        cards.nvec = counts  # as in the envs, since a sum of int8 would overflow
        return cards, actions
    return spaces.Box(description["bounds"][0], description["bounds"][1], (inputs,)), actions


class CustomNetwork(Network):
    """Wraps `cls(observation_space, action_space)`, with `width` and `depth` if it takes them.

    The module maps float32 observations to logits for all actions, and values. A third output
    holds the logits of solvability.
    """

    runs_in_float64 = False
    scores_all_actions = True

    def __init__(self, cls: type[nn.Module], description: Mapping[str, Any]) -> None:
        super().__init__(description["width"], description["depth"])
        self._name, self._actions = description["policy"], description["actions"]
        taken = inspect.signature(cls).parameters
        size = {name: description[name] for name in ("width", "depth") if name in taken}
        try:
            self.module = cls(*described_spaces(description), **size)
        except TypeError as error:
            raise ValueError(
                f"{self._name} must be built as Class(observation_space, action_space): {error}"
            ) from error
        if not any(each.requires_grad for each in self.parameters()):
            raise ValueError(f"{self._name} has no weights to train")

    def score(self, *inputs: Tensor) -> Scores:
        games = inputs[0].shape[0]
        given = self.module(inputs[0].to(torch.float32, copy=True))  # it may work in place
        parts = given if isinstance(given, tuple | list) else [given]
        shapes = [tuple(getattr(each, "shape", ())) for each in parts]
        wide = (games, self._actions)
        if shapes[1:2] not in ([(games,)], [(games, 1)]) or shapes[::2] not in ([wide], [wide] * 2):
            raise ValueError(
                f"{self._name} must return logits of shape {wide} and values of shape ({games},), "
                f"not {', '.join(map(str, shapes))}"
            )
        logits, values, *solvability = parts
        actions = torch.arange(self._actions, device=logits.device).expand_as(logits)
        return Scores(logits, actions, values.reshape(-1, 1), *solvability)
