"""Pile-On as the relational network sees it. Every place is a pile, empty or not."""

from typing import Any

import torch
from gymnasium import spaces
from torch import Tensor

from ...envs.pile_on.table import Table
from ..neural.relational import Graph, Layout


class PileOnLayout(Layout):
    """An action moves cards from pile to pile. Its variant is their count, unless it is compact."""

    pile_inputs = 0
    rank_inputs = 1

    def __init__(self, table: Table, actions: int) -> None:
        self.ranks, self.variants = table.ranks, actions // table.places**2
        self.slots = self.most_variants = table.capacity

    def graph(self, observations: Tensor) -> Graph:
        cards = torch.unflatten(observations.long(), 1, (-1, self.slots))
        heights = cards.sign().sum(2, keepdim=True)
        from_top = (heights - 1 - torch.arange(self.slots, device=cards.device)) % self.slots
        no_card = torch.eye(self.ranks + 1, 1, device=cards.device).expand(cards.shape[0], -1, -1)
        return Graph(cards.gather(2, from_top), cards[:, :, :0], no_card)


def layout(observations: spaces.Space[Any], actions: spaces.Discrete) -> PileOnLayout | None:
    """The layout of the table with these spaces, or None if they are not Pile-On's."""
    table = Table.of_spaces(observations, int(actions.n))
    return PileOnLayout(table, int(actions.n)) if table else None
