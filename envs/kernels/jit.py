"""How kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable

from .cache import attach_cache

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It may not allocate, so it counts no references."""
    return _compile(function, _nrt=False)


def allocating_kernel(function: Function) -> Function:
    """Compile a function that Python calls and that makes arrays or sets of its own."""
    return _compile(function)


def inline(function: Function) -> Function:
    """Let kernels call this function at no cost. From Python it runs as plain Python."""
    options = {"_nrt": False, "forceinline": True, "error_model": "numpy"}
    return cast(Function, register_jitable(**options)(function))


def _compile(function: Function, **options: bool) -> Function:
    if numba.config.DISABLE_JIT:
        raise RuntimeError("pilegym runs only compiled: unset NUMBA_DISABLE_JIT")
    compiled = numba.njit(nogil=True, error_model="numpy", **options)(function)
    attach_cache(compiled)
    return cast(Function, compiled)
