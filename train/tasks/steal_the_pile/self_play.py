"""Tables of Steal the Pile for training: of mixed sizes, against past snapshots and heuristics."""

import time
from collections.abc import Sequence
from typing import Any

import numpy as np
from torch import Tensor

from ....agents.base import Agent
from ....agents.neural.weights import build_agent
from ....envs.core.arrays import Array, Ints, Masks
from ....envs.core.engine import Outputs
from ....envs.games import STEAL_THE_PILE
from ....envs.kernels.jit import kernel
from ....envs.steal_the_pile import rules
from ....envs.steal_the_pile.engine import Opponent, StealThePileEngine

_LATEST_SHARE = 0.5  # of the rollouts; the others meet any snapshot of the pool


class SnapshotPool(Agent):
    """Plays as one past snapshot of the learner at a time, so that its moves form one batch."""

    def __init__(self, network: dict[str, Any], size: int) -> None:
        super().__init__(STEAL_THE_PILE)
        self.snapshots: list[dict[str, Tensor]] = []
        self.seconds = 0.0  # spent on moves
        self._network = network
        self._size = size

    def add(self, weights: dict[str, Tensor]) -> None:
        self.snapshots = [*self.snapshots, weights][-self._size :]

    def draw(self, random: np.random.Generator) -> None:
        index = -1 if random.random() < _LATEST_SHARE else random.integers(len(self.snapshots))
        weights = self.snapshots[index]
        self._playing = build_agent(self.game, weights, self._network, deterministic=False)

    def choose(self, observations: Array, masks: Masks, keys: Ints) -> Ints:
        started = time.perf_counter()
        actions = self._playing.choose(observations, masks, keys)
        self.seconds += time.perf_counter() - started
        return actions


@kernel
def _add_card_rewards(games: Array, weight: float, rewards: Array) -> None:
    for row in range(len(games)):
        rewards[row] += weight * rules.outcome(games[row], games[row].seat, True)[2]


class MixedTables(StealThePileEngine):
    """Each game has its own table size, and is padded with zeros to the largest one.

    The reward is the learner's own for a win, plus `cards_weight` times its reward for cards.
    """

    def __init__(
        self,
        num_games: int,
        players: Sequence[int],
        opponents: Sequence[Opponent],
        cards_weight: float,
    ) -> None:
        super().__init__(num_games, opponents=opponents, players=max(players))
        self.cards_weight = cards_weight
        self.games["players"] = np.resize(players, num_games)
        self.games["decks"] = np.resize([rules.usual_decks(each) for each in players], num_games)

    def _report(self, games: Array, outputs: Outputs) -> None:
        super()._report(games, outputs)
        _add_card_rewards(games, self.cards_weight, outputs.rewards)
