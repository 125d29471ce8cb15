"""The `beam` agent of Pile-On: a search along the lines that a network finds most likely."""

import functools
import os
from typing import Any

import numpy as np
from scipy.special import softmax

from ...envs.core.arrays import Array, Ints, Masks
from ...envs.core.states import States
from ...envs.games import PILE_ON, Game
from ...envs.kernels.prng import derive_each
from ...envs.pile_on.rules import PILE
from ..base import Agent
from ..loading import load
from .planning import LONGEST, BestLines, Planner

GUIDE = "student"

_WIDENING = 4
_ROWS = 2048  # positions that are searched together


def beam(
    guide: Any = GUIDE, budget: int | None = None, seed: int | None = None, *, trust: bool = False
) -> "BeamAgent":
    """Pile-On's `beam` agent with a network of your choice.

    Args:
        guide: A shipped name, a run folder, a weights file, an SB3 model, or a function
            `f(observations, action_masks) -> logits` on batches, with a logit for each action. For
            results that do not depend on the batch size, let a function compute in float64.
        budget: The widest beam. The search tries widths 1, 4, 16 and so on until one wins.
        seed: Decides the moves in a game that is lost already.
        trust: Allows an SB3 `.zip`, or weights of a user's network, to be opened.
    """
    if isinstance(guide, str | os.PathLike):
        guide = load(PILE_ON, guide, 0, deterministic=False, trust=trust)
    return BeamAgent(PILE_ON, seed, budget, guide)


class BeamAgent(Planner):
    """At each depth it keeps the most likely lines that lead to new positions."""

    default_budget = 256

    def __init__(
        self, game: Game, seed: int | None = None, budget: int | None = None, guide: Any = GUIDE
    ) -> None:
        super().__init__(game, seed, budget)
        if callable(guide):
            self._guide = functools.partial(_softmax_of, guide)
        else:
            guide = load(game, guide, deterministic=False)
            self._guide = functools.partial(_probabilities_of, guide)
        self.form = "compact" if getattr(guide, "form", None) == "compact" else "plain"
        self.handmade_inputs = getattr(guide, "handmade_inputs", False) is True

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
            chances = self._chances_of(observations[kept], masks[kept])
            parents, actions = np.nonzero(chances)
            # Rounded, so that a network's last digits decide no tie.
            steps, parents = np.round(1e4 * np.log(chances[parents, actions])), kept[parents]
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

    def _chances_of(self, observations: Array, masks: Masks) -> Array:
        chances = masks.astype(np.float64)
        if len(asked := np.flatnonzero(masks.sum(1) > 1)):  # a forced move needs no network
            self.network_evaluations += len(asked)
            chances[asked] = self._guide(observations[asked], masks[asked])
        return chances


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


def _probabilities_of(guide: Agent, observations: Array, masks: Masks) -> Array:
    chances = guide.probabilities(observations, masks)
    if chances is None:
        raise ValueError(
            f"a {type(guide).__name__} gives no move probabilities, so it cannot guide a beam"
        )
    return chances


def _softmax_of(guide: Any, observations: Array, masks: Masks) -> Array:
    logits = np.asarray(guide(observations, masks.copy()), np.float64)
    if logits.shape != masks.shape:
        raise ValueError(f"a guide must return logits of shape {masks.shape}, not {logits.shape}")
    logits = np.where(masks, logits, -np.inf)
    if not np.isfinite(logits.max(1)).all():
        raise ValueError("the guide returned logits that are not finite")
    chances: Array = softmax(logits, 1)
    return chances
