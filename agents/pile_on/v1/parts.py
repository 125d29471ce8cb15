"""The Pile-On network's inputs in arrays of fixed shapes, for `agents.features`."""

import numpy as np

from ....envs.core.arrays import Array
from ....envs.pile_on.rules import PILE
from .features import MOVE_FEATURES, encode


def encode_parts(observations: Array, actions: int) -> dict[str, Array]:
    features = encode(observations)
    games, places = features.piles.shape[:2]
    moves = np.zeros((games, actions // PILE, MOVE_FEATURES), np.float32)
    game, _, action, *_ = features.move_index.T
    moves[game, action // PILE] = features.moves  # a pair of places has one useful move at most
    return {
        "piles": features.piles,
        "ranks": features.ranks,
        "links": features.links,
        "moves": moves.reshape(games, places, places, -1),
    }
