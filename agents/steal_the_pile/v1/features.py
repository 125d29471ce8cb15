"""The inputs of the Steal the Pile network, from the observation alone."""

import math
from typing import NamedTuple

import numpy as np

from ....envs.core.arrays import Array, Ints, State
from ....envs.core.cards import RANKS
from ....envs.kernels.jit import inline, kernel
from ....envs.steal_the_pile import observation, optimised, rules
from ....envs.steal_the_pile.hidden import unseen_copies
from ....envs.steal_the_pile.rules import CENTRE, DECK, MAX_HAND, MAX_PLAYERS, STATE
from ...neural.offsets import offsets
from ..heuristics import pile_after, probability_of_none

# A wide field is a one-hot code.
_TABLE = offsets(
    "hand:5 rounds_left:4 players:4 log_players two_decks deck_left own_pile largest_other "
    "lead_on_first lead_on_last open_cards dealer deals own_pile_safe"
)
_RANK = offsets(
    "held:4 unseen:5 unseen_count open open_twice safe next_lacks own_top own_pile other_tops "
    "largest_pile all_piles can_steal others_risk own_risk all_held deck_empty"
)
_SEAT = offsets(
    "own next previous place deals hand hand_empty has_played pile pile_empty lead first last "
    "top_held top_held_twice top_unseen top_all_seen safe safe_pile top_open"
)
_MOVE = offsets(
    "lays takes_open takes_own steals pile gain lead lead_on_first lead_on_last safe "
    "safe_until_turn safe_pile safe_pile_until_turn top_kept pile_if_kept top_unseen top_all_seen "
    "pair rank_safe leads"
)
TABLE_FEATURES, RANK_FEATURES = _TABLE.size, _RANK.size
SEAT_FEATURES, MOVE_FEATURES = _SEAT.size, _MOVE.size
_MOST_MOVES = MAX_HAND + MAX_PLAYERS


class StealInputs(NamedTuple):
    tables: Array  # (games, TABLE_FEATURES)
    ranks: Array  # (games, RANKS, RANK_FEATURES)
    seats: Array  # (seats, SEAT_FEATURES): the seats of all games, one after the other
    seat_games: Ints  # (seats,)
    moves: Array  # (moves, MOVE_FEATURES): the legal moves of all games
    move_index: Ints  # (moves, 5): game, number within the game, action, rank row, seat row


def encode(observations: Array) -> StealInputs:
    count = len(observations)
    tables = np.zeros((count, TABLE_FEATURES), np.float32)
    ranks = np.zeros((count, RANKS, RANK_FEATURES), np.float32)
    seats = np.empty((count * MAX_PLAYERS, SEAT_FEATURES), np.float32)
    seat_games = np.empty(count * MAX_PLAYERS, np.int64)
    moves = np.empty((count * _MOST_MOVES, MOVE_FEATURES), np.float32)
    index = np.empty((count * _MOST_MOVES, 5), np.int64)
    seated, legal = _encode(
        observations, np.zeros(1, STATE), tables, ranks, seats, seat_games, moves, index
    )
    return StealInputs(
        tables, ranks, seats[:seated], seat_games[:seated], moves[:legal], index[:legal]
    )


def encode_parts(observations: Array, actions: int) -> dict[str, Array]:
    """The inputs in arrays of fixed shapes, for `agents.features`."""
    features = encode(observations)
    moves = np.zeros((len(observations), actions, MOVE_FEATURES), np.float32)
    game, _, action, *_ = features.move_index.T
    moves[game, action] = features.moves
    return {
        "table": features.tables,
        "ranks": features.ranks,
        "seats": features.seats.reshape(len(observations), -1, SEAT_FEATURES),
        "moves": moves,
    }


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
            held = optimised.copies_held(game, 0, rank)
            allowed = optimised.targets(game, game.players, rank) if held else 0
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
def _deck_left(game: State) -> int:
    cards: int = rules.deck_size(game) - game.dealt
    return cards


@inline
def _scaled(cards: float) -> float:
    return cards / 16


@inline
def _squashed(lead: int) -> float:
    return lead / (abs(lead) + 3)


@inline
def _in_none_of(game: State, rank: int, cards: int) -> float:
    """The probability that `cards` given unseen cards include none of `rank`."""
    unseen = _deck_left(game) + game.in_hands - game.hand_size[0]
    return probability_of_none(unseen_copies(game, 0, rank), cards, unseen) if rank else 1.0


@inline
def _safe_now(game: State, rank: int) -> float:
    return _in_none_of(game, rank, game.in_hands - game.hand_size[0])


@inline
def _safe_until_next_turn(game: State, rank: int) -> float:
    """Like `_safe_now`, but counting the hands that are dealt before the observer plays again."""
    cards = game.in_hands - game.hand_size[0]
    if game.hand_size[0] == 1:
        ahead = (game.players - game.dealer - 2) % game.players
        cards += min(ahead * rules.full_hand(game), _deck_left(game))
    return _in_none_of(game, rank, cards)


@inline
def _other_piles(game: State, robbed: int) -> tuple[int, int]:
    """The largest and the smallest other pile, if seat `robbed` loses its own."""
    most, fewest = 0, 2 * DECK
    for seat in range(1, game.players):
        size = 0 if seat == robbed else game.pile[seat]
        most, fewest = max(most, size), min(fewest, size)
    return most, fewest


@inline
def _describe_table(game: State, out: Array) -> None:
    rounds_left = -(-_deck_left(game) // (game.players * rules.full_hand(game)))
    most, fewest = _other_piles(game, 0)
    open_cards = 0
    for rank in range(1, RANKS + 1):
        open_cards += game.open[rank]
    out[_TABLE.hand + game.hand_size[0]] = 1
    out[_TABLE.rounds_left + min(rounds_left, 3)] = 1
    out[_TABLE.players + min(game.players - 2, 3)] = 1
    out[_TABLE.log_players] = math.log(game.players) / 2
    out[_TABLE.two_decks] = game.decks - 1
    out[_TABLE.deck_left] = _deck_left(game) / DECK
    out[_TABLE.own_pile] = _scaled(game.pile[0])
    out[_TABLE.largest_other] = _scaled(most)
    out[_TABLE.lead_on_first] = _squashed(game.pile[0] - most)
    out[_TABLE.lead_on_last] = _squashed(game.pile[0] - fewest)
    out[_TABLE.open_cards] = open_cards / 4
    out[_TABLE.dealer] = game.dealer / game.players
    out[_TABLE.deals] = game.dealer == 0
    out[_TABLE.own_pile_safe] = _safe_now(game, game.top[0])


@inline
def _describe_rank(game: State, rank: int, out: Array) -> None:
    held, unseen = optimised.copies_held(game, 0, rank), unseen_copies(game, 0, rank)
    out[_RANK.held + min(held, 3)] = 1
    out[_RANK.unseen + min(unseen, 4)] = 1
    out[_RANK.unseen_count] = unseen / 4
    out[_RANK.open] = game.open[rank] > 0
    out[_RANK.open_twice] = game.open[rank] > 1
    out[_RANK.safe] = _safe_now(game, rank)
    out[_RANK.next_lacks] = _in_none_of(game, rank, game.hand_size[1])
    out[_RANK.own_top] = game.top[0] == rank
    out[_RANK.own_pile] = _scaled(game.pile[0]) * out[_RANK.own_top]
    for seat in range(1, game.players):
        if game.top[seat] == rank:
            out[_RANK.other_tops] += 1
            out[_RANK.largest_pile] = max(out[_RANK.largest_pile], _scaled(game.pile[seat]))
            out[_RANK.all_piles] += _scaled(game.pile[seat])
    out[_RANK.can_steal] = out[_RANK.largest_pile] * (held > 0)
    out[_RANK.others_risk] = out[_RANK.largest_pile] * (1 - out[_RANK.safe])
    out[_RANK.own_risk] = out[_RANK.own_pile] * (1 - out[_RANK.safe])
    out[_RANK.all_held] = held > 0 and unseen == 0
    out[_RANK.deck_empty] = _deck_left(game) == 0


@inline
def _describe_seat(game: State, seat: int, out: Array) -> None:
    top, size = game.top[seat], game.pile[seat]
    most, fewest = _other_piles(game, 0)
    held = optimised.copies_held(game, 0, top) if top else 0
    unseen = unseen_copies(game, 0, top) if top else 0
    out[_SEAT.own] = seat == 0
    out[_SEAT.next] = seat == 1
    out[_SEAT.previous] = seat == game.players - 1
    out[_SEAT.place] = seat / game.players
    out[_SEAT.deals] = seat == game.dealer
    out[_SEAT.hand] = game.hand_size[seat] / MAX_HAND
    out[_SEAT.hand_empty] = game.hand_size[seat] == 0
    out[_SEAT.has_played] = game.hand_size[seat] < game.hand_size[0]
    out[_SEAT.pile] = _scaled(size)
    out[_SEAT.pile_empty] = size == 0
    out[_SEAT.lead] = _squashed(size - game.pile[0])
    out[_SEAT.first] = size >= max(most, game.pile[0])
    out[_SEAT.last] = size <= min(fewest, game.pile[0])
    out[_SEAT.top_held] = held > 0
    out[_SEAT.top_held_twice] = held > 1
    out[_SEAT.top_unseen] = unseen / 4
    out[_SEAT.top_all_seen] = top > 0 and unseen == 0
    out[_SEAT.safe] = _safe_now(game, top)
    out[_SEAT.safe_pile] = out[_SEAT.pile] * out[_SEAT.safe]
    out[_SEAT.top_open] = top > 0 and game.open[top] > 0


@inline
def _describe_move(game: State, rank: int, target: int, out: Array) -> None:
    size, top = pile_after(game, rank, target)
    most, fewest = _other_piles(game, target - 1)
    lays = target == CENTRE and game.open[rank] == 0
    kept = optimised.copies_held(game, 0, top) - (top == rank) if top else 0
    out[_MOVE.lays] = lays
    out[_MOVE.takes_open] = target == CENTRE and not lays
    out[_MOVE.takes_own] = target == 1
    out[_MOVE.steals] = target > 1
    out[_MOVE.pile] = _scaled(size)
    out[_MOVE.gain] = _scaled(size - game.pile[0])
    out[_MOVE.lead] = _scaled(size - most)
    out[_MOVE.lead_on_first] = _squashed(size - most)
    out[_MOVE.lead_on_last] = _squashed(size - fewest)
    out[_MOVE.safe] = _safe_now(game, top)
    out[_MOVE.safe_until_turn] = _safe_until_next_turn(game, top)
    out[_MOVE.safe_pile] = out[_MOVE.pile] * out[_MOVE.safe]
    out[_MOVE.safe_pile_until_turn] = out[_MOVE.pile] * out[_MOVE.safe_until_turn]
    out[_MOVE.top_kept] = kept > 0
    out[_MOVE.pile_if_kept] = out[_MOVE.pile] * (kept > 0)
    out[_MOVE.top_unseen] = unseen_copies(game, 0, top) / 4 if top else 0
    out[_MOVE.top_all_seen] = top > 0 and out[_MOVE.top_unseen] == 0
    out[_MOVE.pair] = optimised.copies_held(game, 0, rank) > 1
    out[_MOVE.rank_safe] = _safe_now(game, rank)
    out[_MOVE.leads] = size > most
