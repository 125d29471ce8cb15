"""The first network of Steal the Pile, with inputs from the history as well."""

from collections.abc import Sequence

from torch import nn

from ....envs.core.arrays import Array
from ...neural.base import padded_actions
from ..v1.network import StealThePileNetwork
from . import features


class HistoryNetwork(StealThePileNetwork):
    """Scores the legal moves at a table of any size, and reads the others' hands off their play.

    Args:
        width: Units in a layer. A rank or a seat has half as many.
        depth: Layers for the table, and as many for a move.
    """

    form = "history"

    def __init__(self, width: int = 64, depth: int = 2) -> None:
        super().__init__(width, depth)
        for name, added in features.ADDED.items():
            layers = getattr(self, name)
            units, inputs = layers[0].weight.shape
            layers[0] = nn.Linear(inputs + added, units)

    def _encode(self, observations: Array) -> Sequence[Array]:
        encoded = features.encode(observations)
        return *encoded, padded_actions(encoded.move_index, len(observations))
