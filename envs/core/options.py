"""How envs take their options, and keep them in their Gymnasium spec."""

import dataclasses
import difflib
import enum
import os
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium.envs.registration import EnvSpec

from .registration import AfterMake, DefaultLimit

BATCH_ONLY = ("max_episode_steps", "threads")


def option_names(kind: type[Any], without: Collection[str] = ()) -> list[str]:
    return [field.name for field in dataclasses.fields(kind) if field.name not in without]


def by_name(
    kind: type[Any],
    values: Sequence[Any],
    options: Mapping[str, Any],
    without: Collection[str] = (),
) -> dict[str, Any]:
    """An env's arguments, by the fields of its options dataclass less those `without`."""
    known = option_names(kind, without)
    # TypeErrors, as for any function's arguments: SB3 and Gymnasium catch those.
    for name in (name for name in options if name not in known):
        close = difflib.get_close_matches(name, [*known, "num_envs", "autoreset_mode"], n=1)
        advice = f"; did you mean {close[0]!r}?" if close and close != [name] else "."
        raise TypeError(f"unknown option {name!r}{advice} The options are {', '.join(known)}.")
    if len(values) > len(known):
        raise TypeError(f"expected at most {len(known)} options, not {len(values)}")
    return dict(**dict(zip(known, values, strict=False)), **options)


class JsonSpec:
    """Keeps an env's options as JSON values in its `spec`, which Minari and others store."""

    _spec: EnvSpec | None = None
    default_limit: int | None = None  # the table's step limit, which replaces a `DefaultLimit`

    @property
    def spec(self) -> EnvSpec | None:
        return self._spec

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        if spec is not None:
            spec.kwargs = {name: _as_json(value) for name, value in spec.kwargs.items()}
            spec.additional_wrappers = spec.additional_wrappers or AfterMake()
            limit = spec.kwargs.get("max_episode_steps")
            if self.default_limit and isinstance(limit, DefaultLimit):
                spec.max_episode_steps = spec.kwargs["max_episode_steps"] = self.default_limit
        self._spec = spec


def _as_json(value: Any) -> Any:
    if isinstance(value, range):
        return {"start": value.start, "stop": value.stop, "step": value.step}
    if isinstance(value, list | tuple):
        return [_as_json(each) for each in value]
    if isinstance(value, dict):
        return {_as_json(key): _as_json(each) for key, each in value.items()}
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return value.value if isinstance(value, enum.Enum) else value
