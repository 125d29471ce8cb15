"""A person at any game's table, through the game's own text."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from pilegym.agents.base import Agent
from pilegym.envs.core import colour
from pilegym.envs.core.engine import Engine
from pilegym.train.episodes.playback import Playback
from pilegym.train.games.deal_sets import random_deal
from pilegym.train.games.registry import Setup
from pilegym.train.games.task import Ends, Options

from . import prompt


class InteractiveGame(NamedTuple):
    setup: Setup
    flags: Options  # those of `pilegym play` that were given
    opponents: Sequence[tuple[str, Agent]]  # one for each other seat, in playing order
    delay: float
    deals: list[int]  # those that have been dealt

    def deal(self) -> Engine:
        """The game at the person's first turn."""
        task, _, options, form = self.setup
        self.deals.append(deal := self.flags.get("deal") or random_deal())
        opponents = [agent for _, agent in self.opponents]
        options = options | task.options_for([each.form or form for each in opponents])
        seat, seed = self.flags.get("seat", 0), (self.flags.get("seed", 0) << 32) + deal
        with self.opponents_move():
            return task.deal(np.array([deal]), np.array([seat]), [seed], opponents, options)

    @contextlib.contextmanager
    def opponents_move(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            names = " or ".join(dict(self.opponents)) or "the game"
            raise ValueError(f"{names} raised {type(error).__name__}: {error}") from error


def play_as_text(game: InteractiveGame) -> None:
    task = game.setup.task
    if (prose := task.game.hooks.prose) is None:
        raise ValueError(f"{task.game.name} has no text to be played by; watch it with --agent")
    engine, lines, actions, total = game.deal(), prompt.typed_lines(), [], np.zeros(1)
    outputs = engine.observe()
    colour.show(f"{task.title}, deal {game.deals[0]}\n\n{prose.rules(outputs.observations[0])}")
    while not (outputs.terminated[0] or outputs.truncated[0]):
        seen, mask = outputs.observations[0], outputs.masks[0]
        moves = "; ".join(prose.moves(seen, mask))
        colour.show(f"\n{prose.table(seen)}\nYour move: {moves}. Also: quit.")
        for line in lines:
            if line in prompt.QUIT:
                return
            if (action := prose.read_move(line, seen, mask)) is not None and mask[action]:
                break
            prompt.complain(ValueError(f"{line[:40]!r} is none of the legal moves"))
        else:
            return
        actions.append(action)
        with game.opponents_move():
            outputs = engine.step([action])
        total += outputs.rewards
    place = np.array(game.deals), np.array([game.flags.get("seat", 0)])
    score = task.columns(Ends(engine, *place, total, np.array([actions], np.int64)))["score"][0]
    colour.show(f"\n{prose.table(outputs.observations[0])}\nYour score is {score:g}.")


def watch(playback: Playback, delay: float) -> None:
    """Each table goes under the last, so that one can scroll back to any move."""
    for index in range(playback.length):
        colour.pause(delay if index else 0)
        colour.show(f"\n{colour.paint(playback.title, 'bold')}\n\n{playback.draw(index, 'human')}")
        if index in playback.notes:
            colour.show(colour.paint(playback.notes[index], "bold red"))
    colour.show(f"\n{colour.paint(playback.closing, 'bold')}")
