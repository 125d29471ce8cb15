"""The chance of each move of any agent, at nodes of the game tree."""

from typing import NamedTuple

import numpy as np

from ...envs.core import checks
from ...envs.core.arrays import Array, Ints, Masks
from ...envs.steal_the_pile.simulator import CHANCE, GameTree
from ..base import Agent

SAMPLES = 32
_PROBES = 30_000  # so many first answers are doubted in full; later ones are asked for twice
_SLOTS = 4096
_ROUNDING = 1e-5  # of a float32 network, whose results vary with the batch
_STRAY = 1e-9  # the weight of an answer after other own moves than the node's


class _Turn(NamedTuple):
    observations: Array
    masks: Masks
    actions: Ints  # those that were played, if the turn is past

    def rows(self, rows: Ints) -> "_Turn":
        return _Turn._make(part[rows] for part in self)


class MoveChances:
    """Takes an agent's probabilities, or else asks it for its move again and again.

    A memory cannot be forked, so for each answer a fresh one is led through the seat's past turns.
    An action outside the space counts as an illegal one inside it.
    """

    def __init__(
        self, agent: Agent, tree: GameTree, history: bool, samples: int, seed: int
    ) -> None:
        self._agent, self._tree = agent, tree
        self._history = history if agent.form is None else agent.form == "history"
        self._samples = checks.whole_number("samples", samples, 2, 100_000)
        self._random = np.random.default_rng(seed)
        remembers = agent.seats(1, 1).remembers
        self.forgets = not (remembers or self._history)  # so its moves follow from the table alone
        # An object that is its own memory gets one slot, so that it need not be copied.
        self._slots = np.arange(1 if remembers and agent.concurrency else _SLOTS)
        self._seats = agent.seats(len(self._slots), 1)
        self._answers = 0
        self._given = self._varies = False

    @property
    def taken_as(self) -> str:
        """How the answers so far were found."""
        if self._varies:
            return "sampled"
        if not self._given:
            return "deterministic"
        return "probabilities" if self._agent.exact_probabilities else "estimated"

    def at(self, nodes: Array) -> Array:
        """A row for each node. All must be equally deep, with a seat on turn."""
        now = self._turn(nodes, nodes["turn"][0])
        if self.forgets:
            distinct, inverse = _distinct(now.observations)
            return self._mean_answer([now.rows(distinct)])[inverse]
        return self._mean_answer([*(self._past_turns(nodes) if self._seats.remembers else ()), now])

    def _turn(self, nodes: Array, seat: Ints, actions: Ints | None = None) -> _Turn:
        actions = np.zeros(len(nodes), np.int64) if actions is None else actions
        return _Turn(*self._tree.observe(nodes, seat, self._history), actions)

    def _past_turns(self, nodes: Array) -> list[_Turn]:
        tree, seat, turns = self._tree, nodes["turn"][0], []
        earlier, rows = tree.root(), np.zeros(len(nodes), np.int64)
        while (move := earlier["moves"][0]) < nodes["moves"][0]:
            if (actor := tree.actors(earlier[:1])[0]) == CHANCE:
                choices = nodes["deck"][:, earlier["dealt"][0]] - 1
            else:
                choices = nodes["history"][:, move]
            if actor == seat:
                turns.append(self._turn(earlier, seat, choices))
            earlier, rows = tree.children(earlier, rows, choices), np.arange(len(nodes))
        return turns

    def _mean_answer(self, turns: list[_Turn]) -> Array:
        first, weights = self._answer(turns)
        if self._given and not self._seats.remembers:
            return first
        sums, rows = first * weights, np.arange(len(first))
        for draw in range(1, self._samples):
            if draw == 2:
                rows = np.flatnonzero(turns[-1].masks.sum(1) > 1)
                turns = [turn.rows(rows) for turn in turns]
            if draw >= 2 and not (len(rows) and (self._varies or self._answers < _PROBES)):
                break
            chances, weights = self._answer(turns)
            self._varies |= bool(np.abs(chances - first[rows]).max() > _ROUNDING)
            sums[rows] += chances * weights
        mean: Array = sums / sums.sum(1, keepdims=True)
        return mean

    def _answer(self, turns: list[_Turn]) -> tuple[Array, Array]:
        """Chances for the last turn from a fresh start, and the weight that they deserve."""
        now = turns[-1]
        count, width = now.masks.shape
        probing = self._answers < _PROBES and self._agent.exact_probabilities
        self._answers += count
        try:
            chosen, given = self._ask(turns, probing)
        except Exception as error:
            raise ValueError(f"the policy raised {type(error).__name__}: {error}") from error
        *past, last = chosen
        fits = np.all([each == turn.actions for each, turn in zip(past, turns, strict=False)], 0)
        last = np.where((last < 0) | (last >= width), now.masks.argmin(1), last)
        self._given = bool(given)
        chances = _checked(np.concatenate(given), now.masks) if given else np.eye(width)[last]
        for action in last[chances[np.arange(count), last] == 0][:1] if probing else ():
            raise ValueError(
                f"the policy played action {action}, to which its probabilities give no chance"
            )
        return chances, np.where(fits, 1, _STRAY).reshape(-1, 1)

    def _ask(self, turns: list[_Turn], probing: bool) -> tuple[Ints, list[Array]]:
        """The action at each turn, and any probabilities for the last, in blocks of rows."""
        count, seats = len(turns[0].masks), self._seats
        seeds = self._random.integers(2**32, size=count)
        keys = self._random.integers(2**63, size=(len(turns), count))
        chosen, given = np.zeros(keys.shape, np.int64), []
        for start in range(0, count, len(self._slots)):
            rows, slots = slice(start, start + len(self._slots)), self._slots[: count - start]
            seats.start(slots, seeds[rows])
            for index, turn in enumerate(turns):
                seen = slots, turn.observations[rows], turn.masks[rows]
                if turn is turns[-1] and (chances := seats.probabilities(*seen)) is not None:
                    given.append(chances)
                    if not probing:
                        break
                actions = seats.choose(*seen, keys[index, rows])
                chosen[index, rows] = checks.action_array(actions, len(slots))
        return chosen, given


def _distinct(observations: Array) -> tuple[Ints, Ints]:
    """Rows that stand for all, and the place among them of each row's like."""
    factors = np.random.default_rng(0).integers(2**63, size=observations.shape[1])
    hashes = observations.view(np.int32) @ factors  # far faster to sort than whole rows
    _, distinct, inverse = np.unique(hashes, return_index=True, return_inverse=True)
    if np.array_equal(observations[distinct[inverse]], observations):
        return distinct, inverse
    return np.arange(len(observations)), np.arange(len(observations))


def _checked(chances: Array, masks: Masks) -> Array:
    if chances.shape != masks.shape:
        raise ValueError(
            f"the policy's probabilities must have the shape of its masks, {masks.shape}, "
            f"not {chances.shape}"
        )
    totals = chances.sum(1, np.float64, keepdims=True)
    if not ((chances >= 0).all() and (np.abs(totals - 1) < 1e-3).all()):
        raise ValueError("the policy's probabilities must be at least 0, and sum to 1 in each row")
    normalized: Array = chances / totals
    return normalized
