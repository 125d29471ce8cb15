"""Write docs/api.md from the docstrings: `python docs/write_api.py`. A test keeps it current."""

import dataclasses
import importlib
import inspect
import re
from pathlib import Path

PAGE = Path(__file__).with_name("api.md")
# Each module, with its public names unless it has an `__all__`
MODULES = {
    "pilegym.agents": None,
    "pilegym.agents.features": None,
    "pilegym.train": None,
    "pilegym.train.jobs": ["Workers"],
    "pilegym.train.census": ["census"],
    "pilegym.envs": None,
    "pilegym.envs.pile_on.env": ["PileOnEnv", "PileOnVectorEnv"],
    "pilegym.envs.pile_on.simulator": ["PileOnSimulator"],
    "pilegym.envs.steal_the_pile_v0": None,
    "pilegym.envs.steal_the_pile.env": ["StealThePileEnv", "StealThePileVectorEnv"],
    "pilegym.envs.steal_the_pile.simulator": ["StealThePileSimulator"],
    "pilegym.envs.wrappers": None,
    "pilegym.envs.text": None,
    "pilegym.envs.games": None,
}


def public_names():
    for path, names in MODULES.items():
        module = importlib.import_module(path)
        for name in names or module.__all__:
            yield path, name, getattr(module, name)


def methods(kind):
    """Those that we wrote and documented. The others keep the contract of their library."""
    found = {}
    for parent in reversed(kind.__mro__):
        if parent.__module__.startswith("pilegym"):
            for name in vars(parent):
                member = getattr(parent, name, None)
                if name[0] != "_" and inspect.isroutine(member) and member.__doc__:
                    found[name] = member
    return found


def arguments(function):
    if inspect.isclass(function) and issubclass(function, Warning):
        return []
    every = inspect.signature(function).parameters.values()
    return [each.replace(annotation=each.empty) for each in every if each.name != "self"]


def call(name, function):
    shown = str(inspect.Signature(arguments(function)))
    return name + re.sub(r"<([\w.]+): .*?>", r"\1", shown)


def docstring(thing):
    """A class that lists no arguments has those of its parent, or the help of its fields."""
    text = inspect.cleandoc(thing.__doc__ or "")
    if not inspect.isclass(thing) or "Args:" in text or not arguments(thing):
        return text
    if dataclasses.is_dataclass(thing):
        fields = [each for each in dataclasses.fields(thing) if "help" in each.metadata]
        return "\n    ".join(
            [f"{text}\n\nArgs:", *(f"{f.name}: {f.metadata['help']}" for f in fields)]
        )
    return f"{text}\n\n" + "".join(docstring(thing.__base__).partition("Args:")[1:])


def markdown(thing):
    """An indented `name: meaning` under a heading such as `Args:` becomes an item of a list."""
    text = re.sub(r"\n {8}(?=\S)", " ", docstring(thing))
    text = re.sub(r"^(Args|Attributes):\n", "", text, flags=re.MULTILINE)
    text = re.sub(r"^Returns:((?:\n {4}.*)+)", lambda m: " ".join(m[0].split()), text, flags=re.M)
    return re.sub(r"^ {4}\*{0,2}(\w+): ", r"- `\1`: ", text, flags=re.MULTILINE)


def entry(name, thing):
    yield f"### {name}\n\n`{call(name, thing)}`\n\n{markdown(thing)}"
    for method, function in methods(thing).items() if inspect.isclass(thing) else ():
        yield f"**`.{call(method, function)}`** {markdown(function)}"


def page():
    parts = ["# API reference", "`python docs/write_api.py` writes this page from the docstrings."]
    first_names = {}
    for path, name, thing in public_names():
        if f"## {path}" not in parts:
            parts.append(f"## {path}")
        if callable(thing) and first_names.setdefault(thing, name) != name:
            parts.append(f"### {name}\n\nThe same as `{first_names[thing]}`.")
        elif callable(thing):
            parts += entry(name, thing)
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
