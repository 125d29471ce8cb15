"""Steal the Pile as the relational network sees it. The centre and each seat are a pile."""

from typing import Any

import torch
from gymnasium import spaces
from torch import Tensor
from torch.nn.functional import pad

from ...envs.core.cards import RANKS, SUITS
from ...envs.steal_the_pile import observation as fields
from ...envs.steal_the_pile.rules import MAX_PLAYERS, MIN_PLAYERS
from ..neural.relational import Graph, Layout

_SEAT_SCALES = (6.5, 2.0, 1.0)  # bring a pile's size, a hand's size and the dealer's flag near 1


class StealThePileLayout(Layout):
    """An action plays a rank on a pile. Only a pile's top card is seen, and ranks have counts."""

    slots = 1
    pile_inputs = 5
    rank_inputs = 3 * SUITS + 2
    plays_ranks = True

    def __init__(self, players: int, ranks: int) -> None:
        self.players, self.ranks = players, ranks

    def graph(self, observations: Tensor) -> Graph:
        stored, players = observations.float(), self.players
        steps = torch.arange(max(players, RANKS), device=stored.device, dtype=stored.dtype)
        by_seat = fields.PILE_TOPS + players * RANKS

        tops = torch.unflatten(stored[:, fields.PILE_TOPS : by_seat], 1, (players, RANKS))
        cards = (tops * (steps[:RANKS] + 1)).sum(2, keepdim=True).long()

        seats = torch.unflatten(stored[:, by_seat : by_seat + 3 * players], 1, (3, players))
        # One by one, since a tensor of the scales would be copied from the host in a CUDA graph
        scaled = torch.stack([seats[:, row] * scale for row, scale in enumerate(_SEAT_SCALES)], 2)
        place = torch.stack([1 - steps[:players].sign(), steps[:players] / players], 1)
        piles = torch.cat([scaled, place.expand_as(scaled[..., :2])], 2)

        # The cards of a rank in the hand, in the centre and played so far, each count in unary
        counts = torch.unflatten(stored[:, : fields.DECK_LEFT], 1, (3, RANKS)).mT[:, : self.ranks]
        unary = (counts[..., None] * SUITS - steps[:SUITS]).clamp(0, 1).flatten(2)
        deck = stored[:, None, fields.DECK_LEFT : fields.PLAYERS].expand(-1, self.ranks, -1) * 2
        ranks = torch.cat([unary, deck], 2)

        # The centre and "no card" come first, and are all zeros.
        return Graph(*(pad(part, (0, 0, 1, 0)) for part in (cards, piles, ranks)))


def layout(observations: spaces.Space[Any], actions: spaces.Discrete) -> StealThePileLayout | None:
    """The layout of the table with these spaces, or None if they are not Steal the Pile's."""
    if isinstance(observations, spaces.Box):
        for players in range(MIN_PLAYERS, MAX_PLAYERS + 1):
            ranks, rest = divmod(int(actions.n), players + 1)
            size = fields.end_of_fields(players)
            if (
                not rest
                and ranks <= RANKS
                and observations.shape in ((size,), (size + fields.SIZES,))
            ):
                return StealThePileLayout(players, ranks)
    return None
