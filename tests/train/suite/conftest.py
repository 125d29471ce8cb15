import shutil

import pytest

from pilegym.train import suite


@pytest.fixture(scope="session")
def recorded(tmp_path_factory):
    """Three seeds of `random` and of `greedy` on two tasks, with a curve of two points."""
    root = tmp_path_factory.mktemp("recorded")
    for agent in ("random", "greedy"):
        for task in suite.TASKS[:2]:
            for seed in range(3):
                suite.record(root / agent, task, "random", seed=seed, steps=10_000)
                suite.record(root / agent, task, agent, seed=seed, steps=1e6)
    return root


@pytest.fixture
def folders(recorded, tmp_path, monkeypatch):
    """A copy of those as `weak` and `strong`, in the working folder."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(recorded / "random", "weak")
    shutil.copytree(recorded / "greedy", "strong")
    return tmp_path
