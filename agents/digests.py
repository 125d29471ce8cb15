"""A digest of a policy, which is the same in every process and before and after it plays.

It covers the weights, code and constants that the policy holds. It leaves out what the policy's
code assigns or appends to, and the plain values in lists and dicts, which are often counters.
"""

import contextlib
import dis
import functools
import hashlib
import inspect
import itertools
import sys
from collections.abc import Collection, Iterator
from types import CodeType
from typing import Any

import numpy as np

_PLAY_METHODS = ("act", "choose", "reset", "probabilities", "__call__", "forward")
_STORES = ("STORE_ATTR", "STORE_GLOBAL", "STORE_DEREF")


def digest(*parts: Any, ignored: Collection[str] = (), code: bool = True) -> str:
    """A SHA-256 of `parts`. With `code=False`, only the weights and strings in them count."""
    total, seen = hashlib.sha256(), {}

    def add(thing: Any, values: bool) -> None:
        if isinstance(thing, str | int | float | bytes | np.generic | None):
            if values and (code or isinstance(thing, str)):
                total.update(repr(thing).encode())
        elif id(thing) not in seen:
            seen[id(thing)] = thing  # kept alive, so that no other object gets its id
            if (array := _as_array(thing)) is not None:
                total.update(array.tobytes())
                return
            mutable = isinstance(thing, list | dict)
            for part in _parts(thing, ignored, code):
                add(part, not mutable and (values or not isinstance(thing, tuple)))

    add(parts, True)
    return total.hexdigest()


def _as_array(thing: Any) -> np.ndarray[Any, Any] | None:
    kind = type(thing)
    if hasattr(kind, "detach") and hasattr(kind, "to_dense"):  # a tensor of torch's
        thing = thing.detach().cpu().to_dense().double()
    if hasattr(kind, "__array__") and not (array := np.asarray(thing)).dtype.hasobject:
        return array
    return None


def _parts(thing: Any, ignored: Collection[str], code: bool) -> Iterator[Any]:
    if isinstance(thing, tuple | list | dict):
        yield from thing.values() if isinstance(thing, dict) else thing
    elif isinstance(thing, functools.partial):
        yield from (thing.func, thing.args, *thing.keywords.values())
    elif inspect.ismethod(thing):
        yield from (thing.__func__, thing.__self__)
    elif isinstance(thing, CodeType):
        yield from (thing.co_code, thing.co_names, thing.co_consts) if code else ()
    elif inspect.isfunction(thing):
        yield from _function_parts(thing)
    elif inspect.isclass(thing):
        yield thing.__name__ if code else None
        for base in filter(_is_users, thing.__mro__):
            yield from _attributes(vars(base), thing, ignored)
    elif not inspect.ismodule(thing):
        yield type(thing)
        held = getattr(thing, "__dict__", {})
        if _is_users(type(thing)):
            yield from _attributes(held, type(thing), ignored)
        else:  # an object of a library's, of which only the weights are stable
            yield [each for each in held.values() if hasattr(type(each), "state_dict")]
            yield from map(
                held.get, ("_parameters", "_buffers", "_modules", "__wrapped__", "policy")
            )


def _function_parts(function: Any) -> Iterator[Any]:
    if _is_users(function):
        yield from (function.__code__, function.__defaults__)
        yield from (function.__kwdefaults__ or {}).values()
    held = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # an empty cell
            held[name] = cell.cell_contents
    if _is_users(function):
        names = (name for each in _codes(function.__code__) for name in each.co_names)
        held |= {name: function.__globals__.get(name) for name in names}
    changed = _changed(function)
    yield from (value for name, value in held.items() if name not in changed)


def _attributes(held: Any, owner: type, ignored: Collection[str]) -> Iterator[Any]:
    changed = {name for each in _PLAY_METHODS for name in _changed(getattr(owner, each, None))}
    changed |= {"training", *ignored}
    named = (name for name in sorted(held) if name == "__call__" or not name.startswith("__"))
    return (held[name] for name in named if name not in changed)


def _changed(function: Any) -> set[str]:
    """The names that a function assigns, or appends to."""
    function = inspect.unwrap(function)
    codes = _codes(function.__code__) if inspect.isfunction(function) else ()
    steps = itertools.pairwise(step for each in codes for step in dis.get_instructions(each))
    return {
        step.argval
        for step, after in steps
        if step.opname in _STORES or after.argval in ("append", "extend")
    }


def _codes(code: CodeType) -> list[CodeType]:
    inner = (each for each in code.co_consts if isinstance(each, CodeType))
    return [code, *itertools.chain.from_iterable(map(_codes, inner))]


def _is_users(thing: Any) -> bool:
    """Whether a function or class is defined outside Python, pilegym and installed packages."""
    module = thing.__globals__ if inspect.isfunction(thing) else {"__name__": thing.__module__}
    name = str(module.get("__name__"))
    if name.partition(".")[0] in ("pilegym", *sys.stdlib_module_names) and name != "__main__":
        return False
    return "-packages" not in str(getattr(sys.modules.get(name), "__file__", ""))
