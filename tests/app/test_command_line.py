"""The command line as a whole, and what starting up costs."""

import json
import subprocess
import sys

import pytest
from support import ROOT, python


def loaded_by(code):
    return set(json.loads(python(f"import json, sys\n{code}\nprint(json.dumps([*sys.modules]))")))


def test_import_and_help_load_no_compiled_code():
    modules = loaded_by(
        "from pilegym.cli import app\napp(['train', '--help'], standalone_mode=False)"
    )
    assert not modules & {"numba", "torch", "scipy"}


def test_envs_baselines_solver_and_evaluation_load_no_torch():
    code = (
        "from pilegym.train import evaluate\n"
        "evaluate('pile-on', ['tips', 'solver'], deals=2)\n"
        "evaluate('steal-the-pile', 'counting', deals=2)"
    )
    assert "torch" not in loaded_by(code)


def test_one_game_does_not_load_the_other():
    modules = loaded_by("import gymnasium\ngymnasium.make('pilegym:PileOn-v0').reset()")
    assert not [name for name in modules if "steal_the_pile" in name]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("dance", "No such command"),
        ("eval", "GAME"),
        ("eval chess", "pile-on"),
        ("eval pile-on --players 3", "players"),
        ("eval pile-on --opponent tips", "no opponents"),
        ("eval pile-on --deals 9-3", "--deals"),
        ("eval pile-on --deals 99999999999", "deals must be"),
        ("eval pile-on -a nobody", "nobody"),
        ("eval pile-on --seed many", "--seed"),
        ("eval pile-on --workers 0", "workers"),
        ("eval pile-on --csv .", "folder"),
        ("solve", "exactly one"),
        ("solve missing.txt", "missing.txt"),
        ("solve --deal 0", "deal must be"),
        ("solve --deal 1 --spaces 9", "spaces"),
        ("train pile-on --steps lots", "steps"),
        ("train pile-on --stepz 5", "--stepz"),
        ("train pile-on --players 3", "players"),
        ("train pile-on --config missing.toml", "missing.toml"),
        ("train pile-on --resume", "--out"),
        ("train pile-on --resume --out nowhere", "no run in"),
        ("train pile-on --device abacus", "abacus"),
        ("train steal-the-pile --opponents nobody", "nobody"),
    ],
)
def test_a_mistake_gets_one_line_and_exit_code_2(command, arguments, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    code, out, error = command(*arguments.split())
    assert (code, out, error.count("\n")) == (2, "", 1)
    assert cause in error
    assert not list(tmp_path.iterdir())


def test_the_evaluation_script():
    arguments = [ROOT / "train" / "evaluate.py", "pile-on", "-a", "tips", "--deals", "3", "--json"]
    output = subprocess.run([sys.executable, *arguments], capture_output=True, check=True).stdout
    assert json.loads(output)["results"][0]["games"] == 3


@pytest.mark.slow
def test_the_demo(command, tmp_path):
    code, out, _ = command("demo", "--scale", 0.001, "--out", tmp_path)
    assert code == 0
    assert (out.count("ppo (just trained)"), out.count("ppo (shipped)")) == (2, 2)
    assert command("demo", "--out", tmp_path)[0] == 2
