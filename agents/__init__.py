"""Baselines, the solver, search and trained networks. `load` gives any of them."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .base import Agent
    from .batching import batched
    from .language import from_text
    from .loading import load, names
    from .openspiel import from_openspiel, to_openspiel
    from .pile_on.beam import beam
    from .pile_on.difficulty import difficulty
    from .pile_on.solver import solve

__all__ = [
    "Agent",
    "batched",
    "beam",
    "difficulty",
    "from_openspiel",
    "from_text",
    "load",
    "names",
    "solve",
    "to_openspiel",
]

_HOMES = {
    "Agent": "base",
    "batched": "batching",
    "beam": "pile_on.beam",
    "difficulty": "pile_on.difficulty",
    "from_openspiel": "openspiel",
    "from_text": "language",
    "load": "loading",
    "names": "loading",
    "solve": "pile_on.solver",
    "to_openspiel": "openspiel",
}


def __getattr__(name: str) -> Any:
    # On demand, so that importing the package loads no compiled code.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f".{_HOMES[name]}", __name__), name)
