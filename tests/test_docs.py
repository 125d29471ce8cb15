"""The docs' code runs, their links lead somewhere, and their tables match the code."""

import ast
import dataclasses
import importlib
import json
import pkgutil
import re
import shlex

import gymnasium
import pytest
import typer
from support import ROOT, SAMPLES

from pilegym import agents
from pilegym.agents.tracks import TRACKS
from pilegym.cli import app
from pilegym.envs import steal_the_pile_v0
from pilegym.envs.pile_on.options import PileOnOptions
from pilegym.envs.steal_the_pile.options import StealThePileOptions
from pilegym.train import suite

PAGES = ["README.md", "CHANGELOG.md", *sorted(f"docs/{p.name}" for p in ROOT.glob("docs/*.md"))]
SLOW = {"README.md", "docs/jax.md", "docs/suite.md"}
PUBLIC_MODULES = (
    "agents agents.features agents.puzzles envs envs.games envs.jax envs.steal_the_pile_v0 "
    "envs.text envs.wrappers train train.suite"
)


def text_of(page):
    return (ROOT / page).read_text(encoding="utf-8")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text_of(page), re.MULTILINE | re.DOTALL)


def table(page, first_column, after=""):
    text = text_of(page).partition(after)[2] if after else text_of(page)
    body = re.search(rf"^\| {first_column} \|.*\n.*\n((?:\|.*\n)+)", text, re.MULTILINE)[1]
    return [[cell.strip(" `") for cell in row.split("|")[1:-1]] for row in body.splitlines()]


def commands_of(page):
    lines = [line for block in blocks(page, "sh") for line in block.splitlines()]
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("pilegym ")]


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, marks=[pytest.mark.slow] * (page in SLOW))
        for page in PAGES
        if blocks(page, "python")
    ],
)
def test_the_code_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "page"}
    for block in blocks(page, "python"):
        exec(block, names)


@pytest.mark.slow
def test_the_quick_start_runs(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for words in commands_of("docs/quickstart.md"):
        code, _, errors = command(*(word.replace("1e5", "1e4") for word in words))
        assert code == 0, errors
    assert "relational" in (tmp_path / "first.html").read_text(encoding="utf-8")
    assert (tmp_path / "first.gif").read_bytes().startswith(b"GIF")


def test_the_commands_parse():
    commands = typer.main.get_command(app).commands
    calls = [words for page in PAGES for words in commands_of(page)]
    assert len(calls) > 20
    for name, *arguments in calls:
        commands[name].make_context(name, arguments)


@pytest.mark.parametrize("page", PAGES)
def test_the_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text_of(page)):
        path = (ROOT / page).parent / target if target else ROOT / page
        assert path.exists(), target
        if anchor:
            titles = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]


def test_the_api_reference_has_every_public_name():
    paths = re.findall(r"^::: (\S+)", text_of("docs/api.md"), re.MULTILINE)
    listed = [pkgutil.resolve_name(":".join(path.rsplit(".", 1))) for path in paths]
    listed.append(steal_the_pile_v0.env.sample_game)  # it is shown as a method
    modules = {f"pilegym.{name}" for name in PUBLIC_MODULES.split()}
    released = json.loads((SAMPLES / "released/interface.json").read_text())["names"]
    public = {re.match(r".*:\w+", path)[0] for path in released}
    public |= {f"{m}:{name}" for m in modules for name in importlib.import_module(m).__all__}
    public = {path for path in public if path.replace(":", ".") not in modules}
    assert [path for path in public if pkgutil.resolve_name(path) not in listed] == []


@pytest.mark.parametrize(
    ("page", "prefix", "columns"),
    [
        ("pile-on", "PileOn", ("ranks", "spaces")),
        ("steal-the-pile", "StealThePile", ("players", "ranks")),
    ],
)
def test_the_ids(page, prefix, columns):
    rows = table(f"docs/{page}.md", "id")
    assert {row[0] for row in rows} == {i for i in gymnasium.registry if i.startswith(prefix)}
    for env_id, *numbers in rows:
        env = gymnasium.make(env_id).unwrapped
        sizes = [getattr(env.engine.options, column) for column in columns]
        assert list(map(int, numbers)) == [*sizes, *env.observation_space.shape, env.action_space.n]


def test_the_suite_and_the_tracks():
    rows = table("docs/suite.md", "task")
    assert {row[0]: (float(row[-2]), float(row[-1])) for row in rows} == suite.REFERENCES
    assert [row[0] for row in table("docs/evaluating.md", "track")] == list(TRACKS)


def test_the_steal_the_pile_fields():
    env = steal_the_pile_v0.env(players=7)
    env.reset(seed=0)
    for _ in range(30):
        env.step(env.last()[0]["action_mask"].argmax())
    stored = env.last()[0]["observation"]
    fields, documented = steal_the_pile_v0.decode_observation(stored), []
    for name, *formulas, _ in table("docs/steal-the-pile.md", "field"):
        times = "\N{MULTIPLICATION SIGN}"
        size, scale = (eval(f.replace(times, "*"), {"players": 7, "decks": 2}) for f in formulas)
        assert fields[name].size == size
        documented += (fields[name].ravel() / scale).tolist()
    assert stored == pytest.approx(documented)


@pytest.mark.parametrize(
    ("game", "title", "options"),
    [
        ("pile-on", "Pile-On", PileOnOptions),
        ("steal-the-pile", "Steal the Pile", StealThePileOptions),
    ],
)
def test_the_options_and_agents(game, title, options):
    documented = {row[0]: ast.literal_eval(row[1]) for row in table(f"docs/{game}.md", "option")}
    fields = {field.name: field.default for field in dataclasses.fields(options)}
    assert documented.items() <= fields.items()
    assert fields.keys() - documented.keys() <= {
        row[0] for row in table("docs/batches.md", "option")
    }
    assert [row[0] for row in table("docs/agents.md", "name", f"## {title}")] == agents.names(game)


def test_the_help_is_in_whole_sentences():
    for command in typer.main.get_command(app).commands.values():
        for text in [command.help, *(each.help for each in command.params)]:
            sentence = re.sub(r"^\(.*?\) |\s*\[default: .*\]$", "", text)
            assert re.fullmatch(r"[A-Z]\S* \S+ .+\.", sentence, re.DOTALL), text
