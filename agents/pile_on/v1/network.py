"""A network for Pile-On that shares its weights across piles and across ranks."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from ....envs.core.arrays import Array
from ....envs.pile_on.rules import PILE
from ....envs.pile_on.validity import check_observations
from ...neural.base import Network, Scores, padded_actions, small
from .features import MOVE_FEATURES, PILE_FEATURES, RANK_FEATURES, encode


class RoundLayers(nn.Module):
    """Each run tells its rank about its pile, and each pile then hears from its runs' ranks."""

    def __init__(self, width: int, affine: bool = True) -> None:
        super().__init__()
        message = width // 4
        self.norm = nn.LayerNorm(width, elementwise_affine=affine)
        self.send = nn.Linear(width, PILE * message, bias=False)
        self.rank = nn.Linear(message, message)
        self.own = nn.Linear(width, width, bias=False)
        self.hear = nn.Linear(PILE * message, width, bias=False)
        self.table = nn.Linear(width, width)
        self.update = nn.Linear(width, width, bias=False)


class _Round(RoundLayers):
    def forward(self, piles: Tensor, ranks: Tensor, links: Tensor) -> tuple[Tensor, Tensor]:
        games, places, _ = piles.shape
        normed = self.norm(piles)
        sent = self.send(normed).view(games, places * PILE, -1)
        ranks = torch.baddbmm(self.rank(ranks), links, sent).relu_()
        heard = torch.bmm(links.transpose(1, 2), ranks).view(games, places, -1)
        mixed = self.own(normed) + self.hear(heard)
        mixed += self.table(normed.mean(1, keepdim=True))
        return piles + self.update(mixed.relu_()), ranks


class PileOnNetwork(Network):
    """Scores the useful moves of a table of any size."""

    useful_only = scores_legal_moves = handmade_inputs = True

    def __init__(self, width: int = 64, depth: int = 3) -> None:
        super().__init__(width, depth)
        self.embed_pile = nn.Linear(PILE_FEATURES, width)
        self.embed_rank = nn.Linear(RANK_FEATURES, width // 4)
        self.rounds = nn.ModuleList(_Round(width) for _ in range(depth))
        self.norm = nn.LayerNorm(width)
        self.move = nn.Sequential(
            nn.Linear(3 * width + MOVE_FEATURES, width), nn.ReLU(), small(nn.Linear(width, 2))
        )
        self.value = nn.Sequential(nn.Linear(2 * width, width), nn.ReLU(), nn.Linear(width, 1))

    def encode(self, observations: Array) -> Sequence[Array]:
        features = encode(check_observations(observations)[0])
        return *features, padded_actions(features.move_index, len(observations))

    def score(self, *inputs: Tensor) -> Scores:
        piles, ranks, links, moves, move_index, actions = inputs
        piles, ranks = self.embed_pile(piles).relu(), self.embed_rank(ranks).relu()
        for message_round in self.rounds:
            piles, ranks = message_round(piles, ranks, links)
        piles = self.norm(piles)
        table = piles.mean(1)
        game, number, _, source, target = move_index.unbind(1)
        rows = piles.flatten(0, 1)
        ends = [rows.index_select(0, source), rows.index_select(0, target)]
        logits = self.move(torch.cat([*ends, table.index_select(0, game), moves], 1))
        values = self.value(torch.cat([table, piles.amax(1)], 1))
        return Scores.from_moves(logits, game, number, actions, values)
