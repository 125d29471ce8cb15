"""The exact solver of Pile-On as an agent. `agents` exports `solve` and `difficulty` from here."""

import numpy as np

from ...envs.core.arrays import Array, Ints, Masks
from ...envs.games import Game
from ...envs.pile_on.deals import games_at
from ...envs.pile_on.difficulty import difficulty
from ...envs.pile_on.solver import SearchLimitError, any_plan, shortest_plan, solve
from ...envs.pile_on.stepping import step_one
from ..base import Agent
from .heuristics import TipsAgent

__all__ = ["SolverAgent", "difficulty", "solve"]


class SolverAgent(Agent):
    """Plays a shortest win, or past the search's limit any win. With no win it plays as `tips`."""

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
                try:
                    plan = shortest_plan(games)[1]
                except SearchLimitError:
                    plan = any_plan(games)[1].copy()
            if len(plan) and not masks[row, plan[0]]:
                plan = any_plan(games)[1].copy()  # which needs only useful moves
            if len(plan) and masks[row, plan[0]]:
                actions[row] = plan[0]
                step_one(games, int(plan[0]), False, False, after, next_mask)
                self._plans[after.tobytes()] = plan[1:]
        return actions
