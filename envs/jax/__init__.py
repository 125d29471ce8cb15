"""Both games as pure JAX functions, so that env and learner compile into one program."""

import importlib.util

if importlib.util.find_spec("jax") is None:
    raise ImportError(
        'the JAX envs need the jax extra: run pip install ".[jax]" in a clone of pilegym'
    )

from .base import Env, State, auto_reset
from .registry import make

__all__ = ["Env", "State", "auto_reset", "make"]
