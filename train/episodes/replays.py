"""Playing stored moves again: to check games, and to watch one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ...agents.base import Agent
from ...envs.core import checks
from ...envs.core.arrays import Array, Ints
from ...envs.core.states import copy_games, raw
from ..sets import MAX_DEAL
from ..task import Columns, Ends, Options, Task, as_matrix

_ROUNDING = 0.0051  # a spreadsheet may save a win share with two decimals


def env_seeds(seed: int, games: Ints) -> Array:  # TEMP
    return (seed << 36) + games.astype(np.uint64)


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
        returns[rows] += outputs.rewards.reshape(len(games), -1)[
            rows, seats[rows] if outputs.rewards.ndim == 2 else 0
        ]
        ended = rows[~fits | (outputs.terminated | outputs.truncated)[rows]]
        raw(ends)[ended], live[ended] = raw(engine.games)[ended], False
    for row in np.flatnonzero(made < lengths + forfeited).tolist():
        faults.setdefault(row, f"move {made[row] + 1} comes after the end")
    engine.games = ends
    if positions is not None:
        positions.append(ends)
    columns = task.columns(Ends(engine, deals, seats, returns, actions))
    return Replayed(columns, indices, movers, faults)


@dataclass(frozen=True)
class Recording:
    """One played game, in the least that is needed to show it again."""

    task: Task
    options: Options
    deal: int
    seat: int  # the agent's
    actions: tuple[int, ...]  # the legal ones, of all seats
    forfeited: bool  # whether an illegal one followed them
    agent: str
    opponent: str | None = None
    row: int | None = None  # in the file that it was read from
    claims: Mapping[str, float] = field(default_factory=dict, compare=False)  # columns of that file


class Film:
    """Every position of a recorded game, with notes on the moves that decided it."""

    def __init__(self, recording: Recording, flags: Options | None = None) -> None:
        self._task, self._flags = recording.task, flags or {}
        players = self._task.seats(recording.options)
        self._seat = checks.whole_number("seat", recording.seat, 0, players - 1)
        deal = checks.whole_number("deal", recording.deal, 1, MAX_DEAL)
        positions: list[Array] = []
        replayed = replay(
            self._task,
            recording.options,
            np.array([deal * players + self._seat]),
            as_matrix([recording.actions]),
            np.array([recording.forfeited]),
            positions=positions,
        )
        contradictions = [
            f"the file has {name} = {claim:g}, and its moves give {replayed.columns[name][0]:g}"
            for name, claim in recording.claims.items()
            if name in replayed.columns and not abs(replayed.columns[name][0] - claim) < _ROUNDING
        ]
        for fault in (*replayed.faults.values(), *contradictions):
            raise ValueError(f"row {recording.row}, deal {deal}, is damaged: {fault}")
        games = np.concatenate(list(map(raw, positions))).view(positions[0].dtype)
        engine = self._task.deal(
            np.array([deal]), np.array([self._seat]), [0], (), recording.options
        )
        self._engine, self.length = engine.holding(games), len(games)
        self.notes, self.closing = self._task.comment(
            games, self._seat, replayed.columns["score"][0]
        )
        title = f"Deal {deal}" if recording.row is None else f"Row {recording.row}, deal {deal}"
        title += f": {recording.agent}"
        title += f" as player_{self._seat} against {recording.opponent}" * (players > 1)
        # A name from a file must not bring control codes to the terminal.
        self.title = "".join(each if each.isprintable() else "?" for each in title)

    def draw(self, position: int, mode: str) -> str | Array:
        return self._task.draw(self._engine, position, mode, self._seat, self._flags)
