"""How a setting of a training run is declared and checked."""

import dataclasses
import math
from collections.abc import Collection
from pathlib import Path
from typing import Any

from ..envs.core import checks


def setting(
    default: Any,
    meaning: str,
    low: float = 0,
    high: float | None = None,
    choices: Collection[str] = (),
    games: tuple[str, ...] = (),
    algorithms: tuple[str, ...] = (),
) -> Any:
    """A field of `TrainConfig`.

    Args:
        default: What a stored run that lacks the setting gets, so it never changes.
        meaning: The text of `--help`.
        low: The least value of a number.
        high: The greatest value of a number.
        choices: The values of a text, if there are only a few.
        games: The games that have this setting, if not all.
        algorithms: The algorithms that have this setting, if not all.
    """
    facts = {"help": meaning, "low": low, "high": high, "choices": choices}
    scope = {"game": games, "algorithm": algorithms}
    return dataclasses.field(default=default, metadata=facts | {"scope": scope})


def checked(field: dataclasses.Field[Any], value: Any) -> Any:
    if field.type not in (tuple[int, ...], tuple[str, ...]):
        return _checked_value(field, field.type, value)
    values = list(value) if checks.is_list(value) else [value]
    if not values:
        raise ValueError(f"{field.name} must not be empty")
    kind = int if field.type == tuple[int, ...] else str
    return tuple(_checked_value(field, kind, each) for each in values)


def _checked_value(field: dataclasses.Field[Any], kind: Any, value: Any) -> Any:
    name, low, high = field.name, field.metadata["low"], field.metadata["high"]
    if field.metadata["choices"]:
        return checks.one_of(name, value, field.metadata["choices"])
    if kind is bool:
        return checks.flag(name, value)
    if kind is str:
        if not isinstance(value, str | Path):
            raise ValueError(f"{name} must be text, not {value!r}")
        return str(value)
    if kind is int:
        whole = isinstance(value, float) and value.is_integer()  # as in steps = 1e6
        return checks.whole_number(name, int(value) if whole else value, low, high)
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    if not (is_number and math.isfinite(value) and low <= value <= (high or math.inf)):
        bounds = f"from {low} to {high}" if high else f"of at least {low}"
        raise ValueError(f"{name} must be a number {bounds}, not {value!r}")
    return float(value)
