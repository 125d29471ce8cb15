"""Every example runs, makes no illegal move, and where that is promised learns: `make examples`."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"
SHARED = {"common", "local_ray"}
TESTED_ELSEWHERE = {"jax_mctx", "jax_ppo", "language_model", "puzzle_reward", "suite_sb3"}
TESTED_BELOW = {"generalisation", "mcts_pile_on", "optuna_sweep"}
TRAINERS = {path.stem for path in EXAMPLES.glob("*.py")} - SHARED - TESTED_ELSEWHERE - TESTED_BELOW
# These run in full, and must win so many more percent of their games than `random`.
GAINS = {
    "minari_cloning": 20,
    "rllib_pile_on": 8,
    "rllib_steal_the_pile": 8,
    "sb3_pile_on": 25,
    "self_play": 15,
    "vector_loop": 25,
}


@pytest.fixture
def run(tmp_path):
    def printed_by(name, *arguments):
        done = subprocess.run(
            [sys.executable, EXAMPLES / f"{name}.py", *arguments],
            cwd=tmp_path,
            env=os.environ | {"OMP_NUM_THREADS": "1"},
            capture_output=True,
            text=True,
            timeout=1200,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return printed_by


def percents(printed, rest=""):
    lines = re.findall(rf"^(\w+) \((\w+)\): ([\d.]+)% .*{rest}$", printed, re.MULTILINE)
    assert all(track != "undeclared" for _, track, _ in lines), printed
    return {agent: float(percent) for agent, _, percent in lines}


@pytest.mark.parametrize("name", sorted(TRAINERS))
def test_example(name, run):
    printed = run(name, *([] if name in GAINS else ["--steps=2000"]))
    won = percents(printed, ", 0 illegal moves")
    assert won.keys() == {"random", "greedy", "trained"}, printed
    if name in GAINS:
        assert won["trained"] >= won["random"] + GAINS[name], printed


def test_the_tree_search_beats_its_own_network(run):
    won = percents(run("mcts_pile_on", "--steps=2000"))
    assert won["search"] >= max(won["network"], won["random"]) + 25


def test_a_small_pool_is_learnt_by_heart_and_a_large_one_is_not(run, tmp_path):
    printed = run("generalisation", "--steps=150000")
    rows = re.findall(r"^(\d+) deals: ([\d.]+)% .*, ([\d.]+)% ", printed, re.MULTILINE)
    gaps = {int(size): float(own) - float(unseen) for size, own, unseen in rows}
    assert list(gaps) == [10, 1000, 100_000]
    assert gaps[10] > 40
    assert abs(gaps[100_000]) < 10
    assert (tmp_path / "generalisation.png").read_bytes().startswith(b"\x89PNG")


def test_the_sweep_finds_settings_that_learn(run):
    best = re.search(r"^best validation score ([\d.]+) with .*learning_rate", run("optuna_sweep"))
    assert float(best[1]) > 0.4  # `random` gets 0.29
