"""Which moves of Pile-On are legal or useful, and which make progress and so never loop."""

import numpy as np

from ...envs.core.arrays import Array, Masks, State
from ...envs.kernels.jit import inline, kernel
from ...envs.pile_on import observation, optimised, rules
from ...envs.pile_on.validity import table_of


@inline
def makes_progress(game: State, source: int, target: int, count: int) -> bool:
    """Whether a useful move clears a run, or starts to spread one over piles that can take it all.

    Every game that is neither won nor lost has such a move.
    """
    if count == game.run[source]:
        return True
    if rules.room_on_mixed(game, source) < game.run[source]:
        return False
    # While a whole run of this rank can join another, splitting one could be undone at once.
    for giver in range(game.places):
        if game.top[giver] == game.top[source] and rules.base(game, giver):
            for taker in range(game.places):
                if game.top[taker] and rules.most_cards(game, giver, taker) == game.run[giver]:
                    return rules.base(game, source) == 0
    return True


@kernel
def _write_masks(observations: Array, useful: bool, games: Array, masks: Masks) -> None:
    for row in range(len(observations)):
        optimised.read(games[0], observations[row])
        observation.write_mask(games[0], useful, masks[row])


def masks_of(observations: Array, useful: bool) -> Masks:
    table = table_of(observations)
    masks = np.empty((len(observations), table.actions(compact=False)), np.int8)
    _write_masks(observations.astype(np.int64), useful, table.new_games(1), masks)
    return masks
