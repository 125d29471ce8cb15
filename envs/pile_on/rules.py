"""The rules of Pile-On, as kernels over one game record.

A *break* lies between two touching cards of different rank, and a pile with one is *mixed*. A
*run* is the cards of one rank on top of a pile, and the pile's *base* is what lies under them.
"""

import numpy as np

from ..arrays import Array, Masks, Record
from ..cards import RANKS
from ..jit import inline, lowest_bit

PILE = 4  # the most cards in a pile, and the number of cards of a rank
MAX_SPACES = 4
MAX_PLACES = RANKS + MAX_SPACES
RANK_BITS = 15  # a card is `rank + 16 * suit`; only drawings use the suit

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
        # What follows from the cards, kept up to date by `summarise`:
        ("with_room", np.int32),  # the places that are not full, as a bit set
        ("showing", np.int32, (RANKS + 1,)),  # likewise the places by top rank; 0 has the spaces
        ("height", np.int8, (MAX_PLACES,)),
        ("top", np.int8, (MAX_PLACES,)),  # rank, or 0
        ("run", np.int8, (MAX_PLACES,)),
    ],
    align=True,
)


@inline
def encode(places: int, source: int, target: int, count: int) -> int:
    return (source * places + target) * PILE + count - 1


@inline
def decode(places: int, action: int) -> tuple[int, int, int]:
    """The source, target and count of an action."""
    pair = action // PILE
    source = pair // places
    return source, pair - source * places, action % PILE + 1


@inline
def rank_at(game: Record, place: int, level: int) -> int:
    rank: int = game.cards[place * PILE + level] & RANK_BITS
    return rank


@inline
def base(game: Record, place: int) -> int:
    cards: int = game.height[place] - game.run[place]
    return cards


@inline
def summarise(game: Record, place: int) -> None:
    height = top = run = 0
    for level in range(PILE):  # arithmetic, since branches on random cards are mispredicted
        rank = rank_at(game, place, level)
        empty = rank == 0
        run = run * ((rank == top) | empty) + 1 - empty
        top = top * empty + rank
        height += 1 - empty
    game.showing[game.top[place]] &= ~(1 << place)
    game.showing[top] |= 1 << place
    game.with_room = game.with_room & ~(1 << place) | (height < PILE) << place
    game.height[place] = height
    game.top[place] = top
    game.run[place] = run


@inline
def begin(game: Record) -> None:
    """Start a game from the position in `game.cards`."""
    breaks = game.with_room = 0
    for rank in range(RANKS + 1):
        game.showing[rank] = 0
    for place in range(game.places):
        summarise(game, place)
        for level in range(1, PILE):
            rank = rank_at(game, place, level)
            breaks += (rank != 0) & (rank != rank_at(game, place, level - 1))
    game.breaks = game.dealt_breaks = breaks
    game.steps = 0
    game.reward = 0.0
    game.last_action = -1
    game.illegal = game.ended = False
    game.won = is_won(game)
    game.lost = is_lost(game)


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
    return lowest_bit(game.showing[0]) if game.showing[0] else -1


@inline
def useful_cards(game: Record, source: int, target: int, space: int) -> int:
    """The count of the useful move from source to target, or 0. `space` is the first space."""
    if game.height[target] == 0 and (target != space or base(game, source) == 0):
        return 0
    return most_cards(game, source, target)


@inline
def removes_break(game: Record, source: int, count: int) -> bool:
    return bool(count == game.run[source] and count < game.height[source])


@inline
def shift(game: Record, source: int, target: int, count: int) -> None:
    """Move cards with no regard to the rules, as searches do to take a move back."""
    leaving = source * PILE + game.height[source] - count
    arriving = target * PILE + game.height[target]
    for card in range(count):
        game.cards[arriving + card] = game.cards[leaving + card]
        game.cards[leaving + card] = 0
    summarise(game, source)
    summarise(game, target)


@inline
def move(game: Record, source: int, target: int, count: int) -> bool:
    """Carry out a legal move, and say whether it removed a break."""
    dug = removes_break(game, source, count)
    shift(game, source, target, count)
    if dug:  # any other move can be undone, so it cannot lose the game
        game.breaks -= 1
        game.lost = is_lost(game)
    game.won = is_won(game)
    return dug


@inline
def is_won(game: Record) -> bool:
    if game.breaks:
        return False
    finished = 0
    for place in range(game.places):
        finished += game.run[place] == PILE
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


@inline
def is_lost(game: Record) -> bool:
    if game.breaks == 0 or game.showing[0]:  # any run can go into a space
        return False
    free, room, slack = tally(game)
    if slack:
        return False
    for place in range(game.places):
        if can_dig(free, room, slack, game.top[place], base(game, place)):
            return False
    return True


@inline
def write_observation(game: Record, observation: Array) -> None:
    for slot in range(len(observation)):
        observation[slot] = game.cards[slot] & RANK_BITS


# The four entries of a mask for one source and target, by [useful][most cards], as one word
_MASK_ENTRIES = np.array([np.tri(PILE + 1, PILE, -1), np.eye(PILE + 1, PILE, -1)], np.int8)
_MASK_WORDS = _MASK_ENTRIES.view(np.int32)[:, :, 0].copy()


@inline
def write_mask(game: Record, useful: bool, mask: Masks) -> None:
    words = mask.view(np.int32)
    for pair in range(len(words)):
        words[pair] = 0
    places, space = game.places, first_space(game)
    targets = game.with_room
    while targets:
        target = lowest_bit(targets)
        targets &= targets - 1
        sources = game.showing[game.top[target]] if game.top[target] else (1 << places) - 1
        sources &= ~(1 << target)
        while sources:
            source = lowest_bit(sources)
            sources &= sources - 1
            if useful:
                word = _MASK_WORDS[1, useful_cards(game, source, target, space)]
            else:
                word = _MASK_WORDS[0, most_cards(game, source, target)]
            words[np.uint64(source * places + target)] = word
