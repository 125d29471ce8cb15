"""A network for Pile-On that chooses the pile to dig next."""

import torch
from torch import Tensor, nn

from ....envs.core.arrays import Array
from ....envs.core.cards import RANKS
from ....envs.pile_on.rules import PILE
from ....envs.pile_on.validity import check_observations
from ...neural.base import RULED_OUT, Network, Scores, small
from ..v1.network import RoundLayers
from .features import PILE_FEATURES, RANK_FEATURES, DigInputs, encode

_CERTAIN = 20.0  # the solvability logit of a move that tidies


class _Round(RoundLayers):
    def forward(
        self, piles: Tensor, ranks: Tensor, links: Tensor, shares: Tensor
    ) -> tuple[Tensor, Tensor]:
        normed = self.norm(piles)
        sent = self.send(normed).unflatten(2, (PILE, -1)).flatten(1, 2)
        ranks = torch.baddbmm(self.rank(ranks), links.mT, sent).relu_()
        heard = torch.unflatten(torch.bmm(links, ranks), 1, (-1, PILE)).flatten(2)
        mixed = self.own(normed) + self.hear(heard)
        mixed += self.table(torch.bmm(shares, normed))
        return piles + self.update(mixed.relu_()), ranks


class DigNetwork(Network):
    """Scores one move for each pile that can be dug, on a table of any size.

    `verdicts` holds the logit of the probability that a solvable game stays so after each move.

    Args:
        width: Units for each mixed pile. A rank has a quarter as many.
        depth: Rounds of messages between piles and ranks.
    """

    useful_only = scores_legal_moves = handmade_inputs = True

    def __init__(self, width: int = 64, depth: int = 8) -> None:
        super().__init__(width, depth)
        self.embed_pile = nn.Linear(PILE_FEATURES, width)
        self.embed_rank = nn.Linear(RANK_FEATURES, width // PILE)
        self.rounds = nn.ModuleList(_Round(width, affine=False) for _ in range(depth))
        self.norm = nn.LayerNorm(width)
        self.dig = small(nn.Linear(width, 2))
        self.value = nn.Linear(width, 1)
        for weights in self.value.parameters():  # so that it says 0 unless rewards train it
            nn.init.zeros_(weights)

    def encode(self, observations: Array) -> DigInputs:
        return encode(check_observations(observations)[0])

    def score(self, *inputs: Tensor) -> Scores:
        piles, ranks, runs, actions, forced = inputs
        each_rank = torch.arange(1, RANKS + 1, device=runs.device)
        links = (runs.flatten(1).unsqueeze(2) == each_rank).to(piles.dtype)
        shares = (runs[:, None, :, 0] > 0).to(piles.dtype) / 10
        piles, ranks = self.embed_pile(piles).relu(), self.embed_rank(ranks).relu()
        for message_round in self.rounds:
            piles, ranks = message_round(piles, ranks, links, shares)
        piles = self.norm(piles)
        digs = self.dig(piles).to(shares.dtype).masked_fill(forced[:, None, None], _CERTAIN)
        logits, verdicts = digs.masked_fill(actions.unsqueeze(2) == 0, RULED_OUT).unbind(2)
        values = self.value(torch.bmm(shares, piles)[:, 0]).to(shares.dtype)
        return Scores(logits, actions, values, verdicts)
