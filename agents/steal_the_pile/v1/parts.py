"""The Steal the Pile network's inputs in arrays of fixed shapes, for `agents.features`."""

import numpy as np

from ....envs.core.arrays import Array
from .features import MOVE_FEATURES, SEAT_FEATURES, encode


def encode_parts(observations: Array, actions: int) -> dict[str, Array]:
    features = encode(observations)
    moves = np.zeros((len(observations), actions, MOVE_FEATURES), np.float32)
    game, _, action, *_ = features.move_index.T
    moves[game, action] = features.moves
    return {
        "table": features.tables,
        "ranks": features.ranks,
        "seats": features.seats.reshape(len(observations), -1, SEAT_FEATURES),
        "moves": moves,
    }
