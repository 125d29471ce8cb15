"""Learning Pile-On from solvability labels alone, with no rewards."""

import numpy as np
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from ....agents.neural.base import RULED_OUT
from ....agents.neural.weights import Tensors
from ....agents.pile_on.v2.network import DigNetwork
from ....envs.pile_on.table import Table
from ...configs.config import TrainConfig
from ...learning.learner import Learner, Metrics
from ...learning.model import Model
from .expert import labelled_positions
from .settings import ImitationSettings, LabelSettings, TableSettings

_WARM_UP = 2  # updates in which the learning rate rises
_CORRECTION = 0.3  # the power of the weights that make up for the expert's choice of positions
_USUAL_DIGS = 8  # that a position offers


class Imitation(Learner):
    """Trains `DigNetwork`, or a subclass of it. A step is one labelled position."""

    def __init__(self, config: TrainConfig) -> None:
        options = config.tables()[0] | {"compact": False}
        Table.of_options(options).require_classic("imitation")
        model = Model(config, options, useful_only=True)
        if not isinstance(model.network, DigNetwork):
            raise ValueError(
                "imitation learns which pile to dig, so it needs network_version 2 or a subclass "
                "of its DigNetwork; ppo gives the solver's labels to any network"
            )
        super().__init__(config, model)
        self._table = config[TableSettings]
        self._label_weight = config[LabelSettings].verdict_weight
        self._one_space_share = config[ImitationSettings].one_space_share
        if self._one_space_share:
            self.tables.append(self.tables[0] | {"spaces": 1})

    def learning_rate(self) -> float:
        rising = (self.steps / self.run.rollout_size + 1) / _WARM_UP
        return min(super().learning_rate(), self.optim.learning_rate * rising)

    def update(self, steps: int, random: np.random.Generator) -> Metrics:
        table, hard = self._table, round(self._one_space_share * steps)
        data = [
            labelled_positions(count, table.ranks, spaces, int(random.integers(2**62)))
            for count, spaces in ((steps - hard, table.spaces), (hard, 1))
            if count
        ]
        batches = []
        for _ in range(self.optim.epochs):
            epoch = [
                [self.model.tensor(column[rows]) for column in each]
                for each in data
                for rows in self.minibatches(len(each.safe), random)
            ]
            batches += [epoch[i] for i in random.permutation(len(epoch))]
        return self.optimise(batches)

    def loss(self, *columns: Tensor) -> tuple[Tensor, Tensors]:
        observations, places, probabilities = columns
        logits, actions, _, predictions = self.model(observations)
        assert predictions is not None
        offered = actions > 0
        sources = actions // observations.shape[1]  # which has PILE entries a place
        safe = offered & (places[:, None] >> sources & 1).bool()
        # Any safe dig will do, so the policy is not asked to spread its choice over them.
        choosing = logits.logsumexp(1) - logits.masked_fill(~safe, RULED_OUT).logsumexp(1)
        errors = binary_cross_entropy_with_logits(predictions, safe.float(), reduction="none")
        predicting = (errors * offered).sum(1) / _USUAL_DIGS
        losses = choosing + self._label_weight * predicting
        return (losses * probabilities**-_CORRECTION).mean(), {
            "choice_loss": choosing.mean(),
            "verdict_loss": predicting.mean(),
            "mistakes": 1 - safe.gather(1, logits.argmax(1, keepdim=True)).float().mean(),
        }
