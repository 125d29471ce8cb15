"""The `rollout` agent of Pile-On: Monte Carlo search with playouts of `tips`."""

from typing import Any

import numpy as np

from ...envs.core.arrays import Array, Ints
from ...envs.core.states import States
from ...envs.kernels.prng import derive_each
from ..uniform import choose_uniformly
from .heuristics import TipsAgent
from .planning import NO_MOVE, BestLines, Planner

_ROUND = 4  # playouts of a game between two looks at whether one has won
_STRAY = 4  # `tips` alone would repeat itself, so one move in so many is a random one


class RolloutAgent(Planner):
    """Makes up to `budget` playouts before each move, and follows the best one that it has seen.

    A playout begins with a random useful move. The first one that wins ends the search.
    """

    handmade_inputs = True

    def _search(self, sim: Any, states: States, games: Ints, keys: Ints, best: BestLines) -> None:
        gained = np.zeros(len(games))
        for depth in range(best.longest):
            for first in range(0, self.budget, _ROUND):
                rows = np.flatnonzero(~best.won[games])
                if not len(rows):
                    break
                numbers = np.arange(first, min(first + _ROUND, self.budget)) + depth * self.budget
                playout_keys = derive_each(keys[games[rows]], 0)[:, None] + numbers
                rows = np.repeat(rows, len(numbers))
                moves = best.moves[games[rows]]
                returns, won = self._play_out(sim, states[rows], playout_keys.ravel(), moves, depth)
                best.offer(games[rows], moves, gained[rows] + returns, won)
            going = ~best.won[games] & (best.moves[games, depth] != NO_MOVE)
            states, rewards, ended = self._step(sim, states[going], best.moves[games[going], depth])
            states, games = states[~ended], games[going][~ended]
            gained = (gained[going] + rewards)[~ended]
            if not len(games):
                return

    def _play_out(
        self, sim: Any, states: States, keys: Ints, moves: Array, start: int
    ) -> tuple[Array, Array]:
        """Fill in `moves` from column `start` on. Gives the returns, and which games were won."""
        tips, rows = TipsAgent(self.game, 0), np.arange(len(states))
        returns, won = np.zeros(len(rows)), np.zeros(len(rows), np.bool_)
        moves[:, start:] = NO_MOVE
        for depth in range(start, moves.shape[1]):
            observations, masks = sim.observe(states)
            step_keys = derive_each(keys[rows], depth)
            actions = tips.step(None, observations, masks, step_keys)[0]
            stray = (step_keys % _STRAY == 0) | (depth == start)
            actions[stray] = choose_uniformly(masks[stray], step_keys[stray])
            states, rewards, ended = self._step(sim, states, actions)
            moves[rows, depth], won[rows] = actions, sim.won(states)
            returns[rows] += rewards
            states, rows = states[~ended], rows[~ended]
            if not len(rows):
                break
        return returns, won
