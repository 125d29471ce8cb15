"""Learning Pile-On from a search's verdicts alone, with no rewards."""

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from ....agents.neural.base import RULED_OUT
from ....agents.pile_on.v2.network import DigNetwork
from ...config import TrainConfig
from ...learning.learner import Learner
from .lessons import Lessons, make_lessons

_WARM_UP = 2  # updates in which the learning rate rises
_COOL_DOWN = 0.7  # the share of a run in which it falls
_CORRECTION = 0.3  # the power of the weights that make up for the teacher's choice of positions
_USUAL_DIGS = 8  # that a position offers


class Imitation(Learner):
    """A step is one position of the teacher's. It trains `DigNetwork`, or a subclass of it."""

    def __init__(self, config: TrainConfig) -> None:
        super().__init__(config)
        if not isinstance(self.network, DigNetwork):
            raise ValueError(
                "imitation teaches which pile to dig, so it needs network_version 2 or a subclass "
                "of its DigNetwork; ppo gives the solver's verdicts to any network"
            )

    def learning_rate(self) -> float:
        rising = (self.steps / self.config.rollout_size + 1) / _WARM_UP
        falling = (1 - self.steps / self.config.total_steps) / _COOL_DOWN
        return self.config.learning_rate * min(rising, 1, falling)

    def begin(self, random: np.random.Generator) -> None:
        self._random = random

    def update(self) -> dict[str, float]:
        config = self.config
        hard = round(config.one_space_share * config.rollout_size)
        tables = [
            make_lessons(count, config.ranks, spaces, int(self._random.integers(2**62)))
            for count, spaces in ((config.rollout_size - hard, config.spaces), (hard, 1))
            if count
        ]
        figures = []
        for _ in range(config.epochs):
            batches = [batch for lessons in tables for batch in self._shuffled(lessons)]
            figures += [
                self._learn_from(batches[i]) for i in self._random.permutation(len(batches))
            ]
        return {name: float(np.mean([each[name] for each in figures])) for name in figures[0]}

    def _shuffled(self, lessons: Lessons) -> list[Lessons]:
        order = self._random.permutation(len(lessons.safe))
        parts = np.array_split(order, max(1, round(len(order) / self.config.batch_size)))
        return [Lessons._make(each[rows] for each in lessons) for rows in parts]

    def _learn_from(self, batch: Lessons) -> dict[str, float]:
        logits, actions, _, verdicts = self.score(batch.observations)
        assert verdicts is not None
        places, chances = (torch.from_numpy(each).to(self.device) for each in batch[1:])
        offered = actions > 0
        sources = actions // batch.observations.shape[1]  # which has PILE entries a place
        safe = offered & (places[:, None] >> sources & 1).bool()
        # Any safe dig will do, so the policy is not asked to spread its choice over them.
        choosing = logits.logsumexp(1) - logits.masked_fill(~safe, RULED_OUT).logsumexp(1)
        errors = binary_cross_entropy_with_logits(verdicts, safe.float(), reduction="none")
        predicting = (errors * offered).sum(1) / _USUAL_DIGS
        losses = choosing + self.config.verdict_weight * predicting
        self.descend((losses * chances**-_CORRECTION).mean())
        return {
            "choice_loss": choosing.mean().item(),
            "verdict_loss": predicting.mean().item(),
            "mistakes": 1 - safe.gather(1, logits.argmax(1, keepdim=True)).float().mean().item(),
        }
