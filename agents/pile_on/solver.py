"""The exact solver of Pile-On as an agent. `agents` exports `solve` and `difficulty` from here."""

import contextlib

import numpy as np

from ...envs.core.arrays import Array, Ints, Masks
from ...envs.games import Game
from ...envs.pile_on.deals import games_at
from ...envs.pile_on.difficulty import difficulty
from ...envs.pile_on.solver import LIMIT, SearchLimitError, any_plan, shortest_plan, solve
from ...envs.pile_on.stepping import step_one
from ...envs.pile_on.table import Table
from ..base import Agent
from .heuristics import TipsAgent

__all__ = ["SolverAgent", "difficulty", "solve"]

_LARGE_TABLE_LIMIT = 1_000_000  # where many a search for a shortest win never ends


class SolverAgent(Agent):
    """Plays a shortest win, or past the search's limit any win. With no win it plays as `tips`.

    A position that the search cannot decide is refused.
    """

    track = "exact"

    def __init__(self, game: Game, seed: int | None = None) -> None:
        super().__init__(game, seed)
        self._fallback = TipsAgent(game)
        self._plans: dict[bytes, Ints] = {}  # for the positions that its last moves lead to

    def reset(self, seed: int | None = None) -> None:
        super().reset(seed)
        self._plans = {}

    def _choose(self, observations: Array, masks: Masks, keys: Ints) -> Ints:
        actions = self._fallback.step(None, observations, masks, keys)[0]
        plans, self._plans = self._plans, {}
        after, next_mask = np.empty_like(observations[0]), np.empty(masks.shape[1], np.int8)
        for row, seen in enumerate(observations):
            games, plan = games_at(seen[None]), plans.get(seen.tobytes())
            if plan is None:
                won, plan = any_plan(games)
                limit = LIMIT if Table.of_game(games[0]).classic else _LARGE_TABLE_LIMIT
                with contextlib.suppress(SearchLimitError):
                    plan = shortest_plan(games, limit)[1] if won else plan
            if len(plan) and not masks[row, plan[0]]:
                plan = any_plan(games)[1]  # which needs only useful moves
            if len(plan) and not masks[row, plan[0]]:
                continue
            actions[row] = plan[0] if len(plan) else actions[row]
            step_one(games, int(actions[row]), False, False, after, next_mask)
            self._plans[after.tobytes()] = plan[1:]  # a game with no win needs no further search
        return actions
