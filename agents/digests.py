"""A digest of a policy, which is the same in every process and before and after it plays.

It covers the weights, code and constants that the policy holds. It leaves out what the policy
changes as it plays: all that it assigns or appends to, and the plain values in what it edits.
"""

import argparse
import contextlib
import dataclasses
import dis
import functools
import hashlib
import inspect
import itertools
import sys
from collections.abc import Collection, Iterator, Sequence
from pathlib import PurePath
from types import CodeType, SimpleNamespace
from typing import Any

import numpy as np

_PLAY_METHODS = ("act", "choose", "reset", "probabilities", "__call__", "forward")
_STORES = ("STORE_ATTR", "STORE_GLOBAL", "STORE_DEREF")
_EDITS = ("append", "extend", "insert", "pop", "remove", "clear", "update", "setdefault")
_NAMESPACES = (argparse.Namespace, SimpleNamespace)
_MODEL_LIBRARIES = ("flax", "sklearn")  # whose objects keep their weights in plain attributes
_WEIGHT_HOLDERS = ("_parameters", "_buffers", "_modules", "__wrapped__", "policy")


class _Edited(list[Any]):
    """Wraps a container, such as a cache, whose arrays count but whose plain values do not."""


def digest(*parts: Any, ignored: Collection[str] = (), code: bool = True) -> str:
    """A SHA-256 of `parts`. With `code=False`, only the weights and strings in them count."""
    total, seen = hashlib.sha256(), {}
    stack: list[tuple[Any, bool]] = [(parts, True)]
    while stack:
        thing, constant = stack.pop()
        if isinstance(thing, str | int | float | bytes | np.generic | PurePath | None):
            if constant and (code or isinstance(thing, str)):
                total.update(repr(thing).encode())
        elif id(thing) not in seen:
            seen[id(thing)] = thing  # kept alive, so that no other object gets its id
            if hasattr(type(thing), "__array__"):
                total.update(_contents(thing))
            else:
                if isinstance(thing, _Edited) or not isinstance(thing, tuple | list | dict):
                    constant = not isinstance(thing, _Edited)
                stack += [(part, constant) for part in _parts(thing, ignored, code)]
    return total.hexdigest()


def _contents(array: Any) -> bytes:
    with contextlib.suppress(TypeError, ValueError, RuntimeError):  # it may hold no plain numbers
        if hasattr(array, "detach"):  # torch's bfloat16 has no NumPy type
            array = array.detach().cpu().contiguous().view(-1).view(sys.modules["torch"].uint8)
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
        yield from (thing.co_code, thing.co_names, thing.co_consts) if code else _model_names(thing)
    elif inspect.isfunction(thing):
        yield from _function_parts(thing)
    elif inspect.isclass(thing):
        yield thing.__name__ if code else None
        for base in (each for each in thing.__mro__ if _is_users(each.__module__)):
            yield from _attributes(vars(base), thing, ignored)
    elif not inspect.ismodule(thing):
        yield (cls := type(thing))
        held, home = getattr(thing, "__dict__", {}), str(cls.__module__)
        if (
            _is_users(home)
            or home.startswith(_MODEL_LIBRARIES)
            or dataclasses.is_dataclass(cls)
            or cls in _NAMESPACES
        ):
            slots = (name for base in cls.__mro__ for name in vars(base).get("__slots__", ()))
            held = {name: getattr(thing, name, None) for name in slots} | dict(held)
            yield from _attributes(held, cls, ignored)
        else:  # of any other library's object, only the weights are stable
            yield [each for each in held.values() if hasattr(type(each), "state_dict")]
            for each in map(held.get, _WEIGHT_HOLDERS):
                yield _Edited([each]) if isinstance(each, dict) else each


def _model_names(code: CodeType) -> list[str]:
    """The one-word strings in code that passes a `model`. Other edits keep paid calls valid."""
    groups = (each if isinstance(each, tuple) else [each] for each in code.co_consts)
    words = [each for each in itertools.chain(*groups) if isinstance(each, str) and " " not in each]
    return words if "model" in words else []


def _function_parts(function: Any) -> Iterator[Any]:
    held, steps = {}, _steps(function)
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # an empty cell
            held[name] = cell.cell_contents
    if _is_users(function.__globals__.get("__name__")):
        yield from (function.__code__, function.__defaults__)
        yield from (function.__kwdefaults__ or {}).values()
        for step, after in itertools.pairwise(_instructions(function.__code__)):
            if step.opname == "LOAD_GLOBAL":
                name, found = step.argval, function.__globals__.get(step.argval)
                shared = inspect.ismodule(found) and _is_users(found.__name__)
                if (shared or type(found) in _NAMESPACES) and after.argval in vars(found):
                    name, found = after.argval, vars(found)[after.argval]  # the part that it reads
                held[name] = found
    yield from _unchanged(held, _assigned(steps), _edited(steps))


def _attributes(held: Any, owner: type, ignored: Collection[str]) -> Iterator[Any]:
    steps = [step for name in _PLAY_METHODS for step in _steps(getattr(owner, name, None))]
    called = {step.argval for step in steps if step.opname in ("LOAD_ATTR", "LOAD_METHOD")}
    in_helpers = [step for name in called for step in _steps(getattr(owner, name, None))]
    named = (name for name in sorted(held) if name == "__call__" or not name.startswith("__"))
    left_out = _assigned(steps) | {"training", *ignored}
    return _unchanged({name: held[name] for name in named}, left_out, _edited(steps + in_helpers))


def _unchanged(held: dict[str, Any], left_out: set[str], edited: set[str]) -> Iterator[Any]:
    for name, value in held.items():
        if name not in left_out:
            yield _Edited([value]) if name in edited and isinstance(value, list | dict) else value


def _assigned(steps: Sequence[dis.Instruction]) -> set[str]:
    """The names that code assigns, or appends to."""
    return {
        step.argval
        for step, after in itertools.pairwise(steps)
        if step.opname in _STORES or after.argval in ("append", "extend")
    }


def _edited(steps: Sequence[dis.Instruction]) -> set[str]:
    """The names of what code changes in place, as by `name[key] = value` or `name.pop()`."""
    # Each part of `self.name[key]` begins at the same line and column.
    starts = [(step.positions or ())[::2] for step in steps]
    edits = {
        start
        for start, step in zip(starts, steps, strict=True)
        if step.opname in ("STORE_SUBSCR", "DELETE_SUBSCR") or step.argval in _EDITS
    }
    return {step.argval for start, step in zip(starts, steps, strict=True) if start in edits}


def _steps(function: Any) -> list[dis.Instruction]:
    function = inspect.unwrap(function)
    return list(_instructions(function.__code__)) if inspect.isfunction(function) else []


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for inner in code.co_consts:
        yield from _instructions(inner) if isinstance(inner, CodeType) else ()


def _is_users(module: Any) -> bool:
    """Whether a module is neither Python's nor pilegym's nor an installed package's."""
    if module != "__main__" and str(module).split(".")[0] in ("pilegym", *sys.stdlib_module_names):
        return False
    return "-packages" not in str(getattr(sys.modules.get(module), "__file__", ""))
