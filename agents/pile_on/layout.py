"""Pile-On as the relational network sees it. Every place is a pile, empty or not."""

from typing import Any

import torch
from gymnasium import spaces
from torch import Tensor

from ...envs.pile_on.rules import PILE
from ..neural.relational import Graph, Layout


class PileOnLayout(Layout):
    """An action moves cards from pile to pile. Its variant is their count, unless it is compact."""

    slots = most_variants = PILE
    pile_inputs = 0
    rank_inputs = 1

    def __init__(self, ranks: int, variants: int) -> None:
        self.ranks, self.variants = ranks, variants

    def graph(self, observations: Tensor) -> Graph:
        cards = torch.unflatten(observations.long(), 1, (-1, PILE))
        heights = cards.sign().sum(2, keepdim=True)
        from_top = (heights - 1 - torch.arange(PILE, device=cards.device)) & (PILE - 1)
        no_card = torch.eye(self.ranks + 1, 1, device=cards.device).expand(cards.shape[0], -1, -1)
        return Graph(cards.gather(2, from_top), cards[:, :, :0], no_card)


def layout(observations: spaces.Space[Any], actions: spaces.Discrete) -> PileOnLayout | None:
    """The layout of the table with these spaces, or None if they are not Pile-On's."""
    if not isinstance(observations, spaces.MultiDiscrete) or observations.nvec.ndim != 1:
        return None
    places, rest = divmod(len(observations.nvec), PILE)
    if rest or actions.n not in (places**2, places**2 * PILE):
        return None
    return PileOnLayout(int(observations.nvec.max()) - 1, int(actions.n) // places**2)
