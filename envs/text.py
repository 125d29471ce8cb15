"""Games as text, for language models: prompts, the answer format, and env wrappers.

A prompt is made from an observation alone, so it shows no hidden card.
"""

import string
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.utils import RecordConstructorArgs
from pettingzoo.utils.wrappers import BaseWrapper

from .answers import final_lines
from .core.arrays import Array
from .games import Game, Prose, find_game, game_of

__all__ = ["AECAsText", "AsText", "parse_move", "to_text"]

_INSTRUCTION = 'End your answer with a line that holds "Move:" and one of them, and nothing else.'


def to_text(game: str | Game, observation: Any, action_mask: Any) -> str:
    """The prompt for one flat observation: the rules, the table, legal moves and how to answer."""
    prose, seen, mask = _checked(game, observation, action_mask)
    question = "It is not your turn, or the game is over."
    if moves := prose.moves(seen, mask):
        question = "\n".join(["Legal moves:", *moves, "", _INSTRUCTION])
    return f"{prose.rules(seen)}\n\n{prose.table(seen)}\n\n{question}"


def parse_move(
    game: str | Game, answer: str | None, observation: Any, action_mask: Any
) -> int | None:
    r"""The legal action that an answer chooses, or None.

    The move must end the answer: only markup, punctuation or an end-of-turn token may follow it.
    It stands after `Move:` or `Answer:`, in `<answer>` tags, `\boxed{}` or a code fence, or alone.
    Letter case, Markdown, LaTeX, a bullet and an arrow for "to" make no difference.
    """
    action, error = read_answer(game, answer, observation, action_mask)
    return None if error else action


def read_answer(
    game: str | Game, answer: str | None, observation: Any, mask: Any
) -> tuple[int | None, str | None]:
    """The action that an answer names, legal or not, and why it cannot be played."""
    prose, seen, mask = _checked(game, observation, mask)
    lines = final_lines(answer or "", "move|answer")
    if lines is None:
        return None, "it was cut off in the middle of a thought"
    if len(lines) != 1:
        return None, 'it does not end with a "Move:" line'
    action = prose.read_move(lines[0], seen, mask)
    if action is not None and mask[action]:
        return action, None
    return action, f"{lines[0][:80]!r} is not one of the legal moves"


def illegal_action(mask: Array) -> int:
    """The action that stands in for an answer that names no move."""
    if mask.all():
        raise ValueError("the answer names no move, and the game has no illegal action to lose by")
    return int(mask.argmin())


def _checked(game: str | Game, observation: Any, action_mask: Any) -> tuple[Prose, Array, Array]:
    game, mask = find_game(game), (np.asarray(action_mask) != 0).astype(np.int8)
    if game.hooks.prose is None:
        raise ValueError(f"{game.name} cannot be played as text: its hooks have no prose")
    seen, actions = game.check_observations(np.atleast_2d(observation), mask.size)
    if len(seen) != 1 or mask.shape != (actions,):
        raise ValueError(f"expected one observation and its mask of {actions} numbers")
    return game.hooks.prose, seen[0], mask


def _space(actions: Any) -> spaces.Text:
    """Room for any prompt of a game with this action space, whose legal moves it lists."""
    return spaces.Text(max(20_000, 10 * int(actions.n)), min_length=0, charset=string.printable)


def _action(game: Game, answer: Any, observation: Array, mask: Array) -> tuple[int, bool]:
    """The action to play, and whether the answer was unparsable."""
    if not isinstance(answer, str | None):
        raise ValueError(f"an action is an answer in words, not {type(answer).__name__}")
    action, _ = read_answer(game, answer, observation, mask)
    return (illegal_action(mask), True) if action is None else (action, False)


class AsText(gymnasium.Wrapper[Any, Any, Any, Any], RecordConstructorArgs):
    """A single env whose observations are prompts and whose actions are answers in words.

    Answers are read as by `parse_move`. One that names no move has the effect of an illegal move,
    but sets `info["unparsable"]` instead of `info["illegal"]`.
    """

    def __init__(self, env: gymnasium.Env[Any, Any]) -> None:
        RecordConstructorArgs.__init__(self)
        gymnasium.Wrapper.__init__(self, env)
        self._game = game_of(env)
        self.observation_space = _space(env.action_space)
        self.action_space = _space(env.action_space)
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
    """`AsText` for the PettingZoo env. Every seat's info has `unparsable`, at every step."""

    def __init__(self, env: Any) -> None:
        super().__init__(env)
        self._game = game_of(env)
        actions = env.action_space(env.possible_agents[0])
        self.observation_spaces = {agent: _space(actions) for agent in env.possible_agents}
        self.action_spaces = {agent: _space(actions) for agent in env.possible_agents}
        self._offender: str | None = None  # whose last answer named no move

    @property
    def infos(self) -> dict[str, dict[str, Any]]:
        infos = {agent: info | {"unparsable": False} for agent, info in self.env.infos.items()}
        if self._offender in infos and infos[self._offender].get("illegal"):
            infos[self._offender].update(unparsable=True, illegal=False)
        return infos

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
        self._offender = agent if unparsable else None
