"""The docs' code runs, their links lead somewhere, and their tables match the code."""

import ast
import inspect
import re
import shlex

import gymnasium
import pytest
import typer
from support import ROOT

from pilegym import agents
from pilegym.cli import app
from pilegym.envs import steal_the_pile_v0
from pilegym.envs.pile_on.env import PileOnEnv

PAGES = sorted(["README.md", *(f"docs/{page.name}" for page in (ROOT / "docs").glob("*.md"))])


def text_of(page):
    return (ROOT / page).read_text(encoding="utf-8")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text_of(page), re.MULTILINE | re.DOTALL)


def table(page, first_column, after=""):
    text = text_of(page).partition(after)[2] if after else text_of(page)
    body = re.search(rf"^\| {first_column} \|.*\n.*\n((?:\|.*\n)+)", text, re.MULTILINE)[1]
    return [[cell.strip(" `") for cell in row.split("|")[1:-1]] for row in body.splitlines()]


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")])
def test_the_code_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "page"}
    for block in blocks(page, "python"):
        exec(block, names)


def test_the_commands_parse():
    commands = typer.main.get_command(app).commands
    lines = [line for page in PAGES for block in blocks(page, "sh") for line in block.splitlines()]
    calls = [shlex.split(line, comments=True) for line in lines if line.startswith("pilegym ")]
    assert len(calls) > 20
    for _, name, *arguments in calls:
        commands[name].make_context(name, arguments)


@pytest.mark.parametrize("page", PAGES)
def test_the_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text_of(page)):
        path = (ROOT / page).parent / target if target else ROOT / page
        assert path.exists(), target
        if anchor:
            titles = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]


def test_the_pile_on_ids():
    rows = table("docs/pile-on.md", "id")
    assert {row[0] for row in rows} == {i for i in gymnasium.registry if i.startswith("PileOn")}
    for env_id, *numbers in rows:
        env = gymnasium.make(env_id).unwrapped
        real = env.engine.ranks, env.engine.spaces, *env.observation_space.shape, env.action_space.n
        assert tuple(map(int, numbers)) == real


def test_the_steal_the_pile_spaces_and_fields():
    for players, size, actions in table("docs/steal-the-pile.md", "players"):
        env = gymnasium.make("StealThePile-v0", players=int(players))
        assert (env.observation_space.shape, env.action_space.n) == ((int(size),), int(actions))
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
    ("game", "title", "env"),
    [
        ("pile-on", "Pile-On", PileOnEnv),
        ("steal-the-pile", "Steal the Pile", steal_the_pile_v0.env),
    ],
)
def test_the_options_and_agents(game, title, env):
    documented = {row[0]: ast.literal_eval(row[1]) for row in table(f"docs/{game}.md", "option")}
    assert documented == {k: v.default for k, v in inspect.signature(env).parameters.items()}
    assert [row[0] for row in table("docs/agents.md", "name", f"## {title}")] == agents.names(game)


def test_the_help_is_in_whole_sentences():
    for command in typer.main.get_command(app).commands.values():
        for text in [command.help, *(each.help for each in command.params)]:
            sentence = re.sub(r"^\(.*?\) |\s*\[default: .*\]$", "", text)
            assert re.fullmatch(r"[A-Z]\S* \S+ .+\.", sentence, re.DOTALL), text
