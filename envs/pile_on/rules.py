"""The rules of Pile-On.

The table has a *place* for each rank and a few more. A place holds a *pile* of at most `capacity`
cards, and an empty one is a *space*. The deal fills the first places. A move takes cards of one
rank from the top of a pile, and puts them onto a card of that rank or into a space. The game is won
when each rank lies in a pile of its own, and lost when no sequence of moves removes another break.

A *break* lies between two touching cards of different rank, and a pile with one is *mixed*. A
*run* is the cards of one rank on top of a pile, and the pile's *base* is what lies under them.

Kernels call these functions on one game's state, whose fields are in `table.py`. `optimised.py` has
faster forms of some of them.
"""

from ..core.arrays import Array, State
from ..core.cards import RANKS, SUITS
from ..kernels.jit import inline
from ..kernels.simd import scratch
from .table import CLASSIC_LANES, MAX_RANKS
from .table import STATE as STATE

PILE = SUITS  # the capacity of a classic table
# A card is 0 for none. With up to 13 ranks it is `rank + 16 * suit`; only drawings use the suit.
RANK_BITS, ALL_BITS = 15, 127
BY_RANK = MAX_RANKS + 1  # the length of an array with an entry for each rank


# The table


@inline
def _is_classic(game: State) -> bool:
    """The compiler knows this from the type of the record, and so makes constants of the sizes."""
    return len(game.height) == CLASSIC_LANES


@inline
def capacity(game: State) -> int:
    cards: int = PILE if _is_classic(game) else game.capacity
    return cards


@inline
def rank_bits(game: State) -> int:
    return RANK_BITS if _is_classic(game) or game.ranks <= RANKS else ALL_BITS


@inline
def rank_at(game: State, place: int, level: int) -> int:
    rank: int = game.cards[place * capacity(game) + level] & rank_bits(game)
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
    while height < capacity(game) and rank_at(game, place, height):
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
    for place in range(game.places):
        game.breaks += _measure(game, place)
    for place in range(game.places, len(game.height)):
        game.height[place] = game.top[place] = game.run[place] = 0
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
    """Put the cards of a checked observation, which has the game's capacity, on the table."""
    cards = 0
    for slot in range(len(observation)):
        game.cards[slot] = observation[slot]
        cards += observation[slot] != 0
    for slot in range(len(observation), len(game.cards)):
        game.cards[slot] = 0
    game.ranks, game.places = cards // capacity(game), len(observation) // capacity(game)


@inline
def read(game: State, observation: Array) -> None:
    """Start a game from a checked observation."""
    lay_out(game, observation)
    begin(game)


# A move


@inline
def encode(places: int, source: int, target: int, count: int, capacity: int) -> int:
    """The action that moves `count` cards from source to target."""
    return (source * places + target) * capacity + count - 1


@inline
def decode(places: int, action: int, capacity: int) -> tuple[int, int, int]:
    """The source, target and count of an action."""
    source, target = divmod(action // capacity, places)
    return source, target, action % capacity + 1


@inline
def action_of(game: State, source: int, target: int, count: int) -> int:
    return encode(game.places, source, target, count, capacity(game))


@inline
def move_of(game: State, action: int) -> tuple[int, int, int]:
    return decode(game.places, action, capacity(game))


@inline
def most_cards(game: State, source: int, target: int) -> int:
    """How many cards can move from source to target. Any smaller number can too."""
    fits = (source != target) & ((game.top[target] == 0) | (game.top[target] == game.top[source]))
    count: int = fits * min(game.run[source], capacity(game) - game.height[target])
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
def room_on_mixed(game: State, source: int) -> int:
    """How many cards of the source's top rank the other mixed piles can take."""
    room = 0
    for target in range(game.places):
        if target != source and game.top[target] == game.top[source] and base(game, target):
            room += capacity(game) - game.height[target]
    return room


@inline
def removes_break(game: State, source: int, count: int) -> bool:
    return bool(count == game.run[source] and count < game.height[source])


@inline
def shift(game: State, source: int, target: int, count: int) -> bool:
    """Like `move`, but leaves it to `judge` whether the game has ended."""
    dug = removes_break(game, source, count)
    lowest = source * capacity(game) + game.height[source] - count
    landing = target * capacity(game) + game.height[target]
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
        finished += game.run[place] == capacity(game)
    return bool(finished == game.ranks)


@inline
def is_lost(game: State) -> bool:
    """Whether breaks are left and none can be removed."""
    surplus = scratch(BY_RANK)
    slack = count_surplus(game, surplus)
    for place in range(game.places):
        if base(game, place) and can_clear(surplus[game.top[place]], room_at(game, place), slack):
            return False
    return bool(game.breaks > 0)


# Which breaks can be removed, after Ito et al., "Sorting Balls and Water" (FUN 2022).
#
# The *free* cards of a rank are those in runs. Its *room* is the slots above the bases of the mixed
# piles that show it, and its *surplus* is free cards less room. A rank with a surplus *needs* an
# unmixed place, and the *slack* is the unmixed places that no rank needs. A mixed pile's run can be
# cleared exactly when, without that pile's room, there are enough such places.


@inline
def room_at(game: State, place: int) -> int:
    return capacity(game) - base(game, place) if base(game, place) else 0


@inline
def count_surplus(game: State, surplus: Array) -> int:
    """Add each rank's surplus to an array of zeros. Returns the slack."""
    slack = 0
    for place in range(game.places):
        surplus[game.top[place]] += game.run[place] - room_at(game, place)
        slack += base(game, place) == 0
    for rank in range(len(surplus)):
        slack -= surplus[rank] > 0
    return slack


@inline
def can_clear(surplus: int, room: int, slack: int) -> bool:
    """Whether the run of a mixed pile with this room, and a rank with this surplus, can go."""
    return bool((surplus + room > 0) - (surplus > 0) <= slack)


# On a classic table free cards and room stay under 16. So the engineered networks and their
# teachers keep each for all ranks in one integer, four bits a rank.


@inline
def count_of(counts: int, rank: int) -> int:
    return (counts >> (4 * rank)) & 15


@inline
def as_counts(rank: int, count: int) -> int:
    return count << (4 * rank)


@inline
def needs_place(free: int, room: int, rank: int) -> int:
    return 1 if count_of(free, rank) > count_of(room, rank) else 0


@inline
def tally(game: State) -> tuple[int, int, int]:
    """Free cards and room by rank, and the slack."""
    free = room = slack = 0
    for place in range(game.places):
        free += as_counts(game.top[place], game.run[place])
        room += as_counts(game.top[place], room_at(game, place))
        slack += base(game, place) == 0
    for rank in range(1, RANKS + 1):
        slack -= needs_place(free, room, rank)
    return free, room, slack


@inline
def can_dig(free: int, room: int, slack: int, rank: int, below: int) -> bool:
    """Whether a run of `rank` can be cleared off a base of `below` cards."""
    return below > 0 and can_clear(count_of(free, rank) - count_of(room, rank), PILE - below, slack)
