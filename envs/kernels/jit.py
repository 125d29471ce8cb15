"""How kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba import types
from numba.core.typing.templates import infer_global
from numba.extending import models, register_model

from .cache import attach_cache

Function = TypeVar("Function", bound=Callable[..., Any])
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It may not allocate, so it counts no references."""
    return _compile(function, _nrt=False)


def allocating_kernel(function: Function) -> Function:
    """Compile a function that Python calls and that makes arrays or sets of its own."""
    return _compile(function)


def inline(function: Function) -> Function:
    """Let kernels call this function at no cost. From Python it runs as plain Python."""
    compile_ = numba.njit(**_OPTIONS, _nrt=False, forceinline=True, no_cpython_wrapper=True)
    infer_global(function, _Inlined(compile_(function)))
    return function


class _Inlined(types.Dispatcher):  # type: ignore[misc]
    """Compiles a function once for all its callers, whatever constants or int8 fields they pass."""

    def __init__(self, compiled: Any) -> None:
        super().__init__(compiled)
        self._compiled = compiled  # the base class refers to it only weakly

    def get_call_type(self, context: Any, arguments: Any, keywords: Any) -> Any:
        plain = map(types.unliteral, arguments)
        wide = tuple(types.int64 if each in types.signed_domain else each for each in plain)
        return super().get_call_type(context, wide, keywords)


register_model(_Inlined)(models.OpaqueModel)


def _compile(function: Function, **options: bool) -> Function:
    if numba.config.DISABLE_JIT:
        raise RuntimeError("pilegym runs only compiled: unset NUMBA_DISABLE_JIT")
    compiled = numba.njit(**_OPTIONS, nogil=True, **options)(function)
    attach_cache(compiled)
    return cast(Function, compiled)
