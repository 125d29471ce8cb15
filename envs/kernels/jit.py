"""How kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba import types
from numba.core.typing.templates import infer_global
from numba.extending import models, register_model

from .cache import attach_cache

Function = TypeVar("Function", bound=Callable[..., Any])
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}
_TYPES: dict[Callable[..., Any], "_Inlined"] = {}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It may not allocate, so it counts no references."""
    return _compile(function, _nrt=False)


def allocating_kernel(function: Function) -> Function:
    """Compile a function that Python calls and that makes arrays or sets of its own."""
    return _compile(function)


def inline(function: Function) -> Function:
    """Let kernels call this function at no cost. From Python it runs as plain Python."""
    return _register(function, None)


def specialised(general: Function, record: np.dtype[Any]) -> Callable[[Function], Function]:
    """`inline` for a first argument of this record type. For any other, kernels call `general`."""
    return lambda function: _register(function, (numba.from_dtype(record), _TYPES[general]))


def _register(function: Function, fallback: tuple[Any, "_Inlined"] | None) -> Function:
    compile_ = numba.njit(**_OPTIONS, _nrt=False, forceinline=True, no_cpython_wrapper=True)
    _TYPES[function] = _Inlined(compile_(function), fallback)
    infer_global(function, _TYPES[function])
    return function


class _Inlined(types.Dispatcher):  # type: ignore[misc]
    """Compiles a function once for all its callers, whatever constants or int8 fields they pass."""

    def __init__(self, compiled: Any, fallback: tuple[Any, "_Inlined"] | None) -> None:
        super().__init__(compiled)
        self._compiled = compiled  # the base class refers to it only weakly
        self._fallback = fallback

    def _callee(self, arguments: Any) -> Any:
        return (
            self._fallback[1] if self._fallback and arguments[0] != self._fallback[0] else super()
        )

    def get_call_type(self, context: Any, arguments: Any, keywords: Any) -> Any:
        plain = map(types.unliteral, arguments)
        wide = tuple(types.int64 if each in types.signed_domain else each for each in plain)
        return self._callee(wide).get_call_type(context, wide, keywords)

    def get_impl_key(self, signature: Any) -> Any:
        return self._callee(signature.args).get_impl_key(signature)


register_model(_Inlined)(models.OpaqueModel)


def _compile(function: Function, **options: bool) -> Function:
    if numba.config.DISABLE_JIT:
        raise RuntimeError("pilegym runs only compiled: unset NUMBA_DISABLE_JIT")
    compiled = numba.njit(**_OPTIONS, nogil=True, **options)(function)
    attach_cache(compiled)
    return cast(Function, compiled)
