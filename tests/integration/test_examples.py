"""Every example runs, makes no illegal move, and where that is promised learns: `make examples`."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"
SHARED = {"common", "local_ray"}
# These run in full, and must win so many more percent of their games than `random`.
GAINS = {"rllib_pile_on": 8, "rllib_steal_the_pile": 8, "sb3_pile_on": 25, "vector_loop": 25}


@pytest.mark.parametrize("name", sorted({path.stem for path in EXAMPLES.glob("*.py")} - SHARED))
def test_example(name, tmp_path):
    done = subprocess.run(
        [sys.executable, EXAMPLES / f"{name}.py", *([] if name in GAINS else ["--steps=2000"])],
        cwd=tmp_path,
        env=os.environ | {"OMP_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
        timeout=1200,
    )
    assert done.returncode == 0, done.stderr
    lines = re.findall(r"^(\w+): ([\d.]+)% .*, 0 illegal moves$", done.stdout, re.MULTILINE)
    won = {agent: float(percent) for agent, percent in lines}
    assert won.keys() == {"random", "greedy", "trained"}, done.stdout
    if name in GAINS:
        assert won["trained"] >= won["random"] + GAINS[name], done.stdout
