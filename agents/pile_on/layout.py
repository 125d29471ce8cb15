"""Pile-On as the relational network sees it. Every place is a pile, empty or not."""

import math
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor

from ..neural.relational import Graph, Layout


class PileOnLayout(Layout):
    """An action moves cards from pile to pile. Its variant is their count, unless it is compact."""

    pile_inputs = 0
    rank_inputs = 1

    def __init__(self, ranks: int, capacity: int, compact: bool) -> None:
        self.ranks, self.variants = ranks, 1 if compact else capacity
        self.slots = self.most_variants = capacity

    def graph(self, observations: Tensor) -> Graph:
        cards = torch.unflatten(observations.long(), 1, (-1, self.slots))
        heights = cards.sign().sum(2, keepdim=True)
        from_top = (heights - 1 - torch.arange(self.slots, device=cards.device)) % self.slots
        no_card = torch.eye(self.ranks + 1, 1, device=cards.device).expand(cards.shape[0], -1, -1)
        return Graph(cards.gather(2, from_top), cards[:, :, :0], no_card)


def layout(observations: spaces.Space[Any], actions: spaces.Discrete) -> PileOnLayout | None:
    """The layout of the table with these spaces, or None if they are not Pile-On's."""
    if not isinstance(observations, spaces.MultiDiscrete) or observations.nvec.ndim != 1:
        return None
    size, count, ranks = len(observations.nvec), int(actions.n), int(observations.nvec.max()) - 1
    readings = [(count // size, False), (math.isqrt(count), True)]  # places, and whether compact
    # A few compact tables of capacity 2 have the sizes of a plain one of capacity 4.
    for places, compact in readings[:: -1 if observations.dtype == np.int8 else 1]:
        if places > ranks and size % places == 0 and (capacity := size // places) > 1:
            found = PileOnLayout(ranks, capacity, compact)
            if count == places**2 * found.variants:
                return found
    return None
