"""The rules of Steal the Pile, as plain kernels over the state of one game.

Read from the top: the table, the deal, a turn, the end. `optimised` has faster forms of those
that the batches spend their time in.
"""

import numpy as np

from ..core.arrays import State
from ..core.cards import RANKS, SUITS
from ..kernels.jit import inline
from ..kernels.prng import shuffle

MIN_PLAYERS = 2
MAX_PLAYERS = 12
DECK = RANKS * SUITS
MAX_HAND = 4
CENTRE = 0  # the target of an action; 1 is the own pile, 1 + k the pile k seats to the left
NOBODY = -1
LANES = 16  # room for a value for each rank, or for each seat

# [ranks - 1, card]: the ranks in order, over and over
_SORTED_DECKS = (np.arange(2 * DECK) % np.arange(1, RANKS + 1)[:, None] + 1).astype(np.int8)

# The state of one game. Ranks count from 1, and 0 is no card. Seats count from 0 to the left.
STATE = np.dtype(
    [
        ("key", np.int64),  # decides the next shuffle
        ("players", np.int8),
        ("decks", np.int8),
        ("missing_ranks", np.int8),  # in a small game, taken out from the King down
        ("other_hand", np.int8),  # in a small game, the cards a hand; 0 for the usual number
        ("dealt", np.int8),  # cards that have left the deck
        ("in_hands", np.int8),  # cards in all hands together
        ("moves", np.int8),  # cards played
        ("dealer", np.int8),  # a seat
        ("turn", np.int8),  # the seat that plays next
        ("offender", np.int8),  # the seat that forfeited, or NOBODY
        ("over", np.bool_),
        # No rule looks at these five, which are the engines':
        ("ended", np.bool_),  # over or out of steps, and reported so
        ("steps", np.int8),  # of the env, since the deal
        ("seat", np.int8),  # the learner's
        ("lineup", np.int8, (MAX_PLAYERS,)),  # [seat]: which opponent holds it
        ("row", np.int32),  # of the game in its batch
        # The cards:
        ("open", np.int8, (LANES,)),  # [rank]: open piles, which are single cards
        ("played", np.int8, (LANES,)),  # [rank]: cards shown so far, the first open ones included
        ("top", np.int8, (LANES,)),  # [seat]: the rank on top of its pile
        ("pile", np.int8, (MAX_PLAYERS,)),  # [seat]: the cards in its pile
        ("hand_size", np.int8, (MAX_PLAYERS,)),  # [seat]: the cards in its hand
        ("hand", np.int8, (MAX_PLAYERS, MAX_HAND)),  # [seat, slot]: a rank, up to `hand_size`
        # The past and the future:
        ("history", np.uint8, (2 * DECK,)),  # [move]: its action, up to `moves`
        ("deck", np.int8, (2 * DECK,)),  # [card]: its rank, in dealing order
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
def ranks_of(game: State) -> int:
    return int(RANKS - game.missing_ranks)


@inline
def deck_size(game: State) -> int:
    return int(game.decks * SUITS * ranks_of(game))


@inline
def full_hand(game: State) -> int:
    return int(game.other_hand or cards_a_hand(game.players))


@inline
def cards_a_round(game: State) -> int:
    return int(game.players * full_hand(game))


@inline
def to_the_left(game: State, seat: int, steps: int) -> int:
    return int((seat + steps) % game.players)


@inline
def encode(players: int, rank: int, target: int) -> int:
    return (rank - 1) * (players + 1) + target


@inline
def decode(players: int, action: int) -> tuple[int, int]:
    """The rank and target of an action."""
    return action // (players + 1) + 1, action % (players + 1)


@inline
def shuffle_deck(game: State, key: int) -> None:
    in_order = _SORTED_DECKS[ranks_of(game) - 1]
    for card in range(2 * DECK):
        game.deck[card] = in_order[card]
    shuffle(game.deck, 0, deck_size(game), key)


@inline
def clear_table(game: State) -> None:
    """The last seat deals first, and the seat on the dealer's left begins."""
    for lane in range(LANES):
        game.open[lane] = game.played[lane] = game.top[lane] = 0
    for seat in range(MAX_PLAYERS):
        game.pile[seat] = game.hand_size[seat] = 0
    game.dealt = game.in_hands = game.moves = game.steps = 0
    game.dealer, game.turn = game.players - 1, 0
    game.offender = NOBODY
    game.over = game.ended = False


@inline
def is_dealing(game: State) -> bool:
    """Whether a card must be dealt before play goes on. The last deal may run short."""
    rounds = game.moves // cards_a_round(game) + 1
    due = first_open_cards(game.players) + rounds * cards_a_round(game)
    return bool(game.dealt < min(due, deck_size(game)))


@inline
def deal_card(game: State, rank: int) -> None:
    """Cards go round one by one from the dealer's left. After the first hands, some lie open."""
    game.deck[game.dealt] = rank
    game.dealt += 1
    if game.in_hands == cards_a_round(game):
        game.open[rank] += 1
        game.played[rank] += 1
    else:
        seat = to_the_left(game, game.dealer, 1 + game.in_hands)
        game.hand[seat, game.hand_size[seat]] = rank
        game.hand_size[seat] += 1
        game.in_hands += 1


@inline
def deal_from_deck(game: State) -> None:
    while is_dealing(game):
        deal_card(game, game.deck[game.dealt])


@inline
def begin(game: State) -> None:
    """Start a game from the cards in `game.deck`."""
    clear_table(game)
    deal_from_deck(game)


@inline
def copies_held(game: State, seat: int, rank: int) -> int:
    copies = 0
    for slot in range(game.hand_size[seat]):
        if game.hand[seat, slot] == rank:
            copies += 1
    return copies


@inline
def may_go_to(game: State, rank: int, target: int) -> bool:
    """A card goes on a pile that shows its rank, and is laid open only if none does."""
    if target != CENTRE:
        return bool(game.top[to_the_left(game, game.turn, target - 1)] == rank)
    return bool(game.open[rank] > 0 or rank not in game.top)


@inline
def is_legal(game: State, action: int) -> bool:
    rank, target = decode(game.players, action)
    if game.over or copies_held(game, game.turn, rank) == 0:
        return False
    return may_go_to(game, rank, target)


@inline
def play_card(game: State, rank: int, target: int) -> None:
    """Carry out a legal move. It deals nothing, so the cards to come need not be known."""
    seat = game.turn
    slot = last = game.hand_size[seat] - 1
    while game.hand[seat, slot] != rank:
        slot -= 1
    game.hand[seat, slot] = game.hand[seat, last]
    game.hand_size[seat] -= 1
    game.in_hands -= 1
    game.played[rank] += 1
    game.history[game.moves] = encode(game.players, rank, target)
    game.moves += 1

    if target != CENTRE:  # steal a player's pile, which may be the own one
        victim = to_the_left(game, seat, target - 1)
        stolen = game.pile[victim]
        game.pile[victim] = game.top[victim] = 0
        game.pile[seat] += stolen + 1
        game.top[seat] = rank
    elif game.open[rank] > 0:  # steal an open card
        game.open[rank] -= 1
        game.pile[seat] += 2
        game.top[seat] = rank
    else:  # lay the card open
        game.open[rank] += 1

    if game.in_hands > 0:
        # Play goes round in the order of dealing, so even after a short deal no empty hand is met.
        game.turn = to_the_left(game, seat, 1)
    elif game.dealt < deck_size(game):  # a new round, for which the deal passes
        game.dealer = to_the_left(game, game.dealer, 1)
        game.turn = to_the_left(game, game.dealer, 1)
    else:
        game.over = True


@inline
def forfeit(game: State) -> None:
    game.offender = game.turn
    game.over = True


@inline
def play_or_forfeit(game: State, action: int) -> None:
    """A whole turn, with the next round's deal if that is due. An illegal action forfeits."""
    if is_legal(game, action):
        rank, target = decode(game.players, action)
        play_card(game, rank, target)
        deal_from_deck(game)
    else:
        forfeit(game)


@inline
def _leftovers(game: State) -> tuple[int, int]:
    """The smallest pile's size, and the open cards that each such pile gets at the end."""
    fewest, tied, cards = 2 * DECK + 1, 0, 0
    for seat in range(game.players):
        if game.pile[seat] < fewest:
            fewest, tied = game.pile[seat], 0
        if game.pile[seat] == fewest:
            tied += 1
    for rank in range(1, RANKS + 1):
        cards += game.open[rank]
    return fewest, cards // tied


@inline
def outcome(game: State, seat: int, reward_cards: bool) -> tuple[int, float, float]:
    """A seat's cards, share of the win and reward. Before the end the last two are 0."""
    players, pile = game.players, int(game.pile[seat])
    if not game.over:
        return pile, 0.0, 0.0
    if game.offender == seat:
        return pile, 0.0, -1.0
    if game.offender != NOBODY:
        return pile, 1 / (players - 1), 1 / (players - 1)
    fewest, bonus = _leftovers(game)
    own = most = winners = total = 0
    for other in range(players):
        cards = game.pile[other] + (bonus if game.pile[other] == fewest else 0)
        total += cards
        if cards > most:
            most, winners = cards, 0
        if cards == most:
            winners += 1
        if other == seat:
            own = cards
    share = 1 / winners if own == most else 0.0
    if reward_cards:
        return own, share, (own - total / players) / deck_size(game)
    return own, share, (players * share - 1) / (players - 1)
