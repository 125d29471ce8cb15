"""Which moves of Pile-On make progress, so that a player of such moves never goes in circles."""

from ...envs.core.arrays import Record
from ...envs.kernels.jit import inline
from ...envs.pile_on import rules
from ...envs.pile_on.rules import PILE


@inline
def room_on_mixed(game: Record, source: int) -> int:
    """How many cards of the source's top rank the other mixed piles can take."""
    room = 0
    for target in range(game.places):
        if target != source and game.top[target] == game.top[source] and rules.base(game, target):
            room += PILE - game.height[target]
    return room


@inline
def makes_progress(game: Record, source: int, target: int, count: int) -> bool:
    """Whether a useful move clears a run, or starts to spread one over piles that can take it all.

    Every game that is neither won nor lost has such a move.
    """
    if count == game.run[source]:
        return True
    if room_on_mixed(game, source) < game.run[source]:
        return False
    # While a whole run of this rank can join another, splitting one could be undone at once.
    for giver in range(game.places):
        if game.top[giver] == game.top[source] and rules.base(game, giver):
            for taker in range(game.places):
                if game.top[taker] and rules.most_cards(game, giver, taker) == game.run[giver]:
                    return rules.base(game, source) == 0
    return True
