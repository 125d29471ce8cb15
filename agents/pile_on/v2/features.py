"""The inputs of the second Pile-On network, from the observation alone.

They describe the mixed piles and the ranks, and a move that removes no break changes none of them.
Each is a count: over the table as it is, or as it would be if one pile alone were dug. No order of
digs is tried out. `rules.py` explains free cards, room and slack. *Surplus* is free less room.
"""

from typing import NamedTuple

import numpy as np

from ....envs.core.arrays import Array, Ints, State
from ....envs.core.cards import RANKS
from ....envs.kernels.jit import inline, kernel
from ....envs.pile_on import optimised, rules
from ....envs.pile_on.rules import PILE, STATE, count_of
from ....envs.pile_on.solvability import dig
from ....envs.pile_on.solver import without_a_space
from ....envs.pile_on.validity import table_of

# Ways from one rank to another. A rank *covers* the next run of a pile that it lies in.
_SAME, _TOP, _DEEP, _SKIP, _TOP_TOP, _TOP_TOP_TOP, _TOP_DEEP = range(_WAYS := 7)
_RANK_LANES = 16
_DIGS = PILE - 1


def _floats(**shapes: tuple[int, ...]) -> np.dtype[np.void]:
    return np.dtype([(name, np.float32, shape) for name, shape in shapes.items()])


PILE_FIELDS = _floats(
    present=(),  # 0 in the rows that pad a table
    base=(_DIGS,),  # one-hot, from 1
    slack=(4,),  # of the table, one-hot
    buried=(),  # the cards in all bases
    # By run, from the top
    has_run=(PILE,),
    length=(PILE,),  # less 1; 0 for the top run, whose cards are free
    free=(PILE,),  # of its rank
    surplus=(PILE, 6),  # of its rank, one-hot from -2
    needs_place=(PILE,),
    is_bottom=(PILE,),
    completes=(PILE,),  # whether no other card of its rank is buried
    # By dig, if this pile alone were dug
    shortfall=(_DIGS, 2),  # the slack that is missing to get this far, one-hot
    cost=(_DIGS,),  # whether clearing the run takes a place
    slack_change=(_DIGS, 4),  # one-hot from -2
    keeps_slack=(_DIGS,),  # whether it can be done and leaves some
    shown_needs_place=(_DIGS,),  # of the rank that it uncovers
    shown_spare_room=(_DIGS,),
    free_digs=(_DIGS, 4),  # the piles that could then be dug without a place, one-hot
    free_dig_count=(_DIGS,),
    opened_digs=(_DIGS,),  # those of them that now take a place
    # For each ordered pair of its runs, the ways from one rank to the other. They reveal cycles.
    ways=(PILE * _DIGS, _WAYS),
)
RANK_FIELDS = _floats(
    free=(PILE + 1,),  # one-hot
    surplus=(7,),  # one-hot from -3
    needs_place=(),
    at_depth=(PILE,),  # its cards in mixed piles, by run from the top
    at_bottom=(),
)
PILE_FEATURES, RANK_FEATURES = PILE_FIELDS.itemsize // 4, RANK_FIELDS.itemsize // 4


class DigInputs(NamedTuple):
    piles: Array  # (games, most mixed piles, PILE_FEATURES)
    ranks: Array  # (games, RANKS, RANK_FEATURES)
    runs: Ints  # (games, most mixed piles, PILE): the rank of each run from the top, or 0
    actions: Ints  # (games, most mixed piles): the move that digs the pile, or 0 for none
    forced: Array  # (games,): whether the only move is one that tidies, given in the first column


def encode(observations: Array) -> DigInputs:
    table_of(observations).require_classic("the network of `student` and `ppo-reward`")
    count = len(observations)
    games = np.zeros(count, STATE)
    rows = max(2, _read(observations, games))  # an exported program takes no size of 1
    piles, ranks = np.zeros((count, rows), PILE_FIELDS), np.zeros((count, RANKS), RANK_FIELDS)
    runs, actions = np.zeros((count, rows, PILE), np.int64), np.zeros((count, rows), np.int64)
    forced = np.zeros(count, np.bool_)
    ways = np.empty((_WAYS, _RANK_LANES, _RANK_LANES), np.float32)
    _encode(games, piles, ranks, runs, actions, forced, ways)
    return DigInputs(
        piles.view(np.float32).reshape(count, rows, PILE_FEATURES),
        ranks.view(np.float32).reshape(count, RANKS, RANK_FEATURES),
        runs,
        actions,
        forced,
    )


@kernel
def _read(observations: Array, games: Array) -> int:
    """Returns the most mixed piles of any game."""
    most = 0
    for row in range(len(games)):
        optimised.read(games[row], observations[row])
        mixed = 0
        for place in range(games[row].places):
            mixed += rules.base(games[row], place) > 0
        most = max(most, mixed)
    return most


@kernel
def _encode(
    games: Array, piles: Array, ranks: Array, runs: Ints, actions: Ints, forced: Array, ways: Array
) -> None:
    for row in range(len(games)):
        game = games[row]
        free, room, slack = rules.tally(game)
        source, target = tidying_move(game)
        forced[row] = source >= 0
        if forced[row]:
            actions[row, 0] = _action(game, source, target)
        mixed = buried = 0
        for place in range(game.places):
            if rules.base(game, place):
                pile = piles[row, mixed]
                pile.present = pile.base[rules.base(game, place) - 1] = 1
                pile.slack[min(slack, 3)] = 1
                _describe_runs(game, place, free, room, pile, ranks[row], runs[row, mixed])
                _describe_digs(game, place, free, room, slack, pile)
                if not forced[row]:
                    actions[row, mixed] = _action(game, place, digging_target(game, place))
                mixed += 1
                buried += rules.base(game, place)
        _count_ways(runs[row, :mixed], ways)
        for number in range(mixed):
            piles[row, number].buried = buried / 20 - 1
            _describe_ways(runs[row, number], ways, piles[row, number])
        for rank in range(1, RANKS + 1):
            fields, surplus = ranks[row, rank - 1], _surplus(free, room, rank)
            fields.free[count_of(free, rank)] = fields.surplus[max(-3, min(surplus, 3)) + 3] = 1
            fields.needs_place = surplus > 0


# The fixed rule that turns "dig this pile" into a move. Moves that remove no break can be undone,
# so all that matters in a game is the order of its digs.


@inline
def tidying_move(game: State) -> tuple[int, int]:
    """The source and target of a move towards emptying an unmixed pile, or (-1, -1).

    It is made when no space is left or no break, and it never loses.
    """
    if game.breaks == 0 or optimised.first_space(game) < 0:
        for source in range(game.places):
            if game.height[source] and rules.base(game, source) == 0:
                target = without_a_space(game, source)
                if target >= 0:
                    return source, target
    return -1, -1


@inline
def digging_target(game: State, source: int) -> int:
    """Where the run of a mixed pile goes, or -1. With nothing to tidy, any diggable one has one."""
    target = without_a_space(game, source)
    return target if target >= 0 else optimised.first_space(game)


@inline
def _action(game: State, source: int, target: int) -> int:
    if target < 0:
        return 0
    return rules.action_of(game, source, target, rules.most_cards(game, source, target))


@inline
def _surplus(free: int, room: int, rank: int) -> int:
    return count_of(free, rank) - count_of(room, rank)


@inline
def _describe_runs(
    game: State, place: int, free: int, room: int, pile: State, ranks: Array, runs: Ints
) -> None:
    level, length = rules.base(game, place), 1
    for depth in range(PILE):
        rank = runs[depth] = rules.rank_at(game, place, level)
        surplus = _surplus(free, room, rank)
        pile.has_run[depth] = pile.surplus[depth, max(-2, min(surplus, 3)) + 2] = 1
        pile.length[depth] = length - 1
        pile.free[depth] = count_of(free, rank) / 2
        pile.needs_place[depth] = surplus > 0
        pile.completes[depth] = count_of(free, rank) + (length if depth else 0) == PILE
        ranks[rank - 1].at_depth[depth] += length / 2
        if level == 0:
            pile.is_bottom[depth] = 1
            ranks[rank - 1].at_bottom += 1
            return
        level, length = level - 1, 1
        while level and rules.rank_at(game, place, level - 1) == rules.rank_at(game, place, level):
            level, length = level - 1, length + 1


@inline
def _describe_digs(game: State, place: int, free: int, room: int, slack: int, pile: State) -> None:
    below, free_now, room_now, slack_now = rules.base(game, place), free, room, slack
    depth = shortfall = 0
    while below:
        cost = not _digs_freely(game, place, below, free, room)
        shortfall = max(shortfall, cost - slack)
        below, free, room, slack = dig(game, place, below, free, room, slack)
        surplus = _surplus(free, room, rules.rank_at(game, place, below))
        free_digs, opened = int(_digs_freely(game, place, below, free, room)), 0
        for other in range(game.places):
            under = rules.base(game, other)
            if other != place and _digs_freely(game, other, under, free, room):
                free_digs += 1
                opened += not _digs_freely(game, other, under, free_now, room_now)
        if shortfall < 2:
            pile.shortfall[depth, shortfall] = 1
        pile.cost[depth] = cost
        pile.slack_change[depth, max(-2, min(slack - slack_now, 1)) + 2] = 1
        pile.keeps_slack[depth] = shortfall == 0 and slack > 0
        pile.shown_needs_place[depth] = surplus > 0
        pile.shown_spare_room[depth] = max(0, -surplus) / 2
        pile.free_digs[depth, min(free_digs, 3)] = 1
        pile.free_dig_count[depth] = free_digs / 4
        pile.opened_digs[depth] = opened / 2
        depth += 1


@inline
def _digs_freely(game: State, place: int, below: int, free: int, room: int) -> bool:
    return rules.can_dig(free, room, 0, rules.rank_at(game, place, below), below)


@inline
def _count_ways(runs: Ints, ways: Array) -> None:
    """Matrices of which rank covers which, and a few of their products. Bottom runs count half."""
    for way in range(_WAYS):
        for rank in range(_RANK_LANES):
            for other in range(_RANK_LANES):
                ways[way, rank, other] = 0
    for rank in range(_RANK_LANES):
        ways[_SAME, rank, rank] = 1
    for number in range(len(runs)):
        top, second, third, fourth = runs[number]
        ways[_TOP, top, second] += 1
        ways[_DEEP, second, third] += 1
        ways[_DEEP, third, fourth] += 0.5
        ways[_SKIP, top, third] += 1
        ways[_SKIP, top, fourth] += 0.5
        ways[_SKIP, second, fourth] += 0.5
    products = (_TOP, _TOP_TOP), (_TOP_TOP, _TOP_TOP_TOP), (_DEEP, _TOP_DEEP), (_SKIP, _TOP_DEEP)
    for way, longer in products:
        for number in range(len(runs)):
            top, second = runs[number, 0], runs[number, 1]
            for other in range(_RANK_LANES):
                ways[longer, top, other] += np.float32(0.75) * ways[way, second, other]


@inline
def _describe_ways(runs: Ints, ways: Array, pile: State) -> None:
    pair = 0
    for start in range(PILE):
        for end in range(PILE):
            if start != end:
                if runs[start] and runs[end]:
                    for way in range(_WAYS):
                        pile.ways[pair, way] = min(ways[way, runs[start], runs[end]], 3)
                pair += 1
