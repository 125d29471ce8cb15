"""A digest of a policy, which is the same in every process and before and after it plays.

It covers the weights, code and constants that the policy holds. It leaves out what the policy's
code assigns or appends to, and the plain values in lists and dicts, which are often counters.
"""

import contextlib
import dataclasses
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
_MODEL_LIBRARIES = ("flax", "sklearn")  # whose objects keep their weights in plain attributes
_WEIGHT_HOLDERS = ("_parameters", "_buffers", "_modules", "__wrapped__", "policy")


def digest(*parts: Any, ignored: Collection[str] = (), code: bool = True) -> str:
    """A SHA-256 of `parts`. With `code=False`, only the weights and strings in them count."""
    total, seen = hashlib.sha256(), {}
    stack: list[tuple[Any, bool]] = [(parts, True)]
    while stack:
        thing, constant = stack.pop()
        if isinstance(thing, str | int | float | bytes | np.generic | None):
            if constant and (code or isinstance(thing, str)):
                total.update(repr(thing).encode())
        elif id(thing) not in seen:
            seen[id(thing)] = thing  # kept alive, so that no other object gets its id
            if hasattr(type(thing), "__array__"):
                total.update(_contents(thing))
            else:
                constant = (
                    constant if isinstance(thing, tuple) else not isinstance(thing, list | dict)
                )
                stack += [(part, constant) for part in _parts(thing, ignored, code)]
    return total.hexdigest()


def _contents(array: Any) -> bytes:
    with contextlib.suppress(TypeError, ValueError, RuntimeError):  # it may hold no plain numbers
        if hasattr(array, "detach"):  # torch's bfloat16 has no NumPy type
            array = array.detach().cpu().reshape(-1).view(sys.modules["torch"].uint8)
        if not (array := np.asarray(array)).dtype.hasobject:
            return bytes(array.tobytes())
    return b""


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
        for base in (each for each in thing.__mro__ if _is_users(each.__module__)):
            yield from _attributes(vars(base), thing, ignored)
    elif not inspect.ismodule(thing):
        yield (cls := type(thing))
        held, home = getattr(thing, "__dict__", {}), str(cls.__module__)
        if _is_users(home) or home.startswith(_MODEL_LIBRARIES) or dataclasses.is_dataclass(cls):
            yield from _attributes(held, cls, ignored)
        else:  # of any other library's object, only the weights are stable
            yield [each for each in held.values() if hasattr(type(each), "state_dict")]
            yield from map(held.get, _WEIGHT_HOLDERS)


def _function_parts(function: Any) -> Iterator[Any]:
    held = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # an empty cell
            held[name] = cell.cell_contents
    if _is_users(function.__globals__.get("__name__")):
        yield from (function.__code__, function.__defaults__)
        yield from (function.__kwdefaults__ or {}).values()
        for step, after in itertools.pairwise(_instructions(function.__code__)):
            if step.opname == "LOAD_GLOBAL":
                held[step.argval] = found = function.__globals__.get(step.argval)
                if inspect.ismodule(found) and _is_users(found.__name__):
                    held[after.argval] = vars(found).get(after.argval)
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
    steps = _instructions(function.__code__) if inspect.isfunction(function) else ()
    return {
        step.argval
        for step, after in itertools.pairwise(steps)
        if step.opname in _STORES or after.argval in ("append", "extend")
    }


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for inner in code.co_consts:
        yield from _instructions(inner) if isinstance(inner, CodeType) else ()


def _is_users(module: Any) -> bool:
    """Whether a module is neither Python's nor pilegym's nor an installed package's."""
    if module != "__main__" and str(module).split(".")[0] in ("pilegym", *sys.stdlib_module_names):
        return False
    return "-packages" not in str(getattr(sys.modules.get(module), "__file__", ""))
