"""The trainer's settings as flags."""

import inspect
import re
from collections.abc import Callable, Collection, Mapping
from typing import Annotated, Any, TypeVar

import typer

from pilegym.train.config import ALIASES, all_settings, scope_of
from pilegym.train.registry import all_algorithms

Command = TypeVar("Command", bound=Callable[..., None])

_METAVARS: dict[Any, str] = {int: "N", float: "X", str: "TEXT", bool: "true|false"}


def with_setting_flags(omit: Collection[str] = ()) -> Callable[[Command], Command]:
    """Gives a command that takes `**flags` a flag for each setting. Typer reads the signature."""

    def decorate(command: Command) -> Command:
        own = list(inspect.signature(command).parameters.values())[:-1]
        flags = [_flag(name) for name in all_settings() if name not in omit]
        command.__signature__ = inspect.Signature(own + flags)  # type: ignore[attr-defined]
        return command

    return decorate


def _flag(name: str) -> inspect.Parameter:
    field, scope = all_settings()[name], scope_of(name)
    text = f"{f'({scope}) ' if scope else ''}{field.metadata['help']}  [default: {_defaults(name)}]"
    metavar = "|".join(field.metadata["choices"]) or _METAVARS.get(field.type, "LIST")
    names = [*(alias for alias in ALIASES if ALIASES[alias] == name), name]
    option = typer.Option(*(f"--{n.replace('_', '-')}" for n in names), help=text, metavar=metavar)
    kind = inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(name, kind, default=None, annotation=Annotated[str | None, option])


def _defaults(name: str) -> str:
    """The usual default of a setting, then each other one with the runs that have it."""

    def shown(value: Any) -> str:
        parts = value if isinstance(value, tuple) else [value]
        return ",".join(map(str, parts)).lower() or "none"

    usual = all_settings()[name].default
    cases: dict[str, list[str]] = {}
    for label, algorithm in all_algorithms().items():
        for case, values in algorithm.defaults.items():
            above = usual if case == "all" else algorithm.defaults.get("all", {}).get(name, usual)
            if values.get(name, above) != above:
                words = label if case == "all" else f"{label} {case}"
                cases.setdefault(shown(values[name]), []).append(words)
    return "; ".join([shown(usual), *(f"{x} for {', '.join(runs)}" for x, runs in cases.items())])


def parse_flags(flags: Mapping[str, str | None]) -> dict[str, Any]:
    """Settings from the texts of the flags that were given."""
    parsed: dict[str, Any] = {}
    for name, field in all_settings().items():
        if (text := flags.get(name)) is None:
            continue
        if field.type == tuple[str, ...]:
            parsed[name] = [part.strip() for part in text.split(",")]
        elif field.type == tuple[int, ...]:
            parsed[name] = parse_numbers(name, text)
        elif field.type is bool:
            parsed[name] = {"true": True, "false": False}.get(text.lower(), text)
        else:
            parsed[name] = text if field.type is str else _number(text)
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
