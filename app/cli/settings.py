"""The trainer's settings as flags."""

import inspect
import re
from collections.abc import Callable, Collection, Mapping
from typing import Annotated, Any, TypeVar

import typer

from pilegym.train.configs.algorithms import all_algorithms
from pilegym.train.configs.config import (
    ALIASES,
    all_settings,
    fields_of,
    groups_of,
    in_words,
    scope_of,
)

Command = TypeVar("Command", bound=Callable[..., None])

_METAVARS: dict[Any, str] = {int: "N", float: "X", str: "TEXT", bool: "true|false"}


def with_setting_flags(omit: Collection[str] = (), only: str = "") -> Callable[[Command], Command]:
    """Gives a command that takes `**flags` a flag for each setting. Typer reads the signature.

    With `only`, such as "raw", the help speaks of the algorithms with that in their label alone.
    """

    def decorate(command: Command) -> Command:
        own = list(inspect.signature(command).parameters.values())[:-1]
        flags = [_flag(name, only) for name in all_settings() if name not in omit]
        command.__signature__ = inspect.Signature(own + flags)  # type: ignore[attr-defined]
        return command

    return decorate


def _flag(name: str, only: str) -> inspect.Parameter:
    field, scope = all_settings()[name], scope_of(name, only)
    text = f"({scope}) " * bool(scope) + f"{field.metadata['help']}  [{_defaults(name, only)}]"
    metavar = "|".join(field.metadata["choices"]) or _METAVARS.get(field.type, "LIST")
    names = [*(alias for alias in ALIASES if ALIASES[alias] == name), name]
    option = typer.Option(*(f"--{n.replace('_', '-')}" for n in names), help=text, metavar=metavar)
    kind = inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(name, kind, default=None, annotation=Annotated[str | None, option])


def _defaults(name: str, only: str) -> str:
    """The usual default of a setting, then each other one with the runs that have it."""

    def shown(value: Any) -> str:
        parts = value if isinstance(value, tuple) else [value]
        return ",".join(map(str, parts)).lower() or "none"

    having = {k: v for k, v in all_algorithms(only).items() if name in fields_of(*groups_of(v))}
    algorithms, usual = {k: v.defaults for k, v in having.items()}, all_settings()[name].default
    if only:
        usual = next(iter(algorithms.values()))["all"].get(name, usual)
    cases: dict[tuple[str, str], list[str]] = {}
    for label, defaults in algorithms.items():
        for case, values in defaults.items():
            above = usual if case == "all" else defaults.get("all", {}).get(name, usual)
            if values.get(name, above) != above:
                cases.setdefault((shown(values[name]), case), []).append(label)
    texts = [f"default: {shown(usual)}"]
    for (value, case), labels in cases.items():
        everywhere = all(case not in each for k, each in algorithms.items() if k not in labels)
        runs = [case] * (case != "all") + [in_words(labels, only)] * (not everywhere)
        texts.append(f"{value} for {' on '.join(runs)}")
    return "; ".join(texts)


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
