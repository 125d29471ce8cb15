"""Where compiled code is kept, and when it is made anew."""

import errno
import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

import filelock
import numba
import pytest
from numba.core import caching
from support import ROOT, python

from pilegym.envs.kernels import cache
from pilegym.envs.kernels.jit import kernel


def double(number):
    return 2 * number


@pytest.fixture
def package(tmp_path):
    """A kernel whose callee is in another folder of the package."""
    folder = tmp_path / "small"
    (folder / "envs" / "kernels").mkdir(parents=True)
    for name in ("jit.py", "cache.py"):
        shutil.copy(ROOT / "envs" / "kernels" / name, folder / "envs" / "kernels")
    callee = "from .kernels.jit import inline\n@inline\ndef value(): return 1\n"
    (folder / "envs" / "callee.py").write_text(callee)
    (folder / "agents").mkdir()
    (folder / "agents" / "caller.py").write_text(
        "from ..envs import callee\nfrom ..envs.kernels.jit import kernel\n"
        "@kernel\ndef call(): return callee.value()\n"
    )
    return folder


def call(package, **variables):
    code = "from small.agents.caller import *; print(call(), sum(call.stats.cache_hits.values()))"
    environment = os.environ | {"NUMBA_CACHE_DIR": "", "PYTHONDONTWRITEBYTECODE": "1"} | variables
    return python(code, cwd=package.parent, env=environment)


def test_the_cache_is_keyed_on_the_source_behind_a_kernel_and_not_on_its_path(package, tmp_path):
    home = {"XDG_CACHE_HOME": str(tmp_path / "cache")}
    with ThreadPoolExecutor() as pool:  # processes that start together compile once
        twin = shutil.copytree(package, tmp_path / "elsewhere" / "small")
        calls = [pool.submit(call, each, **home) for each in (package, twin)]
    assert sorted(each.result() for each in calls) == ["1 0", "1 1"]
    callee = package / "envs" / "callee.py"
    callee.write_text(callee.read_text().replace("return 1", "return 2"))
    assert call(package, **home) == "2 0"


def test_kernels_run_where_the_cache_cannot_be_written(package):
    files = sorted(package.parent.rglob("*"))
    assert call(package, XDG_CACHE_HOME=str(package / "envs" / "callee.py" / "cache")) == "1 0"
    assert sorted(package.parent.rglob("*")) == files


@pytest.mark.parametrize("kept", [0, 400])
def test_a_damaged_cache_file_is_made_anew(kept, tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "_folder", lambda: tmp_path)
    assert kernel(double)(2) == 4
    (file,) = tmp_path.rglob("*.nbc")
    file.write_bytes(file.read_bytes()[:kept])
    for hits in (0, 1):
        again = kernel(double)
        assert (again(2), sum(again.stats.cache_hits.values())) == (4, hits)


def test_a_failed_write_without_locks_leaves_no_stale_code(tmp_path, monkeypatch):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(cache, "_folder", lambda: tmp_path)
    monkeypatch.setattr(filelock.FileLock, "acquire", full)
    assert kernel(double)(2) == 4
    monkeypatch.setattr(caching.IndexDataCacheFile, "_save_data", full)
    assert [kernel(double)(number) for number in (1.25, 1.25, 2)] == [2.5, 2.5, 4]
    assert len(list(tmp_path.glob("*/*"))) == 1


def test_each_compiler_has_a_cache_of_its_own(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    folders = {cache._folder.__wrapped__()}
    for changed in ((numba, "__version__", "0.1"), (numba.config, "BOUNDSCHECK", 2)):
        monkeypatch.setattr(*changed)
        folders.add(cache._folder.__wrapped__())
    assert len(folders) == 3


@pytest.mark.parametrize(
    ("terminal", "seconds", "notices"), [(True, 1e-6, 1), (True, 600, 0), (False, 1e-6, 0)]
)
def test_long_compiling_is_announced_once(
    terminal, seconds, notices, tmp_path, monkeypatch, capsys
):
    monkeypatch.setattr(cache, "_folder", lambda: tmp_path)
    monkeypatch.setattr(cache._Notice, "seconds_left", seconds)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    assert (kernel(double)(2), kernel(double)(2.5)) == (4, 5)
    assert capsys.readouterr().err.count("compiling") == notices


def test_switching_the_compiler_off_is_refused_by_name(monkeypatch):
    monkeypatch.setattr(numba.config, "DISABLE_JIT", 1)
    with pytest.raises(RuntimeError, match="unset NUMBA_DISABLE_JIT"):
        kernel(double)
