import numpy as np

from pilegym.envs.kernels.jit import kernel
from pilegym.envs.kernels.prng import derive, shuffle

CARDS = 4
STATE = np.dtype(
    [("key", np.int64), ("ended", np.bool_), ("pick", np.int8), ("cards", np.int8, (CARDS,))]
)


@kernel
def deal_ended(games):
    for game in games:
        if game.ended:
            for place in range(CARDS):
                game.cards[place] = place
            shuffle(game.cards, 0, CARDS, derive(game.key, 0))
            game.key, game.pick, game.ended = derive(game.key, 1), -1, False


def is_won(games):
    return games["pick"] == games["cards"].argmax(1)
