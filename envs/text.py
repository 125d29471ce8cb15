"""Either game as text, for language models. A prompt is made from an observation alone."""

import re
import string
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.utils import RecordConstructorArgs
from pettingzoo.utils.wrappers import BaseWrapper

from .core.arrays import Array
from .games import GAMES, Game, find_game

__all__ = ["AECAsText", "AsText", "parse_move", "to_text"]

_LONGEST = 20_000  # characters in a prompt, and those of an answer that are read, from its end
_VERDICT = re.compile(r"\b(?:move|answer|action|choice)\s*(?::|=|is\b)|\\boxed", re.IGNORECASE)
_DECORATION = re.compile(r"[*_`\"{}#]|</?\w+>")


def to_text(game: str | Game, observation: Any, action_mask: Any) -> str:
    """The rules, all that the observation holds, the legal moves, and how to answer.

    Args:
        game: "pile-on" or "steal-the-pile".
        observation: One flat observation.
        action_mask: Its mask.
    """
    prose, seen, mask = _checked(game, observation, action_mask)
    moves = prose.moves(seen, mask)
    question = "It is not your turn, or the game is over."
    if moves:
        question = "\n".join(["Legal moves:", *moves, ""])
        question += '\nChoose one of them. End your answer with "Move:" and that move.'
    return f"{prose.rules(seen)}\n\n{prose.table(seen)}\n\n{question}"


def parse_move(game: str | Game, answer: str, observation: Any, action_mask: Any) -> int | None:
    """The action that an answer names, legal or not; None if it names none, or is in doubt.

    That is the first move after the last "Move:" or "Answer:", or else the last move mentioned.

    Args:
        game: "pile-on" or "steal-the-pile".
        answer: What the model wrote.
        observation: The observation of the prompt.
        action_mask: Its mask.
    """
    prose, seen, mask = _checked(game, observation, action_mask)
    answer = _DECORATION.sub(" ", answer[-_LONGEST:])
    _, *verdicts = _VERDICT.split(answer)
    for verdict in reversed(verdicts):
        if mentioned := prose.mentions(verdict, seen, mask):
            first: int | None = mentioned[0]
            return first
    last: int | None = [None, *prose.mentions(answer, seen, mask)][-1]
    return last


def _checked(game: str | Game, observation: Any, action_mask: Any) -> tuple[Any, Array, Array]:
    game, mask = find_game(game), (np.asarray(action_mask) != 0).astype(np.int8)
    seen, actions = game.check_observations(np.atleast_2d(observation), mask.size)
    if len(seen) != 1 or mask.shape != (actions,):
        raise ValueError(f"expected one observation and its mask of {actions} numbers")
    return game.module("render.prose"), seen[0], mask


def _space() -> spaces.Text:
    return spaces.Text(_LONGEST, min_length=0, charset=string.printable)


def _game_of(env: Any) -> Game:
    for game in GAMES.values():
        if any(game.folder in kind.__module__.split(".") for kind in type(env.unwrapped).__mro__):
            return game
    raise ValueError(f"{env.unwrapped} is none of pilegym's games")


def _action(game: Game, answer: Any, observation: Array, mask: Array) -> tuple[int, bool]:
    """The action to play, and whether it only stands in for an answer that names no move."""
    if not isinstance(answer, str):
        raise ValueError(f"an action is an answer in words, not {type(answer).__name__}")
    action = parse_move(game, answer, observation, mask)
    return (int(mask.argmin()), True) if action is None else (action, False)


class AsText(gymnasium.Wrapper[Any, Any, Any, Any], RecordConstructorArgs):
    """A single env whose observations are prompts and whose actions are answers in words.

    An answer that names no move has the effect of an illegal one, but sets `info["unparsable"]`
    instead of `info["illegal"]`.

    Args:
        env: A Gymnasium env of either game, with its own observations.
    """

    def __init__(self, env: gymnasium.Env[Any, Any]) -> None:
        RecordConstructorArgs.__init__(self)
        gymnasium.Wrapper.__init__(self, env)
        self._game = _game_of(env)
        self.observation_space, self.action_space = _space(), _space()
        self._seen: tuple[Array, Array] | None = None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[str, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        return self._prompt(observation, info), info | {"unparsable": False}

    def step(self, action: str) -> tuple[str, Any, bool, bool, dict[str, Any]]:
        if self._seen is None:
            raise RuntimeError("there is no game yet: call reset() first")
        move, unparsable = _action(self._game, action, *self._seen)
        observation, reward, terminated, truncated, info = self.env.step(move)
        info = info | {"unparsable": unparsable, "illegal": info["illegal"] and not unparsable}
        return self._prompt(observation, info), reward, terminated, truncated, info

    def _prompt(self, observation: Array, info: dict[str, Any]) -> str:
        self._seen = observation.copy(), info["action_mask"].copy()
        return to_text(self._game, *self._seen)


class AECAsText(BaseWrapper):  # type: ignore[misc]
    """`AsText` for the PettingZoo env.

    Args:
        env: The AEC env of Steal the Pile.
    """

    def __init__(self, env: Any) -> None:
        super().__init__(env)
        self._game = _game_of(env)
        self.observation_spaces = {agent: _space() for agent in env.possible_agents}
        self.action_spaces = {agent: _space() for agent in env.possible_agents}

    def observation_space(self, agent: str) -> spaces.Text:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Text:
        return self.action_spaces[agent]

    def observe(self, agent: str) -> str:
        seen = self.env.observe(agent)
        return to_text(self._game, seen["observation"], seen["action_mask"])

    def step(self, action: str | None) -> None:
        agent = self.agent_selection
        if action is None:
            self.env.step(None)
            return
        seen = self.env.observe(agent)
        move, unparsable = _action(self._game, action, seen["observation"], seen["action_mask"])
        self.env.step(move)
        if unparsable:
            self.infos[agent].update(unparsable=True, illegal=False)
