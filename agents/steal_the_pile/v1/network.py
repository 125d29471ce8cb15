"""A network for Steal the Pile that shares its weights across ranks and across seats."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from ....envs.core.arrays import Array
from ...neural.base import Network, Scores, padded_actions, small
from .features import MOVE_FEATURES, RANK_FEATURES, SEAT_FEATURES, TABLE_FEATURES, encode


def _layers(inputs: int, width: int, depth: int) -> nn.Sequential:
    layers: list[nn.Module] = []
    for index in range(depth):
        layers += [nn.Linear(width if index else inputs, width), nn.ReLU()]
    return nn.Sequential(*layers)


class StealThePileNetwork(Network):
    """Scores the legal moves at a table of any size. Observations may be padded with zeros."""

    scores_legal_moves = handmade_inputs = True

    def __init__(self, width: int = 64, depth: int = 2) -> None:
        super().__init__(width, depth)
        half = width // 2
        self.rank = _layers(RANK_FEATURES, half, 2)
        self.seat = _layers(SEAT_FEATURES, half, 2)
        self.table = _layers(TABLE_FEATURES + 3 * half, width, depth)
        self.move = _layers(MOVE_FEATURES + 2 * half + width, width, depth)
        self.logit = small(nn.Linear(width, 1))
        self.value = nn.Sequential(_layers(2 * width, width, 1), nn.Linear(width, 1))

    def encode(self, observations: Array) -> Sequence[Array]:
        return self._encode(self._checked(observations))

    def _encode(self, observations: Array) -> Sequence[Array]:
        features = encode(observations)
        return *features, padded_actions(features.move_index, len(observations))

    def score(self, *inputs: Tensor) -> Scores:
        tables, ranks, seats, seat_games, moves, move_index, actions = inputs
        game, number, _, rank, seat = move_index.unbind(1)
        holds = 1 - ranks[:, :, :1]
        ranks, seats = self.rank(ranks), self.seat(seats)
        all_seats = seats.new_zeros(tables.shape[0], seats.shape[1]).index_add(0, seat_games, seats)
        pooled = [ranks.sum(1) / 4, (ranks * holds).sum(1), all_seats / 2]
        tables = self.table(torch.cat([tables, *pooled], 1))
        parts = [ranks.flatten(0, 1).index_select(0, rank), seats.index_select(0, seat)]
        moves = self.move(torch.cat([moves, *parts, tables.index_select(0, game)], 1))
        all_moves = moves.new_zeros(tables.shape[0], moves.shape[1]).index_add(0, game, moves)
        values = self.value(torch.cat([tables, all_moves / 2], 1))
        return Scores.from_moves(self.logit(moves), game, number, actions, values)
