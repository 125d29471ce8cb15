"""How kernels are compiled, and where the compiled code is kept."""

import functools
import hashlib
import os
import re
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

_RELATIVE_IMPORT = re.compile(r"^from (\.+)([\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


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
    folder = _cache_folder(Path(function.__code__.co_filename))
    # Numba reads this setting while it decorates. Other packages' kernels must not see ours.
    setting, numba.config.CACHE_DIR = numba.config.CACHE_DIR, folder or ""
    try:
        decorate = numba.njit(cache=folder is not None, nogil=True, error_model="numpy", **options)
        return cast(Function, decorate(function))
    finally:
        numba.config.CACHE_DIR = setting


@functools.cache
def _cache_folder(source: Path) -> str | None:
    """A writable folder named after `source` and all that it imports, or None if there is none.

    Numba checks only a kernel's own file, so it would miss a change in a callee elsewhere.
    """
    digest = hashlib.sha256()
    for path in sorted(_with_imports(source)):
        digest.update(path.read_bytes())
    for root in _cache_roots():
        folder = root / f"{source.stem}-{digest.hexdigest()[:16]}"
        try:
            root.mkdir(mode=0o700, parents=True, exist_ok=True)
            # The cache holds code, so a folder that another user made is not to be trusted.
            if hasattr(os, "geteuid") and root.stat().st_uid not in (0, os.geteuid()):
                continue
            folder.mkdir(exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
        except OSError:
            continue
        return str(folder)
    return None


def _cache_roots() -> Iterator[Path]:
    if numba.config.CACHE_DIR:
        yield Path(numba.config.CACHE_DIR, "pilegym")
    user_cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    if Path(user_cache).is_absolute():  # not so for a user without a home
        yield Path(user_cache, "pilegym")
    user = os.geteuid() if hasattr(os, "geteuid") else "cache"
    try:
        yield Path(tempfile.gettempdir(), f"pilegym-{user}")
    except FileNotFoundError:
        return


def _with_imports(source: Path) -> set[Path]:
    found: set[Path] = set()
    waiting = [source]
    while waiting:
        path = waiting.pop()
        if path in found or not path.is_file():
            continue
        found.add(path)
        for dots, module, names in _RELATIVE_IMPORT.findall(path.read_text(encoding="utf-8")):
            target = path.parents[len(dots) - 1].joinpath(*module.split("."))
            waiting.append(target.with_suffix(".py"))
            waiting.extend(target / f"{name}.py" for name in re.findall(r"\w+", names))
    return found
