"""The learner's past selves, as an opponent."""

import time

import numpy as np
from torch import Tensor

from ...agents.base import Agent
from ...agents.neural.agent import NetworkAgent
from ...envs.core.arrays import Array, Ints, Masks

_LATEST_SHARE = 0.5  # of the rollouts; the others meet any snapshot of the pool


class SnapshotPool(Agent):
    """Plays as one past snapshot of the learner at a time, so that its moves form one batch."""

    def __init__(self, player: NetworkAgent, size: int) -> None:
        super().__init__(player.game)
        self.snapshots: list[dict[str, Tensor]] = []
        self.seconds = 0.0  # spent on moves
        self.form = player.form
        self._playing = player
        self._size = size

    def add(self, weights: dict[str, Tensor]) -> None:
        self.snapshots = [*self.snapshots, weights][-self._size :]

    def draw(self, random: np.random.Generator) -> None:
        index = -1 if random.random() < _LATEST_SHARE else random.integers(len(self.snapshots))
        self._playing.network.load_state_dict(self.snapshots[index])

    def choose(self, observations: Array, masks: Masks, keys: Ints) -> Ints:
        started = time.perf_counter()
        actions = self._playing.choose(observations, masks, keys)
        self.seconds += time.perf_counter() - started
        return actions
