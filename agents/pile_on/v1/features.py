"""The inputs of the Pile-On network, from the observation alone.

They are counts over the table and over each pile's own cards. None comes from a search.
"""

from typing import NamedTuple

import numpy as np

from ....envs.core.arrays import Array, Ints, Record
from ....envs.core.cards import RANKS
from ....envs.kernels.jit import inline, kernel
from ....envs.pile_on import rules
from ....envs.pile_on.rules import GAME, PILE, count_of
from ....envs.pile_on.solvability import dig
from ..progress import makes_progress

_PER_RUN, _PER_DIG = 6, 9
_RUNS_AT = 21
_DIGS_AT = _RUNS_AT + PILE * _PER_RUN
PILE_FEATURES = _DIGS_AT + (PILE - 1) * _PER_DIG
RANK_FEATURES = 16
MOVE_FEATURES = 16
_MOST_MOVES = 64  # 16 piles to a space, and 3 to each of 16 piles with room


class Features(NamedTuple):
    piles: Array  # (games, places, PILE_FEATURES)
    ranks: Array  # (games, RANKS, RANK_FEATURES)
    links: Array  # (games, RANKS, places * 4): 1 where a pile's k-th run from the top has the rank
    moves: Array  # (moves, MOVE_FEATURES): the useful moves of all games, one after the other
    move_index: Ints  # (moves, 5): game, number within the game, action, source row, target row


def encode(observations: Array) -> Features:
    count, places = len(observations), observations.shape[1] // PILE
    features = Features(
        np.zeros((count, places, PILE_FEATURES), np.float32),
        np.zeros((count, RANKS, RANK_FEATURES), np.float32),
        np.zeros((count, RANKS, places * PILE), np.float32),
        np.empty((count * _MOST_MOVES, MOVE_FEATURES), np.float32),
        np.empty((count * _MOST_MOVES, 5), np.int64),
    )
    moves = _encode(observations, np.zeros(1, GAME), *features)
    return features._replace(moves=features.moves[:moves], move_index=features.move_index[:moves])


@kernel
def _encode(
    observations: Array,
    games: Array,
    piles: Array,
    ranks: Array,
    links: Array,
    moves: Array,
    move_index: Ints,
) -> int:
    game = games[0]
    total = 0
    for row in range(len(observations)):
        rules.read(game, observations[row])
        free, room, slack = rules.tally(game)
        space = rules.first_space(game)
        for place in range(game.places):
            _describe_pile(game, place, slack, space, piles[row, place])
            _describe_runs(game, place, free, room, piles[row, place], ranks[row], links[row])
            _describe_digs(game, place, free, room, slack, piles[row, place])
        for rank in range(1, RANKS + 1):
            _describe_rank(count_of(free, rank), count_of(room, rank), ranks[row, rank - 1])
        first = total
        for source in range(game.places):
            for target in range(game.places):
                count = rules.useful_cards(game, source, target, space)
                if count:
                    _describe_move(game, source, target, count, free, room, moves[total])
                    move_index[total, 0], move_index[total, 1] = row, total - first
                    move_index[total, 2] = rules.encode(game.places, source, target, count)
                    move_index[total, 3] = row * game.places + source
                    move_index[total, 4] = row * game.places + target
                    total += 1
    return total


@inline
def _describe_pile(game: Record, place: int, slack: int, space: int, out: Array) -> None:
    out[game.height[place]] = 1
    out[5 + rules.base(game, place)] = 1
    out[9] = game.run[place] == PILE
    out[10 + max(0, min(slack, 3))] = 1
    out[14] = space >= 0
    out[15] = game.breaks / 20


@inline
def _describe_runs(
    game: Record, place: int, free: int, room: int, out: Array, ranks: Array, links: Array
) -> None:
    level, depth = game.height[place] - 1, 0
    while level >= 0:
        rank = rules.rank_at(game, place, level)
        length = 0
        while level >= 0 and rules.rank_at(game, place, level) == rank:
            length += 1
            level -= 1
        spare = count_of(room, rank) - count_of(free, rank)
        at = _RUNS_AT + depth * _PER_RUN
        out[at] = 1
        out[at + 1] = length - 1
        out[at + 2] = count_of(free, rank) / 2
        out[at + 3] = spare < 0
        out[at + 4] = spare >= length
        out[at + 5] = level < 0
        links[rank - 1, place * PILE + depth] = 1
        ranks[rank - 1, depth] += length / 2
        if level < 0:
            ranks[rank - 1, 4 if depth else 5] += 1
        depth += 1


@inline
def _describe_digs(game: Record, place: int, free: int, room: int, slack: int, out: Array) -> None:
    """What digging this pile alone, run by run, would do to the slack."""
    below, slack_now, shortfall = rules.base(game, place), slack, 0
    depth = 0
    while below:
        rank = rules.rank_at(game, place, below)
        without = room - rules.counted(rank, PILE - below)
        cost = rules.needs_place(free, without, rank) - rules.needs_place(free, room, rank)
        shortfall = max(shortfall, cost - slack)
        below, free, room, slack = dig(game, place, below, free, room, slack)
        at = _DIGS_AT + depth * _PER_DIG
        out[at] = shortfall == 0
        out[at + 1] = shortfall == 1
        out[at + 2] = cost
        out[at + 3 + max(-2, min(slack - slack_now, 1)) + 2] = 1
        out[at + 7] = shortfall == 0 and slack > 0
        out[at + 8] = below == 0
        if depth == 0 and shortfall == 0:
            diggable = 0
            for other in range(game.places):
                under = below if other == place else rules.base(game, other)
                diggable += rules.can_dig(
                    free, room, slack, rules.rank_at(game, other, under), under
                )
            out[16 + min(diggable, 4)] = 1
        depth += 1


@inline
def _describe_rank(free: int, room: int, out: Array) -> None:
    out[6 + free] = 1
    out[11] = room / 4
    out[12 + max(-1, min(room - free, 2)) + 1] = 1


@inline
def _describe_move(
    game: Record, source: int, target: int, count: int, free: int, room: int, out: Array
) -> None:
    rank, below = game.top[source], rules.base(game, source)
    needy = rules.needs_place(free, room, rank)
    for entry in range(MOVE_FEATURES):
        out[entry] = 0
    out[count - 1] = 1
    out[3] = makes_progress(game, source, target, count)
    out[4] = rules.removes_break(game, source, count)
    out[5] = count == game.height[source]
    out[6] = count < game.run[source]
    out[7] = game.height[target] == 0
    out[8] = game.height[target] > 0 and rules.base(game, target) == 0
    out[9] = rules.base(game, target) > 0
    out[10] = game.height[target] + count == PILE
    out[11] = below == 0
    out[12] = needy
    out[13] = below == 0 and not needy
    out[14] = game.run[target] + count == count_of(free, rank)
    out[15] = count_of(free, rank) == PILE
