"""Whole games with all that the agent saw, for data sets."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ...agents.loading import load
from ...envs.core import checks
from ...envs.core.arrays import Array, Ints, Masks
from ...envs.core.engine import Outputs
from ...envs.games import Game
from ..sets import deal_numbers
from ..tasks import find_task
from .matches import MAX_SEED, Match

_DEALS_AT_ONCE = 250  # their steps are all held until the last one ends


class Episode(NamedTuple):
    """One game, from the agent's seat.

    Args:
        deal: Its number.
        seat: The agent's.
        observations: One before each move, and one after the last.
        action_masks: Likewise.
        actions: One for each move.
        rewards: The env's, for each move.
        terminated: Whether the game is over, and was not merely cut off.
        score: 1 for a win, or the share of it.
    """

    deal: int
    seat: int
    observations: Array
    action_masks: Masks
    actions: Ints
    rewards: Array
    terminated: bool
    score: float


def play_out(
    game: str | Game,
    agent: Any,
    deals: Any,
    *,
    opponent: Any = None,
    seed: int = 0,
    **options: Any,
) -> Iterator[Episode]:
    """Play games exactly as `evaluate` does, and yield each with all that the agent saw.

    Args:
        game: "pile-on" or "steal-the-pile".
        agent: Whatever `agents.load` takes.
        deals: A range or a list of deal numbers. For training data, keep clear of the benchmark's.
            A deal that is won as it lies gives no episode.
        opponent: Holds the other seats of Steal the Pile; by default `counting`.
        seed: Decides the agents' random choices.
        options: Those of `evaluate`, such as `mask` or `players`.
    """
    task = find_task(game)
    (rival,) = task.opponents(None if opponent is None else [opponent]) or [None]
    match = Match(
        task.game,
        load(game, agent),
        None if rival is None else load(game, rival),
        task.options(options),
        checks.whole_number("seed", seed, 0, MAX_SEED),
    )
    numbers = deal_numbers(deals)
    starts = range(0, len(numbers), _DEALS_AT_ONCE)
    return (each for at in starts for each in _episodes(match, numbers[at : at + _DEALS_AT_ONCE]))


def _episodes(match: Match, deals: Ints) -> Iterator[Episode]:
    steps: dict[int, list[tuple[Outputs, Ints, Outputs, int]]] = {}

    def note(games: Ints, before: Outputs, actions: Ints, after: Outputs) -> None:
        for row, game in enumerate(games.tolist()):
            steps.setdefault(game, []).append((before, actions, after, row))

    columns = match.play(deals, note)
    for game, score in zip(columns["_game"].tolist(), columns["score"].tolist(), strict=True):
        if moves := steps.get(game):
            seen = [(moves[0][0], moves[0][3]), *((after, row) for *_, after, row in moves)]
            yield Episode(
                game // match.seats,
                game % match.seats,
                np.array([outputs.observations[row] for outputs, row in seen]),
                np.array([outputs.masks[row] for outputs, row in seen]),
                np.array([actions[row] for _, actions, _, row in moves]),
                np.array([outputs.rewards[row] for outputs, row in seen[1:]]),
                bool(seen[-1][0].terminated[seen[-1][1]]),
                score,
            )
