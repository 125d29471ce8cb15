"""A graph network for card games: piles and ranks are the nodes, and each card is an edge.

No weight belongs to one pile or rank, so the same weights fit a table of any size.
"""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

import torch
from torch import Tensor, nn

_POOLING = 1 / 8  # scales a sum over nodes, which unlike a mean can count
_KEY_WIDTH = 32


class Graph(NamedTuple):
    """A batch of tables. Rank 0 is a node too, and stands for "no card".

    Attributes:
        cards: `(games, piles, slots)`, the rank in each slot of each pile, from the top down.
        piles: `(games, piles, pile_inputs)`, what else the observation says of each pile.
        ranks: `(games, ranks + 1, rank_inputs)`, what else it says of each rank.
    """

    cards: Tensor
    piles: Tensor
    ranks: Tensor


class Layout(ABC):
    """Where a game's observation keeps its cards, piles and seats, and what its actions name.

    An action is `(source * piles + target) * variants + variant`, and its target is a pile.

    Attributes:
        slots: How many cards of a pile can be seen.
        pile_inputs: The width of `Graph.piles`.
        rank_inputs: The width of `Graph.ranks`.
        plays_ranks: Whether an action's source is a rank, from 1 up, and not a pile.
        most_variants: The most ways that any action format has to play a source on a target.
        variants: How many this table's format has.
    """

    slots: int
    pile_inputs: ClassVar[int]
    rank_inputs: ClassVar[int]
    plays_ranks: ClassVar[bool] = False
    most_variants: int = 1
    variants: int = 1

    @abstractmethod
    def graph(self, observations: Tensor) -> Graph:
        """Rearrange a batch of flat observations."""


class RelationalNetwork(nn.Module):
    """Maps observations to logits `(games, actions)` and values `(games,)`.

    Args:
        layout: The layout of the table.
        width: The size of a pile's state. A card's message is one slot's share of it.
        depth: Rounds of messages, each from the piles to the ranks and back.
    """

    def __init__(self, layout: Layout, width: int, depth: int) -> None:
        super().__init__()
        self.layout = layout
        rank_width = width // layout.slots
        self.embed_piles = nn.Linear(layout.slots**2 + layout.pile_inputs, width)
        self.embed_ranks = nn.Linear(layout.rank_inputs, rank_width)
        self.rounds = nn.ModuleList(_Round(width, rank_width, layout.slots) for _ in range(depth))
        source_width = rank_width if layout.plays_ranks else width
        self.source = _linear(source_width, _KEY_WIDTH, gain=0.05)  # starts near uniform
        self.target = _linear(width, _KEY_WIDTH, gain=1)
        if layout.most_variants > 1:
            self.variant = _linear(source_width, layout.most_variants, gain=0)
        self.value = nn.Sequential(
            nn.Linear(width + rank_width, width), nn.ReLU(), _linear(width, 1, 0.05, bias=True)
        )

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        dtype = self.source.weight.dtype
        cards, piles, ranks = self.layout.graph(observations)
        piles = torch.cat([_equal_slots(cards).to(dtype), piles.to(dtype)], 2)
        piles = self.embed_piles(piles.flatten(0, 1)).relu_()
        ranks = self.embed_ranks(ranks.to(dtype)).relu()
        slots = cards.flatten(1)[:, :, None]
        edges = piles.new_zeros(*slots.shape[:2], ranks.shape[1]).scatter_(2, slots, 1)
        identity = torch.eye(ranks.shape[2], dtype=ranks.dtype, device=ranks.device)
        each_rank = identity.repeat(1, ranks.shape[1])

        for messages in self.rounds:
            piles, ranks = messages(piles, ranks, edges, each_rank)

        piles = torch.unflatten(piles, 0, cards.shape[:2])
        sources = ranks[:, 1:] if self.layout.plays_ranks else piles
        logits = self.source(sources) @ self.target(piles).mT
        if self.layout.variants > 1:
            logits = logits[:, :, :, None] + self.variant(sources)[:, :, None]
        values = self.value(torch.cat([piles.sum(1), ranks.sum(1)], 1) * _POOLING)
        return logits.flatten(1).to(dtype), values[:, 0].to(dtype)


class _Round(nn.Module):
    """Each rank hears from its cards and from all ranks, and then each pile from its cards."""

    def __init__(self, width: int, rank_width: int, slots: int) -> None:
        super().__init__()
        self.pile_to_cards = _linear(width, slots * rank_width)
        self.table_to_rank = _linear(rank_width, rank_width, 0.3, bias=True)
        self.cards_to_pile = _linear(slots * rank_width, width, 0.3)
        # Starting as the identity, these do the work of residual connections and norms for less.
        self.rank_to_rank = _linear(rank_width, rank_width)
        self.pile_to_pile = _linear(width, width)
        nn.init.eye_(self.rank_to_rank.weight)
        nn.init.eye_(self.pile_to_pile.weight)

    def forward(
        self, piles: Tensor, ranks: Tensor, edges: Tensor, each_rank: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Gives the new states.

        Args:
            piles: `(games * piles, width)`.
            ranks: `(games, ranks + 1, rank_width)`.
            edges: `(games, piles * slots, ranks + 1)`, with each slot's rank one-hot.
            each_rank: An identity matrix for each rank, side by side. Products with it sum over
                the ranks and add to them all, much faster than a broadcast of rows so short.
        """
        sent = self.pile_to_cards(piles).view(*edges.shape[:2], -1)
        table = self.table_to_rank(ranks.flatten(1) @ each_rank.T * _POOLING)
        own = torch.addmm(self.rank_to_rank(ranks).flatten(1), table, each_rank).view_as(ranks)
        ranks = torch.baddbmm(own, edges.mT, sent).relu_()
        received = edges.bmm(ranks).view(piles.shape[0], -1)
        piles = torch.addmm(self.pile_to_pile(piles), received, self.cards_to_pile.weight.T)
        return piles.relu_(), ranks


def _equal_slots(cards: Tensor) -> Tensor:
    """Which slots of a pile hold equal cards. Messages cannot tell: a rank gets only their sum."""
    slots = cards.permute(2, 0, 1).contiguous().float()  # slots first, for vector instructions
    equal = (1 - (slots[:, None] - slots).abs()).relu() * slots.sign()
    return equal.flatten(0, 1).permute(1, 2, 0)


def _linear(inputs: int, outputs: int, gain: float = 0.5, bias: bool = False) -> nn.Linear:
    layer = nn.Linear(inputs, outputs, bias)
    nn.init.orthogonal_(layer.weight, gain)
    if bias:
        nn.init.zeros_(layer.bias)
    return layer
