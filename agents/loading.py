"""From a name, a path or an object to an agent."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..envs.core.paths import user_path
from ..envs.games import GAMES, PILE_ON, Game, find_game
from .base import Agent
from .external import Declared, UserAgent, import_policy
from .extras import require_extra
from .logits import from_logits
from .modes import LearnedAgent, in_mode
from .registry import find_agents
from .uniform import RandomAgent

RUN_WEIGHTS = ("best.safetensors", "latest.safetensors")  # of a run folder, by preference


def names(game: str | Game) -> list[str]:
    """The names of the agents that come with a game."""
    return list(shipped(find_game(game)))


def shipped(game: Game) -> dict[str, type[Agent] | Path]:
    """Each shipped name's class or weights file."""
    return {"random": RandomAgent, **find_agents(game).shipped}


def needs_torch(game: Game, name: str) -> bool:
    source = shipped(game)[name]
    return isinstance(source, Path) or source.default_guide is not None


def load(
    game: str | Game,
    agent: Any,
    seed: int | None = None,
    *,
    budget: int | None = None,
    deterministic: bool | None = None,
    trust: bool = False,
    transform: Callable[[Any], Any] | None = None,
    **options: Any,
) -> Agent:
    """An agent for a game.

    Args:
        game: "pile-on", "steal-the-pile", or any of their env ids.
        agent: A name, a run folder, a weights file, an SB3 model or its `.zip`,
            "module:callable", a function `f(observation, action_mask)`, an object with `act`, what
            `from_logits`, `batched` or `from_text` gives, or a policy of OpenSpiel's.
        seed: Decides the agent's random choices.
        budget: How much a planning agent searches for each move. Other agents ignore it.
        deterministic: True makes a network play its best move, and False makes it sample. By
            default it plays its best move, but samples in a position that has come up before in
            the game, so that it never loops. `act` sees no whole games, and plays the best move.
            A policy that chooses its own moves takes no mode, and is refused with one.
        trust: Allows an SB3 `.zip`, or weights of a user's network, to be opened. Either can run
            any code.
        transform: For an SB3 model that was trained behind observation wrappers. It maps a batch
            of the env's observations to the model's inputs, with any normalisation.
        **options: The env's options. They are checked; an agent reads its table off observations.
    """
    game = find_game(game)
    game.check_options(options)
    found = _resolve(game, agent, trust) if isinstance(agent, str | os.PathLike) else agent
    loaded = in_mode(_adapt(game, found, seed, budget, trust, transform), deterministic)
    if seed is not None and isinstance(found, Agent):
        loaded.reset(seed)
    return loaded


def _adapt(
    game: Game, found: Any, seed: int | None, budget: int | None, trust: bool, transform: Any
) -> Agent:
    if hasattr(found, "predict") and hasattr(found, "observation_space"):
        from .sb3_model import SB3Agent

        return SB3Agent(game, found, seed, transform)
    if transform is not None:
        raise ValueError("transform is for an SB3 model: any other policy prepares its own inputs")
    if isinstance(found, Path):
        require_extra("torch", "a trained network")
        from .networks import load_agent

        return load_agent(game, found, seed, None, trust)
    if isinstance(found, type) and issubclass(found, Agent):
        return _build(game, found, seed, budget)
    if isinstance(found, Declared):
        return found.adapter(game, found, seed)
    if hasattr(found, "action_probabilities") and not hasattr(found, "act"):
        if (from_openspiel := find_agents(game).from_openspiel) is None:
            raise ValueError(f"a policy of OpenSpiel's plays steal-the-pile, not {game.name}")
        found = from_openspiel(found)
        found.reset(seed)
    if not isinstance(found, Agent):
        return UserAgent(game, found, seed)
    if found.game != game:
        raise ValueError(f"this agent plays {found.game.name}, not {game.name}")
    return found


def beam(
    guide: Any = "student",
    budget: int | None = None,
    seed: int | None = None,
    *,
    trust: bool = False,
) -> Agent:
    """Pile-On's `beam` agent with a network of your choice.

    Args:
        guide: A shipped name, a run folder, a weights file, an SB3 model, or what `from_logits`
            takes or gives. For results that do not depend on the batch size, let a function
            compute in float64.
        budget: The widest beam. The search tries widths 1, 4, 16 and so on until one wins.
        seed: Decides the moves in a game that is lost already.
        trust: Allows an SB3 `.zip`, or weights of a user's network, to be opened.
    """
    return _build(PILE_ON, shipped(PILE_ON)["beam"], seed, budget, guide, trust)


def _build(
    game: Game,
    cls: Any,
    seed: int | None,
    budget: int | None,
    guide: Any = None,
    trust: bool = False,
) -> Agent:
    given: dict[str, Any] = {"budget": budget} if cls.default_budget and budget is not None else {}
    if cls.default_guide:
        guide = shipped(game)[cls.default_guide] if guide is None else guide
        if callable(guide) and not (isinstance(guide, Declared) or hasattr(guide, "predict")):
            guide = from_logits(guide)
        guide = load(game, guide, trust=trust)
        given["guide"] = in_mode(guide, False) if isinstance(guide, LearnedAgent) else guide
    agent: Agent = cls(game, seed, **given)
    return agent


def name_of(source: Any) -> str:
    """What results call something that `load` takes."""
    if isinstance(source, str | os.PathLike):
        return str(os.fspath(source))
    return str(getattr(source, "__name__", type(source).__name__))


def seed_runs(source: Any) -> list[Path]:
    """The runs in a folder of `seed-N` runs, in order. Any other source has none."""
    if not isinstance(source, str | os.PathLike) or source == "":
        return []
    folder = user_path(source)
    runs = {weights.parent for name in RUN_WEIGHTS for weights in folder.glob(f"seed-*/{name}")}
    if runs and any((folder / name).exists() for name in RUN_WEIGHTS):
        raise ValueError(
            f"{folder} holds both a run and seed-N runs: name one weights file or one seed's "
            "folder, or move them apart"
        )
    if runs and any(source in names(game) for game in GAMES):
        raise _ambiguous(source)
    return sorted(runs, key=lambda run: (len(run.name), run.name))


def find_weights(game: Game, source: str | os.PathLike[str]) -> Path:
    """The weights file of a shipped name, a run folder or a path. Nothing is imported."""
    found = _find(game, source)
    if not isinstance(found, Path):
        files = [name for name, each in shipped(game).items() if isinstance(each, Path)]
        raise ValueError(
            f"expected {', '.join([*files, 'a run with weights'])} or a weights file, "
            f"and {os.fspath(source)!r} is none of them"
        )
    return found


def _find(game: Game, source: str | os.PathLike[str]) -> type[Agent] | Path | None:
    path = user_path(source)
    runs = seed_runs(source)
    weights = [each for each in (path, *(path / name for name in RUN_WEIGHTS)) if each.is_file()]
    if isinstance(source, str) and source in shipped(game):
        if weights:
            raise _ambiguous(source)
        return shipped(game)[source]
    if source == "" or not path.exists():
        return None
    if runs:
        raise ValueError(f"{path} holds several runs: name one, such as {runs[0]}")
    if not weights:
        raise ValueError(f"{path} is no run folder with weights: it has no {RUN_WEIGHTS[0]}")
    return weights[0]


def _ambiguous(name: Any) -> ValueError:
    return ValueError(
        f"{name!r} is both a shipped agent and a path here: write ./{name} for the path, "
        "or rename it to get the shipped agent"
    )


def _resolve(game: Game, source: str | os.PathLike[str], trust: bool) -> Any:
    """What a name or a path stands for: a class, a weights file, a model or a user's object."""
    found, name = _find(game, source), os.fspath(source)
    if isinstance(found, Path) and found.suffix.lower() == ".zip":
        require_extra("train", "an SB3 model")
        if not trust:
            raise ValueError(
                f"{found} is pickled, and opening it can run any code: "
                "pass --trust (or trust=True) if you know where it came from"
            )
        from .sb3_model import load_model

        return load_model(found)
    if found is not None:
        return found
    if isinstance(source, str) and ":" in name and not {"/", "\\"} & set(name):
        imported = import_policy(name)
        return _resolve(game, imported, trust) if isinstance(imported, str | Path) else imported
    others = [other for other in GAMES if name in names(other)]
    cause = (
        f"{name!r} is an agent of {others[0]}" if others else f"no agent or file is named {name!r}"
    )
    raise ValueError(
        f"{cause}; {game.name} takes {', '.join(names(game))}, "
        "a run folder, a weights file or module:callable"
    )
