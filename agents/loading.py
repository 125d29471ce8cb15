"""From a name, a path or an object to an agent."""

import importlib
import os
from pathlib import Path
from typing import Any

from ..envs.games import GAMES, Game, find_game
from .base import Agent
from .batching import Declared
from .external import UserAgent, import_policy
from .extras import require_extra

RUN_WEIGHTS = ("best.safetensors", "latest.safetensors")  # of a run folder, by preference


def names(game: str | Game) -> list[str]:
    """The agents that come with a game.

    Args:
        game: "pile-on" or "steal-the-pile".
    """
    return list(shipped(find_game(game)))


def shipped(game: Game) -> dict[str, str | Path]:
    """Each shipped name's class, as `module:Class`, or its weights file."""
    return dict(game.module("shipped", "agents").AGENTS)


def load(
    game: str | Game,
    agent: Any,
    seed: int | None = None,
    *,
    budget: int | None = None,
    deterministic: bool = True,
    trust: bool = False,
    **options: Any,
) -> Agent:
    """An agent for a game.

    Args:
        game: "pile-on" or "steal-the-pile".
        agent: A name, a run folder, a weights file, an SB3 model or its `.zip`,
            "module:callable", a function `f(observation, action_mask)`, an object with `act`, what
            `batched` or `from_text` gives, or a policy of OpenSpiel's.
        seed: Decides the agent's random choices.
        budget: How much a planning agent searches for each move. Other agents ignore it.
        deterministic: Whether a trained network plays its best move, or samples.
        trust: Allows an SB3 `.zip`, or weights of a user's network, to be opened. Either can run
            any code.
        options: The env's options. They are checked; an agent reads its table off the observation.
    """
    game = find_game(game)
    game.check_options(options)
    if isinstance(agent, Agent):
        if agent.game != game:
            raise ValueError(f"this agent plays {agent.game.name}, not {game.name}")
        if seed is not None:
            agent.reset(seed)
        return agent
    if isinstance(agent, Declared):
        return agent.agent(game, seed)
    if not isinstance(agent, str | os.PathLike):
        if hasattr(agent, "predict") and hasattr(agent, "observation_space"):
            from .sb3_model import SB3Agent

            return SB3Agent(game, agent, seed, deterministic)
        if hasattr(agent, "action_probabilities") and not hasattr(agent, "act"):
            from .openspiel import from_openspiel

            return load(game, from_openspiel(agent), seed)
        return UserAgent(game, agent, seed)
    source = shipped(game).get(agent) if isinstance(agent, str) else None
    if isinstance(source, str):
        module, _, name = source.partition(":")
        home = game.module("shipped", "agents").__package__
        kind = getattr(importlib.import_module(module, home), name)
        takes_budget = budget is not None and kind.default_budget is not None
        built: Agent = kind(game, seed, **({"budget": budget} if takes_budget else {}))
        return built
    path = source or Path(os.path.expanduser(agent))  # noqa: PTH111
    if source or (agent != "" and path.exists()):
        return _from_file(game, path, seed, deterministic, trust)
    if isinstance(agent, str) and ":" in agent and not {"/", "\\"} & set(agent):
        return load(game, import_policy(agent), seed, deterministic=deterministic, trust=trust)
    raise ValueError(_unknown(game, os.fspath(agent)))


def _from_file(game: Game, path: Path, seed: int | None, deterministic: bool, trust: bool) -> Agent:
    require_extra("train", "a PPO agent")
    if path.suffix.lower() == ".zip":
        if not trust:
            raise ValueError(
                f"{path} is pickled, and opening it can run any code: "
                "pass --trust (or trust=True) if you know where it came from"
            )
        from .sb3_model import SB3Agent, load_model

        return SB3Agent(game, load_model(path), seed, deterministic)
    if path.is_dir():
        found = [path / name for name in RUN_WEIGHTS if (path / name).exists()]
        if not found:
            raise ValueError(f"{path} is no run folder with weights: it has no {RUN_WEIGHTS[0]}")
        path = found[0]
    from .neural.weights import load_agent

    return load_agent(game, path, seed, deterministic, trust)


def _unknown(game: Game, name: str) -> str:
    others = [other for other in GAMES if name in names(other)]
    cause = (
        f"{name!r} is an agent of {others[0]}" if others else f"no agent or file is named {name!r}"
    )
    return (
        f"{cause}; {game.name} takes {', '.join(names(game))}, "
        "a run folder, a weights file or module:callable"
    )
