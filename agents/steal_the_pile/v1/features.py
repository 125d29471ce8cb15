"""The inputs of the Steal the Pile network, from the observation alone."""

import math
from typing import NamedTuple

import numpy as np

from ....envs.core.arrays import Array, Ints, Record
from ....envs.core.cards import RANKS
from ....envs.kernels.jit import inline, kernel
from ....envs.steal_the_pile import observation, rules
from ....envs.steal_the_pile.hidden import unseen_copies
from ....envs.steal_the_pile.rules import CENTRE, DECK, GAME, MAX_HAND, MAX_PLAYERS
from ..heuristics import chance_of_none, pile_after

TABLE_FEATURES = 24
RANK_FEATURES = 24
SEAT_FEATURES = 20
MOVE_FEATURES = 20
_MOST_MOVES = MAX_HAND + MAX_PLAYERS


class Features(NamedTuple):
    tables: Array  # (games, TABLE_FEATURES)
    ranks: Array  # (games, RANKS, RANK_FEATURES)
    seats: Array  # (seats, SEAT_FEATURES): the seats of all games, one after the other
    seat_games: Ints  # (seats,)
    moves: Array  # (moves, MOVE_FEATURES): likewise the legal moves
    move_index: Ints  # (moves, 5): game, number within the game, action, rank row, seat row


def encode(observations: Array) -> Features:
    count = len(observations)
    tables = np.zeros((count, TABLE_FEATURES), np.float32)
    ranks = np.zeros((count, RANKS, RANK_FEATURES), np.float32)
    seats = np.empty((count * MAX_PLAYERS, SEAT_FEATURES), np.float32)
    seat_games = np.empty(count * MAX_PLAYERS, np.int64)
    moves = np.empty((count * _MOST_MOVES, MOVE_FEATURES), np.float32)
    index = np.empty((count * _MOST_MOVES, 5), np.int64)
    seated, legal = _encode(
        observations, np.zeros(1, GAME), tables, ranks, seats, seat_games, moves, index
    )
    return Features(
        tables, ranks, seats[:seated], seat_games[:seated], moves[:legal], index[:legal]
    )


@kernel
def _encode(
    observations: Array,
    games: Array,
    tables: Array,
    ranks: Array,
    seats: Array,
    seat_games: Ints,
    moves: Array,
    move_index: Ints,
) -> tuple[int, int]:
    game = games[0]
    seated = legal = 0
    for row in range(len(observations)):
        observation.read(game, observations[row])
        game.turn = 0
        _describe_table(game, tables[row])
        for rank in range(1, RANKS + 1):
            _describe_rank(game, rank, ranks[row, rank - 1])
        for seat in range(game.players):
            _describe_seat(game, seat, seats[seated + seat])
            seat_games[seated + seat] = row
        first = legal
        for rank in range(1, RANKS + 1):
            allowed = rules.targets(game, rank) if rules.copies_held(game, 0, rank) else 0
            for target in range(game.players + 1):
                if (allowed >> target) & 1:
                    _describe_move(game, rank, target, moves[legal])
                    move_index[legal, 0], move_index[legal, 1] = row, legal - first
                    move_index[legal, 2] = rules.encode(game.players, rank, target)
                    move_index[legal, 3] = row * RANKS + rank - 1
                    move_index[legal, 4] = seated + max(target - 1, 0)
                    legal += 1
        seated += game.players
    return seated, legal


@inline
def _deck_left(game: Record) -> int:
    cards: int = game.decks * DECK - game.dealt
    return cards


@inline
def _scaled(cards: float) -> float:
    return cards / 16


@inline
def _squashed(lead: int) -> float:
    return lead / (abs(lead) + 3)


@inline
def _in_none_of(game: Record, rank: int, cards: int) -> float:
    """The chance that `cards` given unseen cards include none of `rank`."""
    unseen = _deck_left(game) + game.in_hands - game.hand_size[0]
    return chance_of_none(unseen_copies(game, 0, rank), cards, unseen) if rank else 1.0


@inline
def _safe_now(game: Record, rank: int) -> float:
    return _in_none_of(game, rank, game.in_hands - game.hand_size[0])


@inline
def _safe_until_next_turn(game: Record, rank: int) -> float:
    """Like `_safe_now`, but counting the hands that are dealt before the observer plays again."""
    cards = game.in_hands - game.hand_size[0]
    if game.hand_size[0] == 1:
        ahead = (game.players - game.dealer - 2) % game.players
        cards += min(ahead * rules.cards_a_hand(game.players), _deck_left(game))
    return _in_none_of(game, rank, cards)


@inline
def _rivals(game: Record, robbed: int) -> tuple[int, int]:
    """The largest and the smallest other pile, if seat `robbed` loses its own."""
    most, fewest = 0, 2 * DECK
    for seat in range(1, game.players):
        size = 0 if seat == robbed else game.pile[seat]
        most, fewest = max(most, size), min(fewest, size)
    return most, fewest


@inline
def _describe_table(game: Record, out: Array) -> None:
    rounds_left = -(-_deck_left(game) // (game.players * rules.cards_a_hand(game.players)))
    most, fewest = _rivals(game, 0)
    open_cards = 0
    for rank in range(1, RANKS + 1):
        open_cards += game.open[rank]
    out[game.hand_size[0]] = 1
    out[5 + min(rounds_left, 3)] = 1
    out[9 + min(game.players - 2, 3)] = 1
    out[13] = math.log(game.players) / 2
    out[14] = game.decks - 1
    out[15] = _deck_left(game) / DECK
    out[16] = _scaled(game.pile[0])
    out[17] = _scaled(most)
    out[18] = _squashed(game.pile[0] - most)
    out[19] = _squashed(game.pile[0] - fewest)
    out[20] = open_cards / 4
    out[21] = game.dealer / game.players
    out[22] = game.dealer == 0
    out[23] = _safe_now(game, game.top[0])


@inline
def _describe_rank(game: Record, rank: int, out: Array) -> None:
    held, unseen = rules.copies_held(game, 0, rank), unseen_copies(game, 0, rank)
    out[min(held, 3)] = 1
    out[4 + min(unseen, 4)] = 1
    out[9] = unseen / 4
    out[10] = game.open[rank] > 0
    out[11] = game.open[rank] > 1
    out[12] = _safe_now(game, rank)
    out[13] = _in_none_of(game, rank, game.hand_size[1])
    out[14] = game.top[0] == rank
    out[15] = _scaled(game.pile[0]) * out[14]
    for seat in range(1, game.players):
        if game.top[seat] == rank:
            out[16] += 1
            out[17] = max(out[17], _scaled(game.pile[seat]))
            out[18] += _scaled(game.pile[seat])
    out[19] = out[17] * (held > 0)
    out[20] = out[17] * (1 - out[12])
    out[21] = out[15] * (1 - out[12])
    out[22] = held > 0 and unseen == 0
    out[23] = _deck_left(game) == 0


@inline
def _describe_seat(game: Record, seat: int, out: Array) -> None:
    top, size = game.top[seat], game.pile[seat]
    most, fewest = _rivals(game, 0)
    held = rules.copies_held(game, 0, top) if top else 0
    unseen = unseen_copies(game, 0, top) if top else 0
    out[0] = seat == 0
    out[1] = seat == 1
    out[2] = seat == game.players - 1
    out[3] = seat / game.players
    out[4] = seat == game.dealer
    out[5] = game.hand_size[seat] / MAX_HAND
    out[6] = game.hand_size[seat] == 0
    out[7] = game.hand_size[seat] < game.hand_size[0]
    out[8] = _scaled(size)
    out[9] = size == 0
    out[10] = _squashed(size - game.pile[0])
    out[11] = size >= max(most, game.pile[0])
    out[12] = size <= min(fewest, game.pile[0])
    out[13] = held > 0
    out[14] = held > 1
    out[15] = unseen / 4
    out[16] = top > 0 and unseen == 0
    out[17] = _safe_now(game, top)
    out[18] = out[8] * out[17]
    out[19] = top > 0 and game.open[top] > 0


@inline
def _describe_move(game: Record, rank: int, target: int, out: Array) -> None:
    size, top = pile_after(game, rank, target)
    most, fewest = _rivals(game, target - 1)
    lays = target == CENTRE and game.open[rank] == 0
    kept = rules.copies_held(game, 0, top) - (top == rank) if top else 0
    out[0] = lays
    out[1] = target == CENTRE and not lays
    out[2] = target == 1
    out[3] = target > 1
    out[4] = _scaled(size)
    out[5] = _scaled(size - game.pile[0])
    out[6] = _scaled(size - most)
    out[7] = _squashed(size - most)
    out[8] = _squashed(size - fewest)
    out[9] = _safe_now(game, top)
    out[10] = _safe_until_next_turn(game, top)
    out[11] = out[4] * out[9]
    out[12] = out[4] * out[10]
    out[13] = kept > 0
    out[14] = out[4] * (kept > 0)
    out[15] = unseen_copies(game, 0, top) / 4 if top else 0
    out[16] = top > 0 and out[15] == 0
    out[17] = rules.copies_held(game, 0, rank) > 1
    out[18] = _safe_now(game, rank)
    out[19] = size > most
