"""Playing stored moves again, many games at once."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...agents.base import Agent
from ...envs.core.arrays import Array, Ints, copy_games, raw
from ..games.task import Columns, Ends, Options, Task
from .matches import env_seeds


class Replayed(NamedTuple):
    """Games that were played again. Each matrix has a row per game, padded with -1."""

    columns: Columns
    indices: Ints  # each move's place among the legal moves, in rising order of action
    movers: Ints  # the seat that made each move
    faults: dict[int, str]  # by row, why the moves are no whole, legal game


def replay(
    task: Task,
    options: Options,
    games: Ints,
    moves: Ints,
    forfeited: Array,
    *,
    indexed: bool = False,
    seed: int = 0,
    opponents: Sequence[Agent] = (),
    positions: list[Array] | None = None,
) -> Replayed:
    """Play the moves of numbered games, and then an illegal one in those that were `forfeited`.

    `moves` are actions, or with `indexed` their places among the legal ones. They are those of all
    seats, unless `opponents` make their own. `positions` collects the games before each move.
    """
    deals, seats = np.divmod(games, task.seats(options))
    options = task.table(options) | task.options_for([each.form or "" for each in opponents])
    engine = task.deal(deals, seats, env_seeds(seed, games).tolist(), opponents, options)
    outputs, ends, returns = engine.observe(), copy_games(engine.games), np.zeros(len(games))
    live, faults, width = ~outputs.terminated, {}, engine.num_actions
    lengths, made = (moves >= 0).sum(1), np.zeros(len(games), np.int64)
    actions, indices, movers = np.full((3, *moves.shape), -1)
    for step, stored in enumerate(moves.T):
        if not len(rows := np.flatnonzero(live)):
            break
        if positions is not None:
            positions.append(copy_games(engine.games))
        # All legal moves in one list, as `row * width + action`, with a sentinel at its end
        masks, given, starts = outputs.masks[rows], stored[rows], np.arange(len(rows)) * width
        legal = np.append(np.flatnonzero(masks != 0), masks.size)
        first = np.searchsorted(legal, starts)
        found = first + given if indexed else np.searchsorted(legal, starts + given)
        chosen = legal[found.clip(0, len(legal) - 1)] - starts
        fits = (given >= 0) & (chosen < width) & (indexed | (chosen == given))
        for row in rows[~fits & ((given >= 0) | ~forfeited[rows])].tolist():
            faults[row] = f"move {step + 1} is {'not possible' if stored[row] >= 0 else 'missing'}"
        actions[rows, step] = np.where(fits, chosen, masks.argmin(1))
        indices[rows, step] = np.where(fits, found - first, -1)
        movers[rows, step] = outputs.infos.get("seat", seats)[rows]
        outputs = engine.step(actions[:, step].clip(0))
        made[rows] += 1
        rewards = outputs.rewards  # an engine of all seats has a column for each
        returns[rows] += rewards[rows, seats[rows]] if rewards.ndim == 2 else rewards[rows]
        ended = rows[~fits | (outputs.terminated | outputs.truncated)[rows]]
        raw(ends)[ended], live[ended] = raw(engine.games)[ended], False
    for row in np.flatnonzero(made < lengths + forfeited).tolist():
        faults.setdefault(row, f"move {made[row] + 1} comes after the end")
    engine.games = ends
    if positions is not None:
        positions.append(ends)
    columns = task.columns(Ends(engine, deals, seats, returns, actions))
    return Replayed(columns, indices, movers, faults)
