"""Tables of Steal the Pile for training: of mixed sizes, against past snapshots and heuristics."""

from typing import Any

from ....envs.core.arrays import Array
from ....envs.core.engine import Outputs
from ....envs.kernels.jit import kernel
from ....envs.steal_the_pile import rules
from ....envs.steal_the_pile.engine import StealThePileEngine


@kernel
def _add_card_rewards(games: Array, weight: float, rewards: Array) -> None:
    for row in range(len(games)):
        rewards[row] += weight * rules.outcome(games[row], games[row].seat, True)[2]


class MixedTables(StealThePileEngine):
    """Each game has its own table size, and is padded with zeros to the largest one.

    The reward is the learner's own for a win, plus `cards_weight` times its reward for cards.
    """

    def __init__(self, num_games: int, cards_weight: float, **options: Any) -> None:
        super().__init__(num_games, **options)
        self.cards_weight = cards_weight

    def _report(self, games: Array, outputs: Outputs) -> None:
        super()._report(games, outputs)
        _add_card_rewards(games, self.cards_weight, outputs.rewards)
