"""The probability of each move of any agent, at nodes of the game tree."""

from typing import NamedTuple

import numpy as np

from ...envs.core import checks
from ...envs.core.arrays import Array, Ints, Masks
from ...envs.steal_the_pile.simulator import CHANCE, GameTree
from ..base import Agent
from ..modes import row_hashes

_PROBES = 30_000  # so many first answers are sampled in full; later ones are asked for twice
_BATCH = 4096
_ROUNDING = 1e-5  # of a float32 network, whose results vary with the batch
_STRAY = 1e-9  # the weight of an answer after other own moves than the node's
_AUDITED_ROWS, _AUDITED_DRAWS = 64, 8


class _Turn(NamedTuple):
    observations: Array
    masks: Masks
    actions: Ints  # those that were played, if the turn is past


def _rows(turns: list[_Turn], rows: Ints | slice) -> list[_Turn]:
    return [_Turn._make(part[rows] for part in turn) for turn in turns]


class TreePolicy:
    """Takes an agent's probabilities, or else asks it for its move again and again.

    For each answer, a fresh recurrent state is led through the seat's past turns.

    Attributes:
        forgets: Whether the agent's moves follow from the table alone.
    """

    def __init__(
        self, agent: Agent, tree: GameTree, history: bool, samples: int, seed: int
    ) -> None:
        self._agent, self._tree = agent, tree
        self._history = history if agent.form is None else agent.form == "history"
        self._samples = checks.whole_number("samples", samples, 2, 100_000)
        self._random = np.random.default_rng(seed)
        self.forgets = not (agent.remembers or self._history)
        self._answers = 0
        self._given = self._varies = False
        self._misfit = np.zeros(2)  # the audit's statistic so far, and its variance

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
            return self._mean_answer(_rows([now], distinct))[inverse]
        return self._mean_answer([*(self._past_turns(nodes) if self._agent.remembers else ()), now])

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
        first, weights, _ = self._answer(turns)
        choices = np.flatnonzero(turns[-1].masks.sum(1) > 1)
        if self._given and self._agent.exact_probabilities and len(choices):
            self._audit(_rows(turns, self._random.permutation(choices)[:_AUDITED_ROWS]))
        if self._given and not self._agent.remembers:
            return first
        sums, rows = first * weights, np.arange(len(first))
        for draw in range(1, self._samples):
            if draw == 2:
                rows, turns = choices, _rows(turns, choices)
            if draw >= 2 and not (len(rows) and (self._varies or self._answers < _PROBES)):
                break
            answer, weights, _ = self._answer(turns)
            self._varies |= bool(np.abs(answer - first[rows]).max() > _ROUNDING)
            sums[rows] += answer * weights
        mean: Array = sums / sums.sum(1, keepdims=True)
        return mean

    def _audit(self, turns: list[_Turn]) -> None:
        """Refuse probabilities that the agent's moves do not follow.

        The product of two draws' residuals has mean 0 if they do, and a positive one otherwise.
        """
        draws = np.arange(len(turns[0].masks)).repeat(_AUDITED_DRAWS)
        stated, _, played = self._answer(_rows(turns, draws), play=True)
        residuals = (played - stated).reshape(-1, _AUDITED_DRAWS, stated.shape[1])
        squares, cubes = (stated**2).sum(1), (stated**3).sum(1)
        products = (np.square(residuals.sum(1)).sum() - np.square(residuals).sum()) / 2
        latest = products, (squares - 2 * cubes + squares**2).sum() * (_AUDITED_DRAWS - 1) / 2
        self._misfit += latest
        fits = all(
            misfit < 8 * abs(variance) ** 0.5 + 16 for misfit, variance in (latest, self._misfit)
        )
        if not (fits and stated[played > 0].all()):
            raise ValueError(
                "the policy's moves do not follow its probabilities, which must say how often "
                "it plays each action: correct or remove them"
            )

    def _answer(self, turns: list[_Turn], play: bool = False) -> tuple[Array, Array, Array]:
        """The last turn's probabilities, the weight that they deserve, and any moves, one-hot."""
        count = len(turns[0].masks)
        self._answers += count
        # An object that is its own state gets one row at a time, so that it need not be copied.
        size = 1 if self._agent.remembers and self._agent.concurrency else _BATCH
        parts = [
            self._ask(_rows(turns, slice(at, at + size)), play) for at in range(0, count, size)
        ]
        stated, fits, played = map(np.concatenate, zip(*parts, strict=True))
        return _checked(stated, turns[-1].masks), np.where(fits, 1, _STRAY)[:, None], played

    def _ask(self, turns: list[_Turn], play: bool) -> tuple[Array, Array, Array]:
        agent, (observations, masks, _) = self._agent, turns[-1]
        keys = self._random.integers(2**63, size=(len(turns), len(masks)))
        fits, played = np.ones(len(masks), np.bool_), np.zeros(masks.shape)
        try:
            state = agent.init(self._random.integers(2**32, size=len(masks)))
            for turn, turn_keys in zip(turns[:-1], keys, strict=False):
                actions, state = agent.step(state, turn.observations, turn.masks, turn_keys)
                fits &= actions == turn.actions
            stated = agent.distribution(state, observations, masks)
            if play or stated is None:
                actions = agent.step(state, observations, masks, keys[-1])[0]
                played = checks.action_array(actions, len(masks))[:, None] == range(masks.shape[1])
        except Exception as error:
            raise ValueError(f"the policy raised {type(error).__name__}: {error}") from error
        self._given = stated is not None
        if stated is None:  # an action outside the space counts as an illegal one inside it
            stated = np.where(played.any(1, keepdims=True), played, (masks == 0) / 1)
            stated = stated / stated.sum(1, keepdims=True)
        return stated, fits, played


def _distinct(observations: Array) -> tuple[Ints, Ints]:
    """One row of each distinct observation, and each row's place among those."""
    hashes = row_hashes(observations)  # far faster to sort than whole rows
    _, distinct, inverse = np.unique(hashes, return_index=True, return_inverse=True)
    if np.array_equal(observations[distinct[inverse]], observations):
        return distinct, inverse
    return np.arange(len(observations)), np.arange(len(observations))


def _checked(probabilities: Array, masks: Masks) -> Array:
    if probabilities.shape != masks.shape:
        raise ValueError(
            f"the policy's probabilities must have the shape of its masks, {masks.shape}, "
            f"not {probabilities.shape}"
        )
    if not ((probabilities >= 0).all() and (np.abs(probabilities.sum(1) - 1) < 1e-3).all()):
        raise ValueError("the policy's probabilities must be at least 0, and sum to 1 in each row")
    if probabilities[masks == 0].max(initial=0) > _STRAY:
        raise ValueError("the policy plays an illegal move, and no result may rest on a forfeit")
    legal = probabilities * (masks != 0)
    normalized: Array = legal / legal.sum(1, np.float64, keepdims=True)
    return normalized
