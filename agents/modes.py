"""How a learned policy picks its moves: greedily, by sampling, or greedily until it would loop."""

import copy
import functools

import numpy as np

from ..envs.core import checks
from ..envs.core.arrays import Array, Ints
from .base import Agent

_PLAIN_SAMPLES = 4  # repeats of a position in which the policy samples at temperature 1


class LearnedAgent(Agent):
    """An agent whose `deterministic` is True, False, or None for greedy until a repeat."""

    deterministic: bool | None = None

    @property
    def _avoids_loops(self) -> bool:
        return self.deterministic is None and self.game.repeats

    def _mode(self) -> str:
        if self._avoids_loops:
            return "greedy-until-repeat"
        return "sample" if self.deterministic is False else "greedy"


def in_mode(agent: Agent, deterministic: bool | None, name: str = "this policy") -> Agent:
    """A copy of the agent that plays its best move or samples. None leaves it as it is."""
    if deterministic is None:
        return agent
    if not isinstance(agent, LearnedAgent):
        raise ValueError(
            f"{name} chooses its own moves, so deterministic (--deterministic, --sample) cannot "
            "apply: leave it out, or give a network's logits to agents.from_logits"
        )
    changed = copy.copy(agent)
    changed.deterministic = checks.flag("deterministic", deterministic)
    changed.reset()
    return changed


def new_visits(seats: int) -> Array:
    """For each seat, how often each position has been repeated."""
    return np.fromiter(({} for _ in range(seats)), object, seats)


def visit(visits: Array, observations: Array) -> Array:
    """Count these positions, and return the temperature to sample at: 0 on a first visit.

    After a few repeats it doubles with each one, so that even a sharply peaked policy gets out.
    """
    seen_before = []
    for counts, position in zip(visits, row_hashes(observations).tolist(), strict=True):
        counts[position] = counts.get(position, -1) + 1
        seen_before.append(counts[position])
    repeats = np.array(seen_before, float)
    temperatures: Array = (repeats > 0) * 2 ** (repeats - _PLAIN_SAMPLES).clip(0, 20)
    return temperatures


def row_hashes(observations: Array) -> Ints:
    """A 64-bit hash of each row."""
    if observations.dtype.kind == "f":
        observations = observations.astype(np.float32, copy=False).view(np.int32)
    hashes: Ints = observations @ _factors(observations.shape[1])
    return hashes


@functools.cache
def _factors(size: int) -> Ints:
    return np.random.default_rng(0).integers(2**63, size=size)
