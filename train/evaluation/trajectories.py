"""Whole games with all that the agent saw, for data sets."""

import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ...agents.loading import load, name_of
from ...envs.core import checks
from ...envs.core.arrays import Array, Ints, Masks
from ...envs.core.engine import Outputs
from ...envs.games import Game, find_env
from ..episodes.matches import MAX_SEED, Match, mask_size
from ..games.deal_sets import deal_numbers
from ..games.registry import find_setup
from .selection import kept_deals, may_meet_test_set

_DEALS_AT_ONCE = 250  # their steps are all held until the last one ends
_MASK_BYTES = 2**18  # of one step of those deals


class Episode(NamedTuple):
    """One game, from the agent's seat.

    Attributes:
        deal: The deal's number.
        seat: The agent's seat.
        observations: The agent's observation before each move, and one after the last.
        action_masks: The mask of each observation.
        actions: The agent's moves.
        rewards: The env's reward for each move.
        terminated: Whether the game is over, and was not truncated.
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
    allow_test_deals: bool = False,
    **options: Any,
) -> Iterator[Episode]:
    """Play games for training as `evaluate` plays them, and yield each with all that the agent saw.

    Args:
        game: "pile-on", "steal-the-pile", or any of their env ids.
        agent: Whatever `agents.load` takes.
        deals: A range or a list of deal numbers. Test deals are refused. As in an env with
            `hold_out`, their twins are passed over, and so are deals that are won as they lie, or
            that the id would not deal because they cannot be won.
        opponent: Holds the other seats of Steal the Pile; by default `counting`. A list has one
            for each seat, in playing order.
        seed: Decides the agents' random choices.
        allow_test_deals: Plays test deals too. An agent that learns from them gets no fair score.
        **options: The options of `evaluate`, such as `mask`, `compact` or `players`, and the env's
            `reward`.
    """
    registered = find_env(game).options
    reward = {"reward": each} if (each := options.pop("reward", registered.get("reward"))) else {}
    task, _, options, form = setup = find_setup(game, options)
    if task.usual_opponent is None and opponent is not None:
        raise ValueError(f"{task.title} is a game for one, and takes no opponents")
    given: Any = task.usual_opponent if opponent is None else opponent
    others = list(given) if checks.is_list(given) else [given] * (given is not None)
    match = Match(
        task,
        load(game, agent),
        [load(game, each) for each in others],
        options | reward,
        checks.whole_number("seed", seed, 0, MAX_SEED),
        opponent_names=[f"the opponent {name_of(each)}" for each in others],
        form=form,
    )
    numbers, hold_out = deal_numbers(deals), not checks.flag("allow_test_deals", allow_test_deals)
    for each in task.sets if hold_out else ():
        if each.options.items() <= options.items() and np.isin(numbers, each.numbers()).any():
            raise ValueError(
                f"these include test deals ({each.name}), and an agent that learns from them gets "
                "no fair score. Choose other deals, or pass allow_test_deals=True."
            )
    if hold_out and may_meet_test_set(setup, registered | options | {"hold_out": True}):
        message = "This table is too small to hold its test deals out, so these may include some."
        warnings.warn(message, stacklevel=2)
    numbers = kept_deals(task, numbers, registered | options, hold_out)
    size = min(_DEALS_AT_ONCE, _MASK_BYTES // mask_size(task, options))
    starts = range(0, len(numbers), size)
    return (each for at in starts for each in _episodes(match, numbers[at : at + size]))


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
