"""The rules of Steal the Pile, as kernels over one game record."""

import numpy as np

from ..core.arrays import Record
from ..core.cards import RANKS, SUITS
from ..kernels.bits import bit_count, bit_length
from ..kernels.jit import inline
from ..kernels.prng import shuffle
from ..kernels.simd import bit_set, load, load_word

MIN_PLAYERS = 2
MAX_PLAYERS = 12
DECK = RANKS * SUITS
MAX_HAND = 4
CENTRE = 0  # the target of an action; 1 is the own pile, 1 + k the pile k seats to the left
NOBODY = -1
LANES = 16  # hold a value for each rank, or for each seat

_SORTED_DECKS = np.arange(2 * DECK, dtype=np.int8) % RANKS + 1
# Of the number of targets, in 16 bits, by players. Multiplying is faster than dividing.
_RECIPROCALS = 2**16 // np.arange(1, LANES + 1) + 1

GAME = np.dtype(
    [
        ("key", np.int64),  # decides the next shuffle
        ("players", np.int8),
        ("decks", np.int8),
        ("dealt", np.int8),  # cards that have left the deck
        ("in_hands", np.int8),
        ("moves", np.int8),
        ("dealer", np.int8),
        ("turn", np.int8),
        ("offender", np.int8),  # the seat that forfeited, or NOBODY
        ("over", np.bool_),
        # For the one-seat env:
        ("stepped", np.bool_),  # the learner has acted
        ("ended", np.bool_),  # over, and reported so
        ("seat", np.int8),  # the learner's
        ("lineup", np.int8, (MAX_PLAYERS,)),  # which opponent holds each other seat
        # By rank, and 0 at the other indices:
        ("open", np.int8, (LANES,)),  # open piles, which are single cards
        ("played", np.int8, (LANES,)),  # cards shown so far, the first open ones included
        # By seat:
        ("top", np.int8, (LANES,)),  # rank, or 0, as it is past the last seat
        ("pile", np.int8, (MAX_PLAYERS,)),  # size
        ("hand_size", np.int8, (MAX_PLAYERS,)),
        ("hand", np.int8, (MAX_PLAYERS, MAX_HAND)),  # ranks in the first `hand_size` slots
        ("deck", np.int8, (2 * DECK,)),  # ranks in dealing order
        ("history", np.uint8, (2 * DECK,)),  # the first `moves` actions
    ],
    align=True,
)


@inline
def usual_decks(players: int) -> int:
    return 1 if players <= 6 else 2


@inline
def cards_a_hand(players: int) -> int:
    return 3 if players in (5, 6) else MAX_HAND


@inline
def first_open_cards(players: int) -> int:
    return 2 if players == 5 else 4


@inline
def num_actions(players: int) -> int:
    return RANKS * (players + 1)


@inline
def encode(players: int, rank: int, target: int) -> int:
    return (rank - 1) * (players + 1) + target


@inline
def decode(players: int, action: int) -> tuple[int, int]:
    """The rank and target of an action."""
    earlier_ranks = action * _RECIPROCALS[players & 15] >> 16
    return earlier_ranks + 1, action - earlier_ranks * (players + 1)


@inline
def seat_after(players: int, seat: int, steps: int) -> int:
    """The seat `steps` to the left, for at most one lap."""
    if players == 2:
        return (seat + steps) & 1
    seat += steps
    return (seat - players if seat >= players else seat) & 15


@inline
def to_the_left(game: Record, seat: int, steps: int) -> int:
    return seat_after(game.players, seat, steps)


@inline
def shuffle_deck(game: Record, key: int) -> None:
    for slot in range(2 * DECK):
        game.deck[slot] = _SORTED_DECKS[slot]
    shuffle(game.deck, 0, game.decks * DECK, key)


@inline
def begin(game: Record) -> None:
    """Start a game from the cards in `game.deck`."""
    for lane in range(LANES):
        game.open[lane] = game.played[lane] = game.top[lane] = 0
    for seat in range(MAX_PLAYERS):
        game.pile[seat] = game.hand_size[seat] = 0
    game.dealt = game.moves = 0
    game.dealer = game.players - 1
    game.offender = NOBODY
    game.over = game.stepped = game.ended = False
    _deal_hands(game)
    for _ in range(first_open_cards(game.players)):
        rank = game.deck[game.dealt]
        game.dealt += 1
        game.open[rank] += 1
        game.played[rank] += 1


@inline
def _deal_hands(game: Record) -> None:
    cards = min(game.players * cards_a_hand(game.players), game.decks * DECK - game.dealt)
    seat = game.turn = to_the_left(game, game.dealer, 1)
    for card in range(cards):
        game.hand[seat, game.hand_size[seat]] = game.deck[game.dealt + card]
        game.hand_size[seat] += 1
        seat = to_the_left(game, seat, 1)
    game.dealt += cards
    game.in_hands = cards


@inline
def on_turn(game: Record) -> int:
    """The seat on turn. The compiler sees that it is not negative, and indexes faster with it."""
    seat: int = game.turn & 15
    return seat


@inline
def hand_of(game: Record, seat: int) -> int:
    """A hand as one word, with a byte for each slot and 0 in the empty ones."""
    hand: int = load_word(game.hand, seat * MAX_HAND) & ((1 << (8 * game.hand_size[seat])) - 1)
    return hand


@inline
def _slots_with(game: Record, seat: int, rank: int) -> int:
    """Bit i is set if slot i of the hand holds `rank`."""
    matches = bit_set(load(game.hand, seat * MAX_HAND, MAX_HAND) == rank)
    slots: int = matches & ((1 << game.hand_size[seat]) - 1)
    return slots


@inline
def copies_held(game: Record, seat: int, rank: int) -> int:
    return bit_count(_slots_with(game, seat, rank))


@inline
def targets(game: Record, rank: int) -> int:
    """Where the seat on turn may play `rank`: bit t is set for target t."""
    seats = bit_set(load(game.top, 0, LANES) == rank)
    piles = (seats << game.players | seats) >> game.turn & ((1 << game.players) - 1)
    allowed: int = piles << 1 | ((game.open[rank & 15] > 0) | (seats == 0))
    return allowed


@inline
def _is_legal(game: Record, rank: int, target: int) -> bool:
    held = _slots_with(game, on_turn(game), rank) != 0
    return bool(held & (targets(game, rank) >> target & 1) & (not game.over))


@inline
def is_legal(game: Record, action: int) -> bool:
    rank, target = decode(game.players, action)
    return _is_legal(game, rank, target)


@inline
def play(game: Record, rank: int, target: int) -> None:
    """Carry out a legal move."""
    seat, rank = on_turn(game), rank & 15
    last = game.hand_size[seat] - 1
    found = bit_length(_slots_with(game, seat, rank)) - 1
    game.hand[seat, found & 3] = game.hand[seat, last & 3]
    game.hand_size[seat] = last
    game.in_hands -= 1
    game.played[rank] += 1
    game.history[game.moves] = encode(game.players, rank, target)
    game.moves += 1

    # The three kinds of move in arithmetic, since a branch on them is mispredicted half the time
    from_player = target != CENTRE
    from_centre = (target == CENTRE) & (game.open[rank] > 0)
    lays = 1 - from_player - from_centre
    victim = to_the_left(game, seat, max(target - 1, 0))
    stolen = game.pile[victim] * from_player
    game.pile[victim] -= stolen
    game.top[victim] *= 1 - from_player
    game.open[rank] += lays - from_centre
    game.pile[seat] += stolen + from_centre + 1 - lays
    game.top[seat] = game.top[seat] * lays + rank * (1 - lays)

    if game.in_hands:
        # Play goes round in the order of dealing, so even after a short deal no empty hand is met.
        game.turn = to_the_left(game, seat, 1)
    elif game.dealt < game.decks * DECK:
        game.dealer = to_the_left(game, game.dealer, 1)
        _deal_hands(game)
    else:
        game.over = True


@inline
def play_or_forfeit(game: Record, action: int) -> None:
    rank, target = decode(game.players, action)
    if _is_legal(game, rank, target):
        play(game, rank, target)
    else:
        game.offender = game.turn
        game.over = True


@inline
def _leftovers(game: Record) -> tuple[int, int]:
    """The smallest pile's size, and the open cards that each such pile gets at the end."""
    if not game.over or game.offender != NOBODY:
        return 0, 0
    fewest, tied, cards = 2 * DECK + 1, 0, 0
    for seat in range(game.players):
        if game.pile[seat] < fewest:
            fewest, tied = game.pile[seat], 0
        tied += game.pile[seat] == fewest
    for rank in range(1, RANKS + 1):
        cards += game.open[rank]
    return fewest, cards // tied


@inline
def outcome(game: Record, seat: int, reward_cards: bool) -> tuple[int, float, float]:
    """A seat's cards, share of the win and reward. Before the end the last two are 0."""
    if not game.over:
        return game.pile[seat] + 0, 0.0, 0.0
    players = game.players
    if game.offender != NOBODY:
        share = 0.0 if seat == game.offender else 1 / (players - 1)
        return game.pile[seat] + 0, share, share if share else -1.0
    fewest, bonus = _leftovers(game)
    own = most = winners = total = 0
    for other in range(players):
        cards = game.pile[other] + (bonus if game.pile[other] == fewest else 0)
        total += cards
        if cards > most:
            most, winners = cards, 0
        winners += cards == most
        if other == seat:
            own = cards
    share = 1 / winners if own == most else 0.0
    if reward_cards:
        return own, share, (own - total / players) / (game.decks * DECK)
    return own, share, (players * share - 1) / (players - 1)
