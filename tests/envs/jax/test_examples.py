"""The two JAX examples run without torch, and clearly beat `random`."""

import re

import pytest
from support import ROOT, python

from pilegym.train import suite

pytestmark = pytest.mark.slow


def run(name, *arguments, cwd):
    code = f"""
import contextlib, io, runpy, sys
sys.argv[1:] = {list(arguments)!r}
with contextlib.redirect_stdout(io.StringIO()) as printed:
    runpy.run_path({str(ROOT / "examples" / name)!r})
assert "torch" not in sys.modules
print(repr(printed.getvalue()))
"""
    return python(code, cwd=cwd)


def test_ppo_learns_from_each_seed_and_records_its_games(tmp_path):
    run("jax_ppo.py", "--steps=40000", "--seeds=2", "--out=mine", cwd=tmp_path)
    scores = suite.scores(tmp_path / "mine", tasks=["PileOn4x1-v0"], steps=40_000)
    assert scores.shape == (2, 1)
    assert (scores > 0.3).all()  # `random` gets 0, give or take 0.02


def test_the_search_beats_random(tmp_path):
    printed = run("jax_mctx.py", "--games=64", "--simulations=16", cwd=tmp_path)
    random, search = map(float, re.findall(r"([\d.]+)%", printed))
    assert search > random + 15
