"""The rules of Pile-On.

The table has a *place* for each rank and a few more. A place holds a *pile* of at most four cards,
and an empty one is a *space*. The deal fills the first places. A move takes cards of one rank from
the top of a pile, and puts them onto a card of that rank or into a space. The game is won when
each rank lies in a pile of its own, and lost when no sequence of moves removes another break.

A *break* lies between two touching cards of different rank, and a pile with one is *mixed*. A
*run* is the cards of one rank on top of a pile, and the pile's *base* is what lies under them.

Kernels call these functions on one game's state. `optimised.py` has faster twins of some of them.
"""

import numpy as np

from ..core.arrays import Array, State
from ..core.cards import RANKS
from ..kernels.jit import inline

PILE = 4  # the most cards in a pile, and the number of cards of a rank
MAX_SPACES = 4
MAX_PLACES = RANKS + MAX_SPACES
PADDED_PLACES = 20  # room for MAX_PLACES in whole SIMD vectors
RANK_BITS = 15  # a card is `rank + 16 * suit`, or 0 for none; only drawings use the suit

# One game. A field is a single number unless it has a shape.
STATE = np.dtype(
    [
        ("key", np.int64),  # decides the next deal
        ("reward", np.float64),  # of the last step
        ("steps", np.int32),  # since the deal, illegal ones too
        ("deal", np.int32),  # its number, or 0 for a shuffle or a given position
        ("last_action", np.int16),  # the last move carried out, or -1
        ("ranks", np.int8),  # 2 to RANKS
        ("places", np.int8),  # the ranks and 1 to MAX_SPACES more
        ("breaks", np.int8),  # in all piles
        ("dealt_breaks", np.int8),  # when the game began
        ("won", np.bool_),
        ("lost", np.bool_),
        ("illegal", np.bool_),  # whether the last action was
        ("ended", np.bool_),  # won, lost or out of steps
        ("cards", np.int8, (MAX_PLACES * PILE,)),  # `place * PILE + level`; level 0 is the bottom
        # What follows from the cards, by place. Past the last place it is 0.
        ("height", np.int8, (PADDED_PLACES,)),  # the cards in the pile
        ("top", np.int8, (PADDED_PLACES,)),  # the rank of its top card, or 0
        ("run", np.int8, (PADDED_PLACES,)),  # the cards in its run
    ],
    align=True,
)


# The table


@inline
def rank_at(game: State, place: int, level: int) -> int:
    rank: int = game.cards[place * PILE + level] & RANK_BITS
    return rank


@inline
def base(game: State, place: int) -> int:
    cards: int = game.height[place] - game.run[place]
    return cards


@inline
def first_space(game: State) -> int:
    """The leftmost space, or -1."""
    for place in range(game.places):
        if game.height[place] == 0:
            return place
    return -1


@inline
def _measure(game: State, place: int) -> int:
    """Note a pile's height, top and run. Returns its breaks."""
    height = top = run = breaks = 0
    while height < PILE and rank_at(game, place, height):
        rank = rank_at(game, place, height)
        breaks += height > 0 and rank != top
        run = run + 1 if rank == top else 1
        height, top = height + 1, rank
    game.height[place], game.top[place], game.run[place] = height, top, run
    return breaks


# The start


@inline
def begin(game: State) -> None:
    """Start a game from the position in `game.cards`."""
    game.breaks = 0
    for place in range(MAX_PLACES):
        game.breaks += _measure(game, place)
    clear_history(game)
    judge(game)


@inline
def clear_history(game: State) -> None:
    game.dealt_breaks = game.breaks
    game.steps = 0
    game.reward = 0.0
    game.last_action = -1
    game.illegal = game.ended = False


@inline
def lay_out(game: State, observation: Array) -> None:
    """Put the cards of a checked observation on the table."""
    cards = 0
    for slot in range(len(observation)):
        game.cards[slot] = observation[slot]
        cards += observation[slot] != 0
    for slot in range(len(observation), MAX_PLACES * PILE):
        game.cards[slot] = 0
    game.ranks, game.places = cards // PILE, len(observation) // PILE


@inline
def read(game: State, observation: Array) -> None:
    """Start a game from a checked observation."""
    lay_out(game, observation)
    begin(game)


# A move


@inline
def encode(places: int, source: int, target: int, count: int) -> int:
    """The action that moves `count` cards from source to target."""
    return (source * places + target) * PILE + count - 1


@inline
def decode(places: int, action: int) -> tuple[int, int, int]:
    """The source, target and count of an action."""
    source, target = divmod(action // PILE, places)
    return source, target, action % PILE + 1


@inline
def most_cards(game: State, source: int, target: int) -> int:
    """How many cards can move from source to target. Any smaller number can too."""
    if source == target or (game.height[target] and game.top[target] != game.top[source]):
        return 0
    count: int = min(game.run[source], PILE - game.height[target])
    return count


@inline
def useful_cards(game: State, source: int, target: int, space: int) -> int:
    """The count of the *useful* move from source to target, or 0. `space` is the first space.

    A useful move takes as many cards as it can. It fills only the first space, from a mixed pile.
    """
    if game.height[target] == 0 and (target != space or base(game, source) == 0):
        return 0
    return most_cards(game, source, target)


@inline
def removes_break(game: State, source: int, count: int) -> bool:
    return bool(count == game.run[source] and count < game.height[source])


@inline
def shift(game: State, source: int, target: int, count: int) -> bool:
    """Like `move`, but leaves it to `judge` whether the game has ended."""
    dug = removes_break(game, source, count)
    lowest = source * PILE + game.height[source] - count
    landing = target * PILE + game.height[target]
    for card in range(count):
        game.cards[landing + card] = game.cards[lowest + card]
        game.cards[lowest + card] = 0
    _measure(game, source)
    _measure(game, target)
    game.breaks -= dug
    return dug


@inline
def move(game: State, source: int, target: int, count: int) -> bool:
    """Carry out a legal move, and say whether it removed a break."""
    dug = shift(game, source, target, count)
    judge(game)
    return dug


# The end


@inline
def judge(game: State) -> None:
    game.won, game.lost = is_won(game), is_lost(game)


@inline
def is_won(game: State) -> bool:
    """Whether each rank lies in one pile."""
    finished = 0
    for place in range(game.places):
        finished += game.run[place] == PILE
    return bool(finished == game.ranks)


@inline
def is_lost(game: State) -> bool:
    """Whether breaks are left and none can be removed."""
    free, room, slack = tally(game)
    for place in range(game.places):
        if can_dig(free, room, slack, game.top[place], base(game, place)):
            return False
    return bool(game.breaks > 0)


# Which breaks can be removed, after Ito et al., "Sorting Balls and Water" (FUN 2022).
#
# The *free* cards of a rank are those in runs. Its *room* is the slots above the bases of the mixed
# piles that show it. A rank with more free cards than room *needs* an unmixed place. A mixed pile's
# run can be cleared exactly when, without that pile's room, there are enough such places.
# Both counts stay under 16, so each is kept for all ranks in one integer, four bits a rank.


@inline
def count_of(counts: int, rank: int) -> int:
    return (counts >> (4 * rank)) & 15


@inline
def counted(rank: int, count: int) -> int:
    return count << (4 * rank)


@inline
def needs_place(free: int, room: int, rank: int) -> int:
    return 1 if count_of(free, rank) > count_of(room, rank) else 0


@inline
def tally(game: State) -> tuple[int, int, int]:
    """Free cards and room by rank, and the *slack*: the unmixed places that no rank needs."""
    free = room = slack = 0
    for place in range(game.places):
        below = base(game, place)
        free += counted(game.top[place], game.run[place])
        room += counted(game.top[place], PILE - below if below else 0)
        slack += below == 0
    for rank in range(1, RANKS + 1):
        slack -= needs_place(free, room, rank)
    return free, room, slack


@inline
def can_dig(free: int, room: int, slack: int, rank: int, below: int) -> bool:
    """Whether a run of `rank` can be cleared off a base of `below` cards."""
    without = room - counted(rank, PILE - below)
    return below > 0 and needs_place(free, without, rank) - needs_place(free, room, rank) <= slack
