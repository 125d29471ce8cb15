"""The two games: rules, batch engines, simulators, and Gymnasium and PettingZoo adapters."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .core.simulator import Simulator, simulator
    from .core.states import States

__all__ = ["Simulator", "States", "simulator"]

_HOMES = {"Simulator": "core.simulator", "States": "core.states", "simulator": "core.simulator"}


def __getattr__(name: str) -> Any:
    """Loads compiled code only when a name is first used."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f".{_HOMES[name]}", __name__), name)
