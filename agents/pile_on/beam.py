"""The `beam` agent of Pile-On: a search along the lines that a network finds most likely."""

from typing import Any

import numpy as np

from ...envs.core.arrays import Array, Ints, Masks
from ...envs.core.states import States
from ...envs.games import Game
from ...envs.kernels.prng import derive_each
from ...envs.pile_on.table import MAX_CAPACITY, Table
from ..base import Agent
from ..digests import digest
from .planning import BestLines, Planner

_WIDENING = 4
_ROWS = 2048  # positions that are searched together


class BeamAgent(Planner):
    """At each depth it keeps the most likely lines that lead to new positions.

    Its guide is an agent with `probabilities`.
    """

    default_guide = "student"

    def __init__(self, game: Game, seed: int | None, *, guide: Agent, **budget: int) -> None:
        super().__init__(game, seed, **budget)
        self._guide = guide
        self.form = "compact" if guide.form == "compact" else "plain"
        self.handmade_inputs, self.trained_steps = guide.handmade_inputs, guide.trained_steps
        self.trained_on_test_deals = guide.trained_on_test_deals
        self.trained_on = guide.trained_on

    def _digest(self) -> str | None:
        return digest(type(self), self._guide.identity()["digest"])

    def _search(self, sim: Any, states: States, games: Ints, keys: Ints, best: BestLines) -> None:
        narrower = (_WIDENING**power for power in range(self.budget.bit_length()))
        for width in sorted({min(each, self.budget) for each in narrower} | {self.budget}):
            rows, size = np.flatnonzero(~best.won[games]), max(1, _ROWS // width)
            for part in (rows[at : at + size] for at in range(0, len(rows), size)):
                self._sweep(sim, states[part], games[part], width, best)

    def _sweep(self, sim: Any, states: States, games: Ints, width: int, best: BestLines) -> None:
        scores, returns = np.zeros(len(games)), np.zeros(len(games))
        lines = np.empty((len(games), 0), np.int32)
        seen: set[int] = set()
        for _ in range(best.longest):
            if not len(games):
                return
            observations, masks = sim.observe(states)
            kept = _first_new(_positions(observations, games), games, width, seen)
            if not len(kept):
                return
            priors = self._priors(observations[kept], masks[kept])
            parents, actions = np.nonzero(priors)
            # Rounded, so that a network's last digits decide no tie.
            steps, parents = np.round(1e4 * np.log(priors[parents, actions])), kept[parents]
            scores = scores[parents] + steps
            order = np.lexsort((-scores, games[parents]))
            parents, actions, scores = parents[order], actions[order], scores[order]
            states, rewards, ended = self._step(sim, states[parents], actions)
            games, returns = games[parents], returns[parents] + rewards
            lines = np.column_stack([lines[parents], actions.astype(np.int32)])
            best.offer(games[ended], lines[ended], returns[ended], sim.won(states)[ended])
            on = ~ended & ~best.won[games]
            states, games, lines = states[on], games[on], lines[on]
            scores, returns = scores[on], returns[on]

    def _priors(self, observations: Array, masks: Masks) -> Array:
        priors = masks.astype(np.float64)
        if len(asked := np.flatnonzero(masks.sum(1) > 1)):  # a forced move needs no network
            self.network_evaluations += len(asked)
            if (found := self._guide.probabilities(observations[asked], masks[asked])) is None:
                raise ValueError("an agent that gives no move probabilities cannot guide a beam")
            priors[asked] = found
        return priors


def _positions(observations: Array, games: Ints) -> Ints:
    """A hash of each game's position, whatever the order of its piles."""
    table = Table.of_observation(observations[0])
    slots = np.zeros((len(games), table.places, MAX_CAPACITY), np.int8)
    slots[:, :, : table.capacity] = observations.reshape(len(games), table.places, -1)
    piles = slots.view(np.int64)[:, :, 0] + derive_each(games, 0)[:, None]
    hashes: Ints = derive_each(piles.ravel(), 0).reshape(piles.shape).sum(1)
    return hashes


def _first_new(positions: Ints, games: Ints, width: int, seen: set[int]) -> Ints:
    """The rows of each game's first `width` positions that are not in `seen`. They are added."""
    kept, room = [], dict.fromkeys(games.tolist(), width)
    for row, (position, game) in enumerate(zip(positions.tolist(), games.tolist(), strict=True)):
        if room[game] and position not in seen:
            room[game] -= 1
            seen.add(position)
            kept.append(row)
    return np.array(kept, np.int64)
