"""Fast forms of the functions of the same names in `rules`. They avoid branches and division.

Masks such as `& 15` change no value. They tell the compiler that an index is not negative.
"""

from ..core.arrays import State
from ..kernels.jit import inline
from ..kernels.simd import bit_count, bit_length, bit_set, load
from . import rules
from .rules import CENTRE, LANES, MAX_HAND


@inline
def seat_after(players: int, seat: int, steps: int) -> int:
    """The fast form of `to_the_left`, for at most one lap."""
    if players == 2:
        return (seat + steps) & 1
    seat += steps
    return (seat - players if seat >= players else seat) & 15


@inline
def on_turn(game: State) -> int:
    return int(game.turn & 15)


@inline
def _deal_hands(game: State, players: int) -> None:
    first, cards = (
        game.dealt & 127,
        min(rules.cards_a_round(game), rules.deck_size(game) - game.dealt),
    )
    seat = game.turn = seat_after(players, game.dealer, 1)
    game.dealt, game.in_hands = first + cards, cards
    if players == 2 and cards == 2 * MAX_HAND:  # the usual deal, which the compiler unrolls
        for card in range(2 * MAX_HAND):
            game.hand[seat ^ card & 1, card >> 1] = game.deck[first + card]
        game.hand_size[0] = game.hand_size[1] = MAX_HAND
        return
    for card in range(cards):
        game.hand[seat, game.hand_size[seat] & 3] = game.deck[first + card]
        game.hand_size[seat] += 1
        seat = seat_after(players, seat, 1)


@inline
def begin(game: State) -> None:
    rules.clear_table(game)
    _deal_hands(game, game.players)
    for _ in range(rules.first_open_cards(game.players)):
        rules.deal_card(game, game.deck[game.dealt])


@inline
def _slots_with(game: State, seat: int, rank: int) -> int:
    """Bit i is set if slot i of the hand holds `rank`."""
    matches = bit_set(load(game.hand, seat * MAX_HAND, MAX_HAND) == rank)
    return int(matches & ((1 << game.hand_size[seat]) - 1))


@inline
def copies_held(game: State, seat: int, rank: int) -> int:
    return bit_count(_slots_with(game, seat, rank))


@inline
def targets(game: State, players: int, rank: int) -> int:
    """The fast form of `may_go_to`, for all targets at once: bit t is set for target t."""
    seats = bit_set(load(game.top, 0, LANES) == rank)
    piles = (seats << players | seats) >> game.turn & ((1 << players) - 1)
    return int(piles << 1 | ((game.open[rank & 15] > 0) | (seats == 0)))


@inline
def play(game: State, players: int, rank: int, target: int) -> None:
    """The fast form of `play_card` and then `deal_from_deck`."""
    seat, rank = on_turn(game), rank & 15
    last = game.hand_size[seat] - 1
    found = bit_length(_slots_with(game, seat, rank)) - 1
    game.hand[seat, found & 3] = game.hand[seat, last & 3]
    game.hand_size[seat] = last
    game.in_hands -= 1
    game.played[rank] += 1
    game.history[game.moves & 127] = rules.encode(players, rank, target)
    game.moves += 1

    # The three kinds of move in arithmetic, since a branch on them is mispredicted half the time
    from_player = target != CENTRE
    from_centre = (target == CENTRE) & (game.open[rank] > 0)
    lays = 1 - from_player - from_centre
    victim = seat_after(players, seat, max(target - 1, 0))
    stolen = game.pile[victim] * from_player
    game.pile[victim] -= stolen
    game.top[victim] *= 1 - from_player
    game.open[rank] += lays - from_centre
    game.pile[seat] += stolen + from_centre + 1 - lays
    game.top[seat] = game.top[seat] * lays + rank * (1 - lays)

    if game.in_hands:
        game.turn = seat_after(players, seat, 1)
    elif game.dealt < rules.deck_size(game):
        game.dealer = seat_after(players, game.dealer, 1)
        _deal_hands(game, players)
    else:
        game.over = True


@inline
def _play_or_forfeit(game: State, players: int, action: int) -> None:
    rank, target = rules.decode(players, action)
    if (_slots_with(game, on_turn(game), rank) != 0) & (targets(game, players, rank) >> target & 1):
        play(game, players, rank, target)
    else:
        rules.forfeit(game)


@inline
def play_or_forfeit(game: State, action: int) -> None:
    # The same twice: given a constant, the compiler simplifies all that counts seats.
    if game.players == 2:
        _play_or_forfeit(game, 2, action)
    else:
        _play_or_forfeit(game, game.players & 15, action)
