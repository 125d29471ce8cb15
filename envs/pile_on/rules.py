"""The rules of Pile-On, as kernels over one game record.

A *break* lies between two touching cards of different rank, and a pile with one is *mixed*. A
*run* is the cards of one rank on top of a pile, and the pile's *base* is what lies under them.
"""

import numpy as np

from ..core.arrays import Array, Record
from ..core.cards import RANKS
from ..kernels.bits import bit_count, bit_length, lowest_bit
from ..kernels.jit import inline
from ..kernels.simd import bit_set, convert, load, load_word, reinterpret, store, total, where

PILE = 4  # the most cards in a pile, and the number of cards of a rank
MAX_SPACES = 4
MAX_PLACES = RANKS + MAX_SPACES
RANK_BITS = 15  # a card is `rank + 16 * suit`; only drawings use the suit
EACH_CARD = 0x01010101  # a pile is also handled as one word, with a byte for each card
_ALL_PLACES = 20  # lanes: MAX_PLACES, rounded up to whole vectors
_ALL_SLOTS = _ALL_PLACES * PILE
_PLACES = np.arange(_ALL_PLACES, dtype=np.int32)
_RECIPROCALS = (0, *(2**16 // places + 1 for places in range(1, 32)))  # in 16 bits

GAME = np.dtype(
    [
        ("key", np.int64),  # decides the next shuffle
        ("reward", np.float64),  # of the last step
        ("steps", np.int32),
        ("last_action", np.int16),  # the last move carried out, or -1
        ("ranks", np.int8),
        ("places", np.int8),
        ("breaks", np.int8),
        ("dealt_breaks", np.int8),
        ("won", np.bool_),
        ("lost", np.bool_),
        ("illegal", np.bool_),  # the last action was
        ("ended", np.bool_),  # won, lost or out of steps
        ("cards", np.int8, (MAX_PLACES * PILE,)),  # place by place, bottom first
        # What follows from the cards, by place. Past the last place it is 0.
        ("height", np.int8, (_ALL_PLACES,)),
        ("top", np.int8, (_ALL_PLACES,)),  # rank, or 0
        ("run", np.int8, (_ALL_PLACES,)),
    ],
    align=True,
)


@inline
def encode(places: int, source: int, target: int, count: int) -> int:
    return (source * places + target) * PILE + count - 1


@inline
def decode(places: int, action: int) -> tuple[int, int, int]:
    """The source, target and count of an action."""
    # Unlike a division, the multiplication takes no time. The masks show that no index is negative.
    pair = action // PILE
    source = pair * _RECIPROCALS[places & 31] >> 16
    return source & 31, (pair - source * places) & 31, action % PILE + 1


@inline
def rank_at(game: Record, place: int, level: int) -> int:
    rank: int = game.cards[place * PILE + level] & RANK_BITS
    return rank


@inline
def base(game: Record, place: int) -> int:
    cards: int = game.height[place] - game.run[place]
    return cards


@inline
def _put_pile(game: Record, place: int, pile: int) -> None:
    store(game.cards, place * PILE, np.int32(pile))
    ranks = pile & RANK_BITS * EACH_CARD
    height = (bit_length(ranks) + 7) >> 3
    top = ranks << 8 >> (8 * height)
    unlike_top = (ranks ^ top * EACH_CARD) & ((1 << (8 * height)) - 1)
    game.height[place] = height
    game.top[place] = top
    game.run[place] = height - ((bit_length(unlike_top) + 7) >> 3)


@inline
def begin(game: Record) -> None:
    """Start a game from the position in `game.cards`."""
    piles = reinterpret(load(game.cards, 0, _ALL_SLOTS), np.int32)
    piles = where(load(_PLACES, 0, _ALL_PLACES) < game.places, piles, 0)
    top = piles & RANK_BITS
    height = run = convert(top != 0, np.int32)
    breaks = 0
    for level in range(1, PILE):
        rank = piles >> (8 * level) & RANK_BITS
        breaks += bit_count(bit_set((rank != 0) & (rank != top)))
        height = height + convert(rank != 0, np.int32)
        run = where(rank != 0, where(rank == top, run + 1, 1), run)
        top = where(rank != 0, rank, top)
    store(game.cards, 0, piles)  # hangs over into `height`
    store(game.height, 0, convert(height, np.int8))
    store(game.top, 0, convert(top, np.int8))
    store(game.run, 0, convert(run, np.int8))
    game.breaks = game.dealt_breaks = breaks
    game.steps = 0
    game.reward = 0.0
    game.last_action = -1
    game.illegal = game.ended = False
    judge(game)


@inline
def read(game: Record, observation: Array) -> None:
    """Start a game from a checked observation."""
    game.places = len(observation) // PILE
    cards = 0
    for slot in range(len(observation)):
        game.cards[slot] = observation[slot]
        cards += observation[slot] != 0
    game.ranks = cards // PILE
    begin(game)


@inline
def most_cards(game: Record, source: int, target: int) -> int:
    """How many cards can move from source to target. Any smaller number can too."""
    fits = (source != target) & ((game.top[target] == 0) | (game.top[target] == game.top[source]))
    count: int = fits * min(game.run[source], PILE - game.height[target])
    return count


@inline
def first_space(game: Record) -> int:
    place = lowest_bit(bit_set(load(game.height, 0, _ALL_PLACES) == 0))
    return place if place < game.places else -1


@inline
def useful_cards(game: Record, source: int, target: int, space: int) -> int:
    """The count of the useful move from source to target, or 0. `space` is the first space."""
    if game.height[target] == 0 and (target != space or base(game, source) == 0):
        return 0
    return most_cards(game, source, target)


@inline
def removes_break(game: Record, source: int, count: int) -> bool:
    return bool((count == game.run[source]) & (count < game.height[source]))


@inline
def shift(game: Record, source: int, target: int, count: int) -> bool:
    """Like `move`, but leaves the verdict to `judge`."""
    dug = removes_break(game, source, count)
    pile = load_word(game.cards, source * PILE)
    kept_bits = 8 * (game.height[source] - count)
    arriving = pile >> kept_bits << (8 * game.height[target])
    _put_pile(game, target, load_word(game.cards, target * PILE) | arriving)
    _put_pile(game, source, pile & ((1 << kept_bits) - 1))
    game.breaks -= dug
    return dug


@inline
def move(game: Record, source: int, target: int, count: int) -> bool:
    """Carry out a legal move, and say whether it removed a break."""
    dug = shift(game, source, target, count)
    judge(game)
    return dug


@inline
def judge(game: Record) -> None:
    game.won, game.lost = is_won(game), is_lost(game)


@inline
def is_won(game: Record) -> bool:
    finished = bit_count(bit_set(load(game.run, 0, _ALL_PLACES) == PILE))
    return bool(finished == game.ranks)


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
def tally(game: Record) -> tuple[int, int, int]:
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


_EIGHTS, _SEVENS = 0x88888888888888, 0x77777777777777  # in the four bits of each rank


@inline
def is_lost(game: Record) -> bool:
    """Whether breaks are left and `can_dig` holds nowhere, worked out for all places at once."""
    run = load(game.run, 0, _ALL_PLACES)
    below = load(game.height, 0, _ALL_PLACES) - run
    mixed = below > 0
    room = where(mixed, PILE - below, 0)
    shifts = convert(load(game.top, 0, _ALL_PLACES) << 2, np.int64)
    # By rank, free cards less room. That lies in -8 to 4, so with 8 added it fits four bits.
    surpluses = total(convert(run - room, np.int64) << shifts) + _EIGHTS
    needing = bit_count(surpluses & ((surpluses & _SEVENS) + _SEVENS) & _EIGHTS)
    slack = game.places - bit_count(bit_set(mixed)) - needing
    surplus = (convert(surpluses >> shifts, np.int8) & 15) - 8
    diggable = bit_set(mixed & ((surplus > 0) | (surplus + room <= 0)))
    return bool((game.breaks > 0) & (slack == 0) & (diggable == 0))
