"""Where compiled code is kept: outside the install, and keyed on all of the package's source."""

import contextlib
import functools
import gc
import hashlib
import sys
import threading
import time
from pathlib import Path
from typing import Any

import numba
import platformdirs
from numba.core import caching
from numba.core.compiler_lock import global_compiler_lock

_LONGEST_WAIT = 60  # seconds for another process's compiling, which may have been suspended
_ENVS = Path(__file__).parents[1]
_SOURCES = (_ENVS, _ENVS.with_name("agents"), _ENVS.with_name("train"))


def attach_cache(kernel: Any) -> None:
    """Let a kernel of this package keep its compiled code, if there is a folder for it."""
    if _folder() is None:
        return
    cache = kernel._cache = _Cache(kernel.py_func)
    load_or_compile = kernel.compile

    def compile_in_turn(signature: Any) -> Any:
        with global_compiler_lock, cache.while_compiling:
            if gc.isenabled():  # the compiler's many objects would set off full collections
                gc.disable()
                cache.while_compiling.callback(gc.enable)
            return load_or_compile(signature)

    kernel.compile = compile_in_turn


class _Locator(caching.UserProvidedCacheLocator):  # type: ignore[misc]
    @classmethod
    def from_function(cls, function: Any, file: str) -> "_Locator":
        locator = cls(function, file)
        locator._cache_path = f"{_folder()}/{function.__module__}"
        return locator


class _Storage(caching.CompileResultCacheImpl):  # type: ignore[misc]
    _locator_classes = (_Locator,)


class _Files(caching.IndexDataCacheFile):  # type: ignore[misc]
    """Names each file by its key. Numba's index can point at other code after a failed write."""

    def load(self, key: Any) -> Any:
        return self._load_data(self._name(key))

    def save(self, key: Any, code: Any) -> None:
        self._save_data(self._name(key), code)

    def _name(self, key: Any) -> str:
        return str(self._data_name(int(hashlib.sha256(repr(key).encode()).hexdigest()[:16], 16)))


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    """Processes take turns at a kernel that is missing, so that only the first compiles it."""

    _impl_class = _Storage

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        self._cache_file = _Files(self.cache_path, self._impl.filename_base, None)
        self.while_compiling = contextlib.ExitStack()

    def load_overload(self, signature: Any, context: Any) -> Any:
        with contextlib.suppress(Exception):  # a missing or damaged file can raise anything
            return super().load_overload(signature, context)
        from filelock import FileLock

        lock = Path(self.cache_path, f"{self._impl.filename_base}.lock")
        with contextlib.suppress(OSError, NotImplementedError):  # some file systems have no locks
            self.while_compiling.enter_context(FileLock(lock, _LONGEST_WAIT))
        with contextlib.suppress(Exception):
            return super().load_overload(signature, context)
        if _Notice.seconds_left > 0 and sys.stderr and sys.stderr.isatty():
            self.while_compiling.enter_context(_Notice())
        return None

    def save_overload(self, signature: Any, code: Any) -> None:
        with contextlib.suppress(Exception):  # such as a full disk: the code runs all the same
            super().save_overload(signature, code)


class _Notice:
    """Says once why nothing happens, when all the compiling in a process has taken two seconds."""

    seconds_left = 2.0

    def __enter__(self) -> None:
        self._left, self._started = _Notice.seconds_left, time.monotonic()
        _Notice.seconds_left = 0  # the kernels that this one calls need no notice of their own
        text = "pilegym is compiling its kernels. Later starts will find them in the cache."
        self._timer = threading.Timer(self._left, print, [text], {"file": sys.stderr})
        self._timer.start()

    def __exit__(self, *_: object) -> None:
        self._timer.cancel()
        _Notice.seconds_left = self._left - (time.monotonic() - self._started)


@functools.cache
def _folder() -> Path | None:
    """The cache's folder, named after the package's source and the compiler.

    Numba checks only a kernel's own file, so it would miss a change in a callee elsewhere.
    """
    compiler = numba.__version__, numba.config.BOUNDSCHECK, int(numba.config.OPT)
    digest = hashlib.sha256(repr(compiler).encode())
    for path in sorted(path for folder in _SOURCES for path in folder.rglob("*.py")):
        digest.update(path.read_bytes())
    try:
        root = Path(numba.config.CACHE_DIR or platformdirs.user_cache_dir()).expanduser()
    except RuntimeError:  # a user without a home
        return None
    return root.absolute() / "pilegym" / digest.hexdigest()[:16]
