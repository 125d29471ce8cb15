"""The `beam` agent of Pile-On: a search along the lines that a network finds most likely."""

from typing import Any

import numpy as np

from ...envs.core.arrays import Array, Ints, Masks
from ...envs.core.states import States
from ...envs.games import Game
from ...envs.kernels.prng import derive_each
from ...envs.pile_on.rules import PILE
from ..base import Agent
from ..digests import digest
from .planning import LONGEST, BestLines, Planner

_WIDENING = 4
_ROWS = 2048  # positions that are searched together


class BeamAgent(Planner):
    """At each depth it keeps the most likely lines that lead to new positions.

    Its guide is an agent with `probabilities`, or a function of observations and masks to logits.
    """

    default_guide = "student"

    def __init__(self, game: Game, seed: int | None, *, guide: Any, **budget: int) -> None:
        super().__init__(game, seed, **budget)
        self._guide = guide
        self.form = "compact" if getattr(guide, "form", None) == "compact" else "plain"
        self.handmade_inputs = getattr(guide, "handmade_inputs", False) is True
        self.trained_on_test_deals = getattr(guide, "trained_on_test_deals", False) is True

    def _digest(self) -> str:
        guide = self._guide
        return digest(type(self), guide.identity()["digest"] if isinstance(guide, Agent) else guide)

    def _search(self, sim: Any, states: States, games: Ints, keys: Ints, best: BestLines) -> None:
        narrower = (_WIDENING**power for power in range(self.budget.bit_length()))
        for width in sorted({min(each, self.budget) for each in narrower} | {self.budget}):
            rows, size = np.flatnonzero(~best.won[games]), max(1, _ROWS // width)
            for part in (rows[at : at + size] for at in range(0, len(rows), size)):
                self._sweep(sim, states[part], games[part], width, best)

    def _sweep(self, sim: Any, states: States, games: Ints, width: int, best: BestLines) -> None:
        scores, returns = np.zeros(len(games)), np.zeros(len(games))
        lines = np.empty((len(games), 0), np.int16)
        seen: set[int] = set()
        for _ in range(LONGEST):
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
            lines = np.column_stack([lines[parents], actions.astype(np.int16)])
            best.offer(games[ended], lines[ended], returns[ended], sim.won(states)[ended])
            on = ~ended & ~best.won[games]
            states, games, lines = states[on], games[on], lines[on]
            scores, returns = scores[on], returns[on]

    def _priors(self, observations: Array, masks: Masks) -> Array:
        priors = masks.astype(np.float64)
        if len(asked := np.flatnonzero(masks.sum(1) > 1)):  # a forced move needs no network
            self.network_evaluations += len(asked)
            priors[asked] = _ask(self._guide, observations[asked], masks[asked])
        return priors


def _positions(observations: Array, games: Ints) -> Ints:
    """A hash of each game's position, whatever the order of its piles."""
    piles = observations.astype(np.int8).view(np.uint32) + (games[:, None] << (8 * PILE))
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


def _ask(guide: Any, observations: Array, masks: Masks) -> Array:
    if isinstance(guide, Agent):
        if (probabilities := guide.probabilities(observations, masks)) is None:
            raise ValueError("this agent gives no move probabilities, so it cannot guide a beam")
        return probabilities
    logits = np.asarray(guide(observations, masks.copy()), np.float64)
    if logits.shape != masks.shape:
        raise ValueError(f"a guide must return logits of shape {masks.shape}, not {logits.shape}")
    logits = np.where(masks, logits, -np.inf)
    if not np.isfinite(logits.max(1)).all():
        raise ValueError("the guide returned logits that are not finite")
    odds: Array = np.exp(logits - logits.max(1, keepdims=True))
    odds /= odds.sum(1, keepdims=True)
    return odds
