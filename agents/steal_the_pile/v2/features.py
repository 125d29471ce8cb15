"""What the history tells about the hands: the inputs that the second network adds to the first's.

A player who leaves a large pile alone probably lacks its rank. So each move of this round gives
*clues* to the hand that made it, and the clues give the odds that it holds each unseen card.
The observer's own clues are inputs too, since the opponents read them.
"""

import numpy as np

from ....envs.core.arrays import Array, Ints, State
from ....envs.core.cards import RANKS
from ....envs.kernels.jit import inline, kernel
from ....envs.steal_the_pile import history, observation, optimised, rules
from ....envs.steal_the_pile.hidden import unseen_copies
from ....envs.steal_the_pile.rules import LANES, MAX_HAND, MAX_PLAYERS, STATE
from ...neural.offsets import offsets
from ..heuristics import pile_after
from ..v1 import features as first

# For a seat and a rank. To *pass* a rank is to play another while that one matches something.
CLUE = offsets("laid took passed_open passed_own passed_other passed_cards passed_to_lay doubt")
RANK = offsets(
    f"own:{CLUE.size} next:{CLUE.size} others:{CLUE.size} safe next_lacks others_risk own_risk "
    "next_holds_last last_card next_has_played"
)
TABLE = offsets("own_pile_safe own_risk")
SEAT = offsets("safe safe_pile lacks_own_top")
MOVE = offsets("safe safe_pile next_lacks rank_safe rank_next_lacks won_back")
ADDED = {"table": TABLE.size, "rank": RANK.size, "seat": SEAT.size, "move": MOVE.size}
_ALL_OTHERS = 0  # in `lacks`, the row that the observer does not need


def encode(observations: Array) -> first.StealInputs:
    plain = first.encode(observations)
    described = plain.tables, plain.ranks, plain.seats, plain.moves
    added = [
        np.zeros((*each.shape[:-1], size), np.float32)
        for each, size in zip(described, ADDED.values(), strict=True)
    ]
    clues = np.empty((MAX_PLAYERS, LANES, CLUE.size), np.float32)
    lacks, sums = np.ones((MAX_PLAYERS, LANES)), np.empty((2, MAX_HAND + 1))
    _encode(observations, plain.move_index, np.zeros(2, STATE), clues, lacks, sums, *added)
    tables, ranks, seats, moves = (
        np.concatenate(pair, -1) for pair in zip(described, added, strict=True)
    )
    return plain._replace(tables=tables, ranks=ranks, seats=seats, moves=moves)


@kernel
def _encode(
    observations: Array,
    move_index: Ints,
    games: Array,
    clues: Array,
    lacks: Array,
    sums: Array,
    tables: Array,
    ranks: Array,
    seats: Array,
    moves: Array,
) -> None:
    game = games[0]
    seated = move = 0
    for row in range(len(observations)):
        observation.read(game, observations[row])
        history.read_moves(game, observations[row])
        game.turn = 0
        _gather_clues(game, observations[row], games[1], clues)
        for rank in range(1, RANKS + 1):
            lacks[_ALL_OTHERS, rank] = 1
        for seat in range(1, game.players):
            _probabilities_of_lacking(game, game.hand_size[seat], clues[seat], sums, lacks[seat])
            for rank in range(1, RANKS + 1):
                lacks[_ALL_OTHERS, rank] *= lacks[seat, rank]
        safe = tables[row, TABLE.own_pile_safe] = lacks[_ALL_OTHERS, game.top[0]]
        tables[row, TABLE.own_risk] = (1 - safe) * game.pile[0] / 16
        for rank in range(1, RANKS + 1):
            _describe_rank(game, rank, clues, lacks, ranks[row, rank - 1])
        for seat in range(game.players):
            out = seats[seated + seat]
            out[SEAT.safe] = lacks[_ALL_OTHERS, game.top[seat]]
            out[SEAT.safe_pile] = out[SEAT.safe] * game.pile[seat] / 16
            out[SEAT.lacks_own_top] = lacks[seat, game.top[0]]
        seated += game.players
        while move < len(move_index) and move_index[move, 0] == row:
            rank, target = rules.decode(game.players, move_index[move, 2])
            _describe_move(game, rank, target, lacks, moves[move])
            move += 1


@inline
def _gather_clues(game: State, seen: Array, past: State, clues: Array) -> None:
    """Play the game's moves again on the table `past`, and note what this round's give away."""
    for seat in range(game.players):
        for rank in range(LANES):
            for clue in range(CLUE.size):
                clues[seat, rank, clue] = 0
    past.players = game.players
    rules.clear_table(past)
    first_open = history.starts(game)[0]
    for rank in range(1, rules.ranks_of(game) + 1):
        past.open[rank] = observation.whole(seen[first_open + rank - 1], 4)
    this_round = game.moves - game.moves % rules.cards_a_round(game)
    for move in range(game.moves):
        rank, target = rules.decode(game.players, game.history[move])
        seat = past.turn = history.mover(game, move)
        if move >= this_round:
            _note_clues(past, rank, target, clues[seat])
        # Only the cards on the table matter, so each hand is made up just before it is played.
        past.hand[seat, 0], past.hand_size[seat], past.in_hands = rank, 1, 2
        rules.play_card(past, rank, target)


@inline
def _note_clues(game: State, played: int, target: int, clues: Array) -> None:
    gain = pile_after(game, played, target)[0] - game.pile[game.turn]
    for rank in range(1, RANKS + 1):
        if game.open[rank] and rank != played:
            clues[rank, CLUE.passed_open] = 1
            _note_pass(gain, 2, clues[rank])
    for seat in range(game.players):
        rank, own = game.top[seat], seat == game.turn
        if rank and rank != played:
            clues[rank, CLUE.passed_own if own else CLUE.passed_other] = 1
            _note_pass(gain, 1 if own else game.pile[seat] + 1, clues[rank])
    clues[played, CLUE.took if gain else CLUE.laid] = 1
    clues[played, CLUE.doubt] = 0


@inline
def _note_pass(gain: int, missed: int, clues: Array) -> None:
    clues[CLUE.passed_cards] = max(clues[CLUE.passed_cards], missed / (missed + 4))
    clues[CLUE.passed_to_lay] = max(clues[CLUE.passed_to_lay], gain == 0)
    if missed >= gain:
        clues[CLUE.doubt] = max(clues[CLUE.doubt], 1 - 1 / (1.5 + 1.5 * (missed - gain)))


@inline
def _probabilities_of_lacking(
    game: State, cards: int, clues: Array, sums: Array, lacks: Array
) -> None:
    """A hand is as likely as the product of its cards' odds, which are 1 less the doubt.

    `sums[0, n]` is the total of those products over all hands of n unseen cards, and `sums[1, n]`
    over those without one rank.
    """
    for size in range(cards + 1):
        sums[0, size] = size == 0
    for rank in range(1, RANKS + 1):
        for _ in range(unseen_copies(game, 0, rank)):
            for size in range(cards, 0, -1):
                sums[0, size] += (1 - clues[rank, CLUE.doubt]) * sums[0, size - 1]
    for rank in range(1, RANKS + 1):
        for size in range(cards + 1):
            sums[1, size] = sums[0, size]
        for _ in range(unseen_copies(game, 0, rank)):
            for size in range(1, cards + 1):
                sums[1, size] -= (1 - clues[rank, CLUE.doubt]) * sums[1, size - 1]
        lacks[rank] = max(sums[1, cards] / sums[0, cards], 0)


@inline
def _describe_rank(game: State, rank: int, clues: Array, lacks: Array, out: Array) -> None:
    for clue in range(CLUE.size):
        out[RANK.own + clue], out[RANK.next + clue] = clues[0, rank, clue], clues[1, rank, clue]
        for seat in range(2, game.players):
            out[RANK.others + clue] += clues[seat, rank, clue] / (game.players - 2)
    out[RANK.safe], out[RANK.next_lacks] = lacks[_ALL_OTHERS, rank], lacks[1, rank]
    for seat in range(game.players):
        if game.top[seat] == rank:
            risk = (1 - out[RANK.safe]) * game.pile[seat] / 16
            out[RANK.others_risk if seat else RANK.own_risk] += risk
    out[RANK.next_holds_last] = (1 - out[RANK.next_lacks]) * (unseen_copies(game, 0, rank) == 1)
    out[RANK.last_card] = game.hand_size[0] == 1
    out[RANK.next_has_played] = game.hand_size[1] < game.hand_size[0]


@inline
def _describe_move(game: State, rank: int, target: int, lacks: Array, out: Array) -> None:
    size, top = pile_after(game, rank, target)
    out[MOVE.safe], out[MOVE.next_lacks] = lacks[_ALL_OTHERS, top], lacks[1, top]
    out[MOVE.rank_safe], out[MOVE.rank_next_lacks] = lacks[_ALL_OTHERS, rank], lacks[1, rank]
    out[MOVE.safe_pile] = out[MOVE.safe] * size / 16
    kept = top > 0 and optimised.copies_held(game, 0, top) > (top == rank)
    out[MOVE.won_back] = (1 - out[MOVE.safe]) * kept * size / 16
