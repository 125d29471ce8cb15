"""What `rollout` and `beam` share. Like a user's planner, they know only the public simulator.

Pile-On hides nothing and has no chance, so a planner searches once, and then follows its line.
"""

from abc import abstractmethod
from typing import Any

import numpy as np

from ...envs.core import checks
from ...envs.core.arrays import Array, Ints, Masks
from ...envs.core.simulator import Simulator, simulator
from ...envs.core.states import States
from ...envs.games import PILE_ON, Game
from ...envs.pile_on.rules import PILE
from ..base import Agent
from ..seats import Seats
from ..uniform import choose_uniformly

MAX_BUDGET = 4096
LONGEST = 120  # moves in a line; a win takes about 50
NO_MOVE = -1


class BestLines:
    """For each game, the moves with the highest return that have been seen to end it."""

    def __init__(self, games: int) -> None:
        self.moves = np.full((games, LONGEST), NO_MOVE, np.int16)
        self.returns = np.full(games, -np.inf)
        self.won = np.zeros(games, np.bool_)

    def offer(self, games: Ints, moves: Array, returns: Array, won: Array) -> None:
        """Of equally good lines, the first one stays."""
        returns = returns.round(9)
        order = np.lexsort((-returns, games))
        rows = order[np.unique(games[order], return_index=True)[1]]
        rows = rows[returns[rows] > self.returns[games[rows]]]
        better = games[rows]
        self.moves[better] = NO_MOVE
        self.moves[better, : moves.shape[1]] = moves[rows]
        self.returns[better], self.won[better] = returns[rows], won[rows]


class Planner(Agent):
    """Plans for many games at once, and plans anew for one that has left its line."""

    track = "planning"
    useful_only = True
    stateless = False

    def __init__(self, game: Game, seed: int | None = None, budget: int | None = None) -> None:
        super().__init__(game, seed)
        given = self.default_budget if budget is None else budget
        self.budget = checks.whole_number("budget", given, 1, MAX_BUDGET)
        self._rows = self.seats(0, 1)

    @property
    def concurrency(self) -> None:
        return None

    def seats(self, games: int, players: int) -> Seats:
        return _Lines(self, games, players)

    def reset(self, seed: int | None = None) -> None:
        super().reset(seed)
        self._rows = self.seats(0, 1)

    def choose(self, observations: Array, masks: Masks, keys: Ints) -> Ints:
        return self._rows.choose(np.arange(len(masks)), observations, masks, keys)

    def plan(self, observations: Array, keys: Ints) -> list[dict[bytes, int]]:
        """For each row, the action in each position along its best line."""
        ranks = int(np.count_nonzero(observations[0])) // PILE
        table = {"ranks": ranks, "spaces": observations.shape[1] // PILE - ranks}
        sim = simulator(PILE_ON.env_id, **table, mask="useful", compact=self.form == "compact")
        states = sim.determinize(observations, seed=0)
        rows = np.flatnonzero(~sim.ended(states))
        states, best = states[rows], BestLines(len(observations))
        self._search(sim, states, rows, keys, best)
        lines: list[dict[bytes, int]] = [{} for _ in observations]
        for moves in best.moves.T:
            going = moves[rows] != NO_MOVE
            states, rows = states[going], rows[going]
            if not len(rows):
                break
            for row, position in zip(rows, _names(sim.observe(states)[0]), strict=True):
                lines[row][position] = int(moves[row])
            states = self._step(sim, states, moves[rows])[0]
        return lines

    @abstractmethod
    def _search(self, sim: Any, states: States, games: Ints, keys: Ints, best: BestLines) -> None:
        """Offer lines from each of `states`. `games` has its row in `keys` and in `best`."""

    def _step(self, sim: Simulator, states: States, actions: Array) -> tuple[States, Array, Array]:
        self.simulated_steps += len(states)
        return sim.step(states, actions)


class _Lines(Seats):
    """Each game has its own line, or what it plays would depend on the games beside it."""

    agent: Planner

    def __init__(self, agent: Planner, games: int, players: int) -> None:
        super().__init__(agent, games, players)
        self._lines: dict[int, dict[bytes, int]] = {}

    def start(self, slots: Ints, seeds: Ints) -> None:
        for slot in slots.tolist():
            self._lines.pop(slot, None)

    def choose(self, slots: Ints, observations: Array, masks: Masks, keys: Ints) -> Ints:
        here = list(zip(slots.tolist(), _names(observations), strict=True))
        astray = [row for row, (slot, at) in enumerate(here) if at not in self._lines.get(slot, ())]
        if astray:
            lines = self.agent.plan(observations[astray], keys[astray])
            self._lines.update(zip(slots[astray].tolist(), lines, strict=True))
        planned = np.array([self._lines[slot].get(at, NO_MOVE) for slot, at in here], np.int64)
        allowed = (planned != NO_MOVE) & (masks[np.arange(len(masks)), planned] != 0)
        return np.where(allowed, planned, choose_uniformly(masks, keys))


def _names(observations: Array) -> list[bytes]:
    return [row.tobytes() for row in observations.astype(np.int8)]
