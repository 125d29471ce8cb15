"""A job as bytes, with any lambda or user's module that it needs."""

import functools
import importlib.metadata
import pickle
import site
import sys
import sysconfig
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle


def pack(function: Callable[..., Any], job: tuple[Any, ...]) -> bytes:
    """For a process that can import the same modules as this one."""
    try:
        return bytes(cloudpickle.dumps((function, job)))
    except Exception as error:
        raise ValueError(
            f"a policy that runs on other workers must be picklable, and this is not: {error}"
        ) from error


def pack_with_code(function: Callable[..., Any], job: tuple[Any, ...]) -> bytes:
    """For another machine: what the job uses of modules that are not installed goes with it."""
    registered = cloudpickle.list_registry_pickle_by_value()
    modules = [each for each in _loose_modules() if each.__name__ not in registered]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        return pack(function, job)
    except ValueError:
        pass  # the code uses an unpicklable global, so the other side must import it after all
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)
    return pack(function, job)


def run_packed(packed: bytes) -> Any:
    try:
        function, job = pickle.loads(packed)
    except Exception as error:
        raise ValueError(
            f"a worker cannot load its job: {type(error).__name__}: {error}; every node needs "
            "pilegym's extras and the packages that the policy uses"
        ) from error
    return function(*job)


def _loose_modules() -> list[ModuleType]:
    """The imported modules that belong neither to Python nor to an installed package.

    Ray's `runtime_env` would need this list too, and cannot upload on a user's own connection.
    """
    return [
        module
        for name, module in sys.modules.copy().items()
        if isinstance(module, ModuleType)
        and name.partition(".")[0] not in _installed_names()
        and vars(module).get("__name__") == name
        and _is_loose(vars(module).get("__file__"))
    ]


@functools.cache
def _installed_names() -> set[str]:
    # By name too, since an editable install lies outside the folders of installed packages.
    return {"pilegym", *sys.stdlib_module_names, *importlib.metadata.packages_distributions()}


@functools.cache
def _is_loose(file: str | None) -> bool:
    homes = (sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages())
    path = Path(file or "")
    return path.suffix == ".py" and not any(map(path.is_relative_to, homes))
