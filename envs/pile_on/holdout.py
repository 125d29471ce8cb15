"""Which deals of Pile-On are test deals. Every source of training deals asks here.

A deal's *twins* differ from it only in the order of the piles and the names of the ranks. A twin
of a test deal is a test deal too.
"""

import functools
import math

import numpy as np

from ... import seeds
from ..core.arrays import Array, Ints, State
from ..core.cards import RANKS
from ..kernels.jit import inline, kernel
from ..kernels.prng import derive
from . import rules
from .deals import numbered_games
from .options import PileOnOptions
from .solvability import solvable
from .table import MAX_RANKS, Table

COLOURS = (4, MAX_RANKS + 1)  # the shape of the scratch space of `fingerprint`
_FIRST = np.arange(1, seeds.PILE_ON_DEALS + 1)
_OTHERS = _FIRST[-1] + np.arange(1, 1001)  # a sample of the deals that are left to train on
_COUNTLESS = 10**17  # deals, twins apart. A billion shuffles hit a test deal once in 10,000 times.
# Twins of the first 10,000 deals are not rare on these tables, and their ids are fixed.
_SUITE_ONLY = (Table(4, 1), Table(6, 1))


def test_sets(table: Table) -> dict[str, Ints]:
    """The numbers of a table's test deals, by set. The suites' sets lie within the first."""
    sets = {f"deals 1 to {len(_FIRST):,}": _FIRST}
    return sets | ({"pile-on-hard-v1": seeds.hard_deals()} if table == Table(RANKS, 1) else {})


def is_test_deal(games: Array) -> Array:
    """Whether each of these positions, all on one table, is a test deal or a twin of one."""
    if not len(games):
        return np.empty(0, np.bool_)
    return np.isin(fingerprints(games), _test_fingerprints(Table.of_game(games[0]), False))


@functools.cache
def can_hold_out(table: Table) -> bool:
    """Whether most of a table's deals are no test deals. With three ranks, none would be left."""
    return bool(is_test_deal(numbered_games(_OTHERS, *table)).mean() < 0.5)


def twins_are_likely(table: Table) -> bool:
    """Whether a table has so few deals that training could meet a test deal by chance."""
    orders = math.factorial(table.cards) // math.factorial(table.capacity) ** table.ranks
    return bool(orders < _COUNTLESS * math.factorial(table.ranks) ** 2)


def held_out(options: PileOnOptions) -> Ints:
    """The sorted fingerprints of the deals that an env with these options draws again."""
    table = options.table
    if not options.hold_out or options.allow_test_deals or not can_hold_out(table):
        return np.empty(0, np.int64)
    return _test_fingerprints(table, bool(options.solvable_only) and table in _SUITE_ONLY)


def may_meet(options: PileOnOptions, numbers: Ints) -> bool:
    """Whether an env with these options may deal one of these numbered deals, or a twin of one."""
    if not twins_are_likely(options.table):
        return options.deals is not None and options.allow_test_deals
    games = numbered_games(numbers, *options.table)
    games = games[~games["won"] & ~np.isin(fingerprints(games), held_out(options))]
    return bool(solvable(games).any() if options.solvable_only else len(games))


@functools.cache
def _test_fingerprints(table: Table, suite_only: bool) -> Ints:
    sets = [seeds.winnable_deals()[table]] if suite_only else list(test_sets(table).values())
    return np.unique(fingerprints(numbered_games(np.concatenate(sets), *table)))


def fingerprints(games: Array) -> Ints:
    """A hash of each fresh deal, which is the same for twins."""
    found = np.empty(len(games), np.int64)
    _fingerprints(games, np.empty(COLOURS, np.int64), found)
    return found


@kernel
def _fingerprints(games: Array, colours: Ints, found: Ints) -> None:
    for row in range(len(games)):
        found[row] = fingerprint(games[row], colours)


@inline
def fingerprint(game: State, colours: Ints) -> int:
    """Three rounds of colour refinement. `colours` is scratch space, a row for each round."""
    for turn in range(len(colours)):
        for rank in range(min(rules.rank_bits(game), MAX_RANKS) + 1):
            colours[turn, rank] = 0
    total = 0
    for turn in range(1, len(colours)):
        for place in range(game.places):
            if game.height[place] == 0:
                continue
            pile = 0
            for level in range(rules.capacity(game)):
                rank, lowest = rules.rank_at(game, place, level), level
                for under in range(level - 1, -1, -1):  # with no early exit to mispredict
                    lowest = under if rules.rank_at(game, place, under) == rank else lowest
                pile = derive(pile + colours[turn - 1, rank], lowest)
            for level in range(rules.capacity(game)):
                colours[turn, rules.rank_at(game, place, level)] += derive(pile, level)
            total += pile
    return total
