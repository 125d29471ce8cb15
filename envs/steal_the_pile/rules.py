"""The rules of Steal the Pile, as kernels over one game record."""

import numpy as np

from ..arrays import Masks, Record
from ..bits import lowest_bit
from ..cards import RANKS, SUITS
from ..chance import shuffle
from ..jit import inline

MIN_PLAYERS = 2
MAX_PLAYERS = 12
DECK = RANKS * SUITS
MAX_HAND = 4
CENTRE = 0  # the target of an action; 1 is the own pile, 1 + k the pile k seats to the left
NOBODY = -1

_SORTED_DECKS = np.arange(2 * DECK, dtype=np.int8) % RANKS + 1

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
        # By rank, where index 0 is unused:
        ("open", np.int8, (RANKS + 1,)),  # open piles, which are single cards
        ("played", np.int8, (RANKS + 1,)),  # cards shown so far, the first open ones included
        # By seat:
        ("top", np.int8, (MAX_PLAYERS,)),  # rank, or 0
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
def encode(players: int, rank: int, target: int) -> int:
    return (rank - 1) * (players + 1) + target


@inline
def decode(players: int, action: int) -> tuple[int, int]:
    """The rank and target of an action."""
    return action // (players + 1) + 1, action % (players + 1)


@inline
def to_the_left(game: Record, seat: int, steps: int) -> int:
    """The seat `steps` to the left, for at most one lap."""
    seat += steps
    return seat - game.players if seat >= game.players else seat


@inline
def shuffle_deck(game: Record, key: int) -> None:
    for slot in range(2 * DECK):
        game.deck[slot] = _SORTED_DECKS[slot]
    shuffle(game.deck, 0, game.decks * DECK, key)


@inline
def begin(game: Record) -> None:
    """Start a game from the cards in `game.deck`."""
    for rank in range(RANKS + 1):
        game.open[rank] = game.played[rank] = 0
    for seat in range(MAX_PLAYERS):
        game.top[seat] = game.pile[seat] = game.hand_size[seat] = 0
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
def copies_held(game: Record, seat: int, rank: int) -> int:
    copies = 0
    for slot in range(MAX_HAND):
        copies += (slot < game.hand_size[seat]) & (game.hand[seat, slot] == rank)
    return copies


@inline
def targets(game: Record, rank: int) -> int:
    """Where the seat on turn may play `rank`: bit t is set for target t."""
    piles = 0
    for steps in range(game.players):
        piles |= (game.top[to_the_left(game, game.turn, steps)] == rank) << (1 + steps)
    allowed: int = piles | ((game.open[rank] > 0) | (piles == 0))
    return allowed


@inline
def is_legal(game: Record, action: int) -> bool:
    rank, target = decode(game.players, action)
    if game.over or copies_held(game, game.turn, rank) == 0:
        return False
    return (targets(game, rank) >> target) & 1 == 1


@inline
def play(game: Record, rank: int, target: int) -> None:
    """Carry out a legal move."""
    seat = game.turn
    last = game.hand_size[seat] - 1
    found = 0
    for slot in range(MAX_HAND):
        found = slot if (slot <= last) & (game.hand[seat, slot] == rank) else found
    game.hand[seat, found] = game.hand[seat, last]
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
    if is_legal(game, action):
        rank, target = decode(game.players, action)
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


@inline
def write_mask(game: Record, seat: int, mask: Masks) -> None:
    for action in range(len(mask)):
        mask[action] = 0
    if game.over or seat != game.turn:
        return
    for slot in range(game.hand_size[seat]):
        rank = game.hand[seat, slot]
        allowed = targets(game, rank)
        while allowed:
            mask[encode(game.players, rank, lowest_bit(allowed))] = 1
            allowed &= allowed - 1
