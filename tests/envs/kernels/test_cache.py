"""Where compiled code is kept, and when it is made anew."""

import os
import shutil

import pytest
from support import ROOT, python


@pytest.fixture
def package(tmp_path):
    """A kernel whose callee is in another file."""
    folder = tmp_path / "small"
    folder.mkdir()
    for name in ("jit.py", "cache.py"):
        shutil.copy(ROOT / "envs" / "kernels" / name, folder)
    (folder / "callee.py").write_text("from .jit import inline\n@inline\ndef value(): return 1\n")
    (folder / "caller.py").write_text(
        "from . import callee\nfrom .jit import kernel\n"
        "@kernel\ndef call(): return callee.value()\n"
    )
    return folder


def call(package, **variables):
    code = "from small.caller import call; print(call(), sum(call.stats.cache_hits.values()))"
    environment = os.environ | {"NUMBA_CACHE_DIR": "", "PYTHONDONTWRITEBYTECODE": "1"} | variables
    return python(code, cwd=package.parent, env=environment)


def test_the_cache_notices_a_change_in_a_callee(package, tmp_path):
    cache = {"XDG_CACHE_HOME": str(tmp_path / "cache")}
    assert (call(package, **cache), call(package, **cache)) == ("1 0", "1 1")
    callee = package / "callee.py"
    callee.write_text(callee.read_text().replace("return 1", "return 2"))
    assert call(package, **cache) == "2 0"


def test_the_cache_needs_neither_the_install_nor_a_home(package, tmp_path):
    nowhere = {"XDG_CACHE_HOME": str(package / "jit.py" / "cache"), "TMPDIR": str(tmp_path)}
    assert (call(package, **nowhere), call(package, **nowhere)) == ("1 0", "1 1")
    assert len(list(package.rglob("*"))) == 4


def test_the_cache_follows_imports_through_a_package(package, tmp_path):
    cache = {"XDG_CACHE_HOME": str(tmp_path / "cache")}
    inner = package / "callee"
    inner.mkdir()
    (inner / "__init__.py").write_text("if True:\n    from .deep import value\n")
    source = (package / "callee.py").read_text().replace(".jit", "..jit")
    (package / "callee.py").unlink()
    for value in "12":
        (inner / "deep.py").write_text(source.replace("1", value))
        assert call(package, **cache) == f"{value} 0"


def test_two_copies_of_the_same_code_share_the_cache(package, tmp_path):
    cache = {"XDG_CACHE_HOME": str(tmp_path / "cache")}
    twin = shutil.copytree(package, tmp_path / "elsewhere" / "small")
    assert (call(package, **cache), call(twin, **cache)) == ("1 0", "1 1")
