"""The settings of `TrainConfig` as flags."""

import inspect
import re
from collections.abc import Mapping
from typing import Annotated, Any

import typer

from pilegym.train.config import ALIASES, DEFAULTS, SETTINGS


def flag_for(name: str) -> inspect.Parameter:
    field = SETTINGS[name]

    def shown(value: Any) -> str:
        return (
            ",".join(map(str, value)) if isinstance(value, tuple) else str(value).lower() or "none"
        )

    others = [f"{case}: {shown(each[name])}" for case, each in DEFAULTS.items() if name in each]
    scope = [each for names in field.metadata["scope"].values() for each in names]
    only = f"({', '.join(scope)}) " if scope else ""
    text = (
        f"{only}{field.metadata['help']}  [default: {'; '.join([shown(field.default), *others])}]"
    )
    kinds: dict[Any, str] = {int: "N", float: "X", str: "TEXT", bool: "true|false"}
    metavar = "|".join(field.metadata["choices"]) or kinds.get(field.type, "LIST")
    names = [*(alias for alias in ALIASES if ALIASES[alias] == name), name]
    flags = [f"--{each.replace('_', '-')}" for each in names]
    return inspect.Parameter(
        name,
        inspect.Parameter.KEYWORD_ONLY,
        default=None,
        annotation=Annotated[str | None, typer.Option(*flags, help=text, metavar=metavar)],
    )


def parse_flags(flags: Mapping[str, str]) -> dict[str, Any]:
    """Settings from the texts of command-line flags."""
    parsed: dict[str, Any] = {}
    for name, text in flags.items():
        kind = SETTINGS[name].type
        if kind == tuple[str, ...]:
            parsed[name] = [part.strip() for part in text.split(",")]
        elif kind == tuple[int, ...]:
            parsed[name] = parse_numbers(name, text)
        elif kind is bool:
            parsed[name] = {"true": True, "false": False}.get(text.lower(), text)
        else:
            parsed[name] = text if kind is str else _number(text)
    return parsed


def parse_numbers(name: str, text: str, most: int = 10_000) -> list[int]:
    """Whole numbers from a list such as `2,4,6-8`."""
    numbers: list[int] = []
    for part in text.split(","):
        match = re.fullmatch(r"\s*([0-9]{1,18})\s*(?:-\s*([0-9]{1,18})\s*)?", part)
        span = range(int(match[1]), int(match[2] or match[1]) + 1) if match else range(0)
        if not span or len(numbers) + len(span) > most:
            raise ValueError(f"{name} takes up to {most:,} numbers, as in 2,4,6-8; not {text!r}")
        numbers += span
    return numbers


def _number(text: str) -> Any:
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            continue
    return text
