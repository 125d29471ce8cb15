"""The package as users get it, from a wheel and from a git URL: `make test-install`."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[2]
FOLDERS = ("agents", "envs", "seeds", "train")  # beside app/, which is the package itself

USERS_SCRIPT = """
import gymnasium
import agents, envs, train
from pilegym.agents import load, solve
from pilegym.envs import steal_the_pile_v0, wrappers

assert agents.OWNER == envs.OWNER == train.OWNER == "the user"
for game, env_id in ("pile-on", "PileOn-v0"), ("steal-the-pile", "StealThePile-v0"):
    env = wrappers.MaskInObservation(gymnasium.make(f"pilegym:{env_id}", illegal="raise"))
    seen, _ = env.reset(seed=0)
    env.step(load(game, "greedy").act(seen["observation"], seen["action_mask"]))
table = steal_the_pile_v0.env(players=3)
table.reset(seed=0)
print(table.agent_selection, len(solve([[1, 1, 1, 2], [2, 2, 2, 1], []], optimal=True)))
"""


def run(*command, cwd=None, code=0):
    """With no way back to the checkout, and one core for each process."""
    env = {key: value for key, value in os.environ.items() if not key.startswith("PYTHON")}
    env["OMP_NUM_THREADS"] = "1"
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, timeout=1800)
    assert done.returncode == code, done.stdout + done.stderr
    return done


def install(folder, *what):
    """A new venv with only `what` in it. Returns its folder of commands."""
    venv.create(folder, symlinks=True)
    pip = (sys.executable, "-m", "pip", "--python", folder / "bin" / "python")
    run(*pip, "install", "--no-compile", "-c", CHECKOUT / "constraints.txt", *what)
    return folder / "bin"


def site_packages(commands):
    (folder,) = commands.parent.glob("lib/*/site-packages")
    return folder


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A repository of the checkout's files as they are now. Builds leave their litter in it."""
    folder = tmp_path_factory.mktemp("source")
    listed = run("git", "ls-files", "-z", "-co", "--exclude-standard", cwd=CHECKOUT).stdout
    for name in filter(lambda name: (CHECKOUT / name).is_file(), listed.split("\0")):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(CHECKOUT / name, folder / name)
    settings = ("user.name=test", "user.email=test@example.invalid", "commit.gpgsign=false")
    git = ("git", *(part for setting in settings for part in ("-c", setting)))
    for command in (["init"], ["add", "."], ["commit", "--no-verify", "-m", "All files"]):
        run(*git, *command, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def wheel(source):
    run(sys.executable, "-m", "build", cwd=source)  # by way of the sdist, so that is whole too
    (built,) = source.glob("dist/*.whl")
    return built


@pytest.fixture(scope="module")
def core(wheel, tmp_path_factory):
    return install(tmp_path_factory.mktemp("core"), wheel)


@pytest.fixture
def project(tmp_path):
    """A user's project, with folders of the same names as ours."""
    for name in FOLDERS:
        (tmp_path / "project" / name).mkdir(parents=True)
        (tmp_path / "project" / name / "__init__.py").write_text('OWNER = "the user"')
    (tmp_path / "project/agents/mine.py").write_text("def act(_, mask): return mask.argmax()")
    (tmp_path / "project/main.py").write_text(USERS_SCRIPT)
    return tmp_path / "project"


def test_the_wheel_has_every_file_of_the_package_and_nothing_beside_it(source, wheel):
    files = run("git", "ls-files", "app", *FOLDERS, cwd=source).stdout.splitlines()
    with zipfile.ZipFile(wheel) as archive:
        packed = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert packed == {f"pilegym/{name.removeprefix('app/')}" for name in files}
    assert "pilegym/agents/pile_on/v1/ppo.safetensors" in packed


def test_the_core_works_beside_a_users_own_envs_agents_and_train(core, project):
    assert not list(site_packages(core).glob("torch*"))
    assert run(core / "python", "main.py", cwd=project).stdout == "player_0 3\n"


@pytest.mark.parametrize("game", ["pile-on", "steal-the-pile"])
def test_the_core_evaluates_baselines_and_a_users_policy(core, project, game):
    def evaluated(*flags):
        command = (core / "pilegym", "eval", game, "--deals=10", "--json", *flags)
        results = json.loads(run(*command, cwd=project).stdout)["results"]
        return {result["agent"] for result in results if result["illegal"] == 0}

    assert {"random", "greedy"} < evaluated()
    assert evaluated("--agent=agents.mine:act", "--workers=2") == {"agents.mine:act"}


def test_the_core_solves(core, project):
    done = run(core / "python", "-m", "pilegym", "solve", "--deal=1", "--json", cwd=project)
    assert json.loads(done.stdout)["solvable"]


@pytest.mark.parametrize(
    ("command", "extra"),
    [
        ("eval pile-on --agent ppo", "train"),
        ("train pile-on", "train"),
        ("demo", "train"),
        ("eval pile-on --report page.html", "report"),
        ("solve --deals 10 --ray auto", "ray"),
    ],
)
def test_the_core_says_which_extra_to_install(core, project, command, extra):
    (line,) = run(core / "pilegym", *command.split(), cwd=project, code=2).stderr.splitlines()
    assert f'pip install ".[{extra}]"' in line


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_the_demo_runs_outside_the_checkout(origin, source, wheel, project, tmp_path):
    package = wheel if origin == "wheel" else f"git+{source.as_uri()}"
    commands = install(tmp_path / "venv", "--no-deps", package)
    # Borrows torch and the rest from this venv, but not its editable pilegym: Python does not
    # read the .pth files of a folder that is named in one.
    (site_packages(commands) / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    code = "import pilegym.train; print(pilegym.train.__file__)"
    assert run(commands / "python", "-c", code, cwd=project).stdout.startswith(str(commands.parent))
    done = run(commands / "pilegym", "demo", "--scale=0.01", "--json", cwd=project)
    summaries = json.loads(done.stdout)
    assert summaries.keys() == {"pile-on", "steal-the-pile"}
    for summary in summaries.values():
        played = {result["agent"] for result in summary["results"] if result["illegal"] == 0}
        assert {"ppo (shipped)", "ppo (just trained)"} < played
