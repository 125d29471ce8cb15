"""What `rollout` and `beam` share. Like a user's planner, they know only the public simulator.

Pile-On hides nothing and is deterministic, so a planner searches once, and then follows its line.
"""

from typing import Any

import numpy as np

from ...envs.core import checks
from ...envs.core.arrays import Array, Ints, Masks
from ...envs.core.policy import Actor
from ...envs.core.simulator import Simulator
from ...envs.core.states import States
from ...envs.games import PILE_ON, Game, simulator
from ...envs.pile_on.table import Table
from ..base import StatefulAgent
from ..uniform import choose_uniformly

MAX_BUDGET = 4096
_LONGEST = 0.6  # of the step limit, the moves in a line; a win takes about a quarter
NO_MOVE = -1


class BestLines:
    """For each game, the moves with the highest return that have been seen to end it."""

    def __init__(self, games: int, longest: int) -> None:
        self.longest = longest
        self.moves = np.full((games, longest), NO_MOVE, np.int32)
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


class Planner(StatefulAgent):
    """Plans for many games at once. Its state is each game's line: an action for each position."""

    track = "planning"
    useful_only = True
    stateless = False
    default_budget = 256

    def __init__(self, game: Game, seed: int | None = None, budget: int = default_budget) -> None:
        super().__init__(game, seed)
        self.budget = checks.whole_number("budget", budget, 1, MAX_BUDGET)

    def init(self, seeds: Ints) -> Array:
        return np.full(len(seeds), {})

    def step(self, state: Any, observations: Array, masks: Masks, keys: Ints) -> tuple[Ints, Array]:
        positions = _names(observations)
        if astray := [row for row, position in enumerate(positions) if position not in state[row]]:
            state[astray] = self.plan(observations[astray], keys[astray])
        planned = np.array([state[row].get(at, NO_MOVE) for row, at in enumerate(positions)])
        allowed = (planned != NO_MOVE) & (masks[np.arange(len(masks)), planned] != 0)
        return np.where(allowed, planned, choose_uniformly(masks, keys)), state

    def _actor_for(self, rows: int) -> Actor:
        if self._actor is not None and self._actor.games != rows:
            self.reset()  # a line can be found again
        return super()._actor_for(rows)

    def plan(self, observations: Array, keys: Ints) -> list[dict[bytes, int]]:
        """For each row, the action in each position along its best line."""
        table, compact = Table.of_observation(observations[0]), self.form == "compact"
        sim = simulator(PILE_ON.env_id, **table.sizes, mask="useful", compact=compact)
        states = sim.determinize(observations, seed=0)
        rows = np.flatnonzero(~sim.ended(states))
        states = states[rows]
        best = BestLines(len(observations), round(_LONGEST * table.step_limit))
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

    def _search(self, sim: Any, states: States, games: Ints, keys: Ints, best: BestLines) -> None:
        """Offer lines from each of `states`. `games` has its row in `keys` and in `best`."""
        raise NotImplementedError

    def _step(self, sim: Simulator, states: States, actions: Array) -> tuple[States, Array, Array]:
        self.simulated_steps += len(states)
        return sim.step(states, actions)


def _names(observations: Array) -> list[bytes]:
    return [row.tobytes() for row in observations.astype(np.int8)]
