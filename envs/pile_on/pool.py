"""Where an env draws its deals from: shuffles or numbered deals, less those that it must skip."""

import functools
from typing import Any, NamedTuple

import numpy as np

from ... import seeds
from ..core import checks
from ..core.arrays import Array, Ints, State
from ..core.cards import RANKS, SUITS
from ..kernels.jit import allocating_kernel, inline, kernel
from ..kernels.prng import derive, uniform
from . import deals, rules
from .options import PileOnOptions
from .rules import PILE
from .solvability import MAX_BREAKS, find_digs, solvable

_MOST_TRIALS = 200_000  # with one space, about one deal in 8,000 can be won
_ENDLESS = 2**62
_COLOURS = (4, RANKS + 1)


class Pool(NamedTuple):
    """Entry i is `listed[i]`, or else `first + i * stride`, so that a range takes no memory."""

    size: int  # 0 for shuffles
    first: int
    stride: int
    listed: Ints
    cumulative: Array  # the probability of each entry or an earlier one; empty if all are equal
    guide: Ints  # the first entry whose cumulative probability reaches `i / size`, to search from
    solvable_only: bool
    held_out: Ints  # the fingerprints of the deals to skip

    def deal_ended(self, games: Array, draws: int = _ENDLESS) -> bool:
        """Deal each ended game anew. Says whether that many draws sufficed for each."""
        return _deal_ended(games, draws, tuple(self))  # Numba types a named tuple slowly

    def accepts(self, games: Array) -> Array:
        """Whether the pool would keep each of these fresh deals."""
        kept: Array = ~games["won"] & ~np.isin(fingerprints(games), self.held_out)
        return kept & solvable(games) if self.solvable_only else kept

    def meets(self, numbers: Ints) -> bool:
        if len(self.listed):
            return bool(np.isin(numbers, self.listed).any())
        entries, rest = np.divmod(numbers - self.first, self.stride)
        return bool(((rest == 0) & (entries >= 0) & (entries < self.size)).any())


@inline
def _fingerprint(game: State, colours: Ints) -> int:
    """A hash of a fresh deal that ignores the order of its piles and the names of its ranks.

    It is three rounds of colour refinement. `colours` is scratch space, a row for each round.
    """
    for entry in range(colours.size):
        colours.flat[entry] = 0
    total = 0
    for turn in range(1, len(colours)):
        for place in range(game.ranks):
            pile = 0
            for level in range(PILE):
                rank, lowest = rules.rank_at(game, place, level), 0
                while rules.rank_at(game, place, lowest) != rank:
                    lowest += 1
                pile = derive(pile + colours[turn - 1, rank], lowest)
            for level in range(PILE):
                colours[turn, rules.rank_at(game, place, level)] += derive(pile, level)
            total += pile
    return total


@kernel
def _fingerprints(games: Array, colours: Ints, found: Ints) -> None:
    for row in range(len(games)):
        found[row] = _fingerprint(games[row], colours)


def fingerprints(games: Array) -> Ints:
    """A hash of each fresh deal, which is the same for deals that differ only by symmetry."""
    found = np.empty(len(games), np.int64)
    _fingerprints(games, np.empty(_COLOURS, np.int64), found)
    return found


@functools.cache
def _held_out(ranks: int, spaces: int) -> Ints:
    numbers: Any = seeds.suite_deals().get((ranks, spaces), [])
    return fingerprints(deals.numbered_games(numbers, ranks, spaces))


@inline
def _look_up(pool: Pool, shares: Array, numbers: Ints, count: int) -> None:
    """The deal number at each of the first `count` shares of the pool's total weight.

    A large pool is not in the cache. With a loop for each look-up, the games wait together.
    """
    for i in range(count):
        numbers[i] = int(shares[i] * pool.size)
    if len(pool.cumulative):
        for i in range(count):
            numbers[i] = pool.guide[numbers[i]]
        for i in range(count):
            numbers[i] += pool.cumulative[numbers[i]] < shares[i]
        for i in range(count):
            while pool.cumulative[numbers[i]] < shares[i]:
                numbers[i] += 1
    for i in range(count):
        entry = numbers[i]
        numbers[i] = pool.listed[entry] if len(pool.listed) else pool.first + entry * pool.stride


@allocating_kernel
def _deal_ended(games: Array, draws: int, fields: tuple[Any, ...]) -> bool:
    pool, colours = Pool(*fields), np.empty(_COLOURS, np.int64)
    deck, order = np.empty(RANKS * SUITS, np.int8), np.empty(MAX_BREAKS, np.int64)
    rows, numbers = np.empty(len(games), np.int64), np.empty(len(games), np.int64)
    shares, waiting = np.empty(len(games)), 0
    for row in range(len(games)):
        rows[waiting] = row
        waiting += games[row].ended
    while waiting and draws:
        dealt, waiting, draws = waiting, 0, draws - 1
        if pool.size:
            for i in range(dealt):
                game = games[rows[i]]
                shares[i], game.key = uniform(game.key, 0), derive(game.key, 1)
            _look_up(pool, shares, numbers, dealt)
        for i in range(dealt):
            row, game = rows[i], games[rows[i]]
            if pool.size:
                deals.deal_numbered(game, numbers[i], deck)
            else:
                deals.deal_shuffled(game)
            game.ended = game.won or (pool.solvable_only and not find_digs(games, row, order))
            if len(pool.held_out) and not game.ended:
                mark, hits = _fingerprint(game, colours), 0
                for entry in range(len(pool.held_out)):
                    hits += pool.held_out[entry] == mark
                game.ended = hits > 0
            rows[waiting] = row
            waiting += game.ended
    return waiting == 0


def make_pool(numbers: Any, weights: Any, options: PileOnOptions) -> Pool | None:
    """A checked pool, or None if any shuffle will do."""
    ranks, spaces, solvable_only = options.ranks, options.spaces, bool(options.solvable_only)
    none = np.empty(0, np.int64)
    holds_out = options.hold_out and not options.allow_test_deals
    held_out = _held_out(ranks, spaces) if holds_out else none
    if isinstance(numbers, dict) and numbers.keys() == {"start", "stop", "step"}:  # from a spec
        numbers = range(numbers["start"], numbers["stop"], numbers["step"])
    if numbers is None and weights is None:
        shuffles = Pool(0, 0, 1, none, np.empty(0), none, solvable_only, held_out)
        return shuffles if solvable_only or len(held_out) else None
    if not checks.is_list(numbers) or not len(numbers[:1]):
        shown = "an empty one" if checks.is_list(numbers) else type(numbers).__name__
        raise ValueError(f"deals must be a range or a list of deal numbers, not {shown}")
    listed, cumulative, first, stride = none, np.empty(0), 0, 1
    if isinstance(numbers, range):
        first, _ = checks.whole_numbers("deal", [numbers[0], numbers[-1]], 1, deals.MAX_DEAL)
        stride = numbers.step if len(numbers) > 1 else 1
    size = len(numbers)
    if weights is not None:
        shares = _checked_weights(weights, size)
        listed = checks.whole_numbers("deal", numbers, 1, deals.MAX_DEAL)[shares > 0]
        cumulative = np.cumsum(shares[shares > 0] / shares.max())
        cumulative /= cumulative[-1]
    elif not isinstance(numbers, range):
        listed = checks.whole_numbers("deal", numbers, 1, deals.MAX_DEAL)
    size = len(listed) or size
    guide = np.searchsorted(cumulative, np.arange(len(cumulative)) / size).astype(np.int64)
    pool = Pool(size, int(first), stride, listed, cumulative, guide, solvable_only, held_out)
    if not options.allow_test_deals:
        _refuse_test_deals(pool, ranks, spaces)
    trial = deals.numbered_games([1], ranks, spaces)
    trial["ended"] = True
    if not pool.deal_ended(trial, min(100 * pool.size, _MOST_TRIALS)):
        fault = "cannot be won, or are won already" if solvable_only else "are won already"
        fault += ", or are test deals but for symmetry" * bool(len(held_out))
        raise ValueError(f"all or nearly all of the deals in this pool {fault}")
    return pool


def _checked_weights(weights: Any, size: int) -> Array:
    shares = np.asarray(weights)
    if shares.shape != (size,) or shares.dtype.kind not in "biuf":
        raise ValueError(f"weights must be {size:,} numbers, one for each deal")
    if not (np.isfinite(shares).all() and shares.min() >= 0 and shares.any()):
        raise ValueError("weights must be finite and not negative, and not all 0")
    return shares.astype(np.float64)


def _refuse_test_deals(pool: Pool, ranks: int, spaces: int) -> None:
    sets = {f"deals 1 to {seeds.PILE_ON_DEALS:,}": np.arange(1, seeds.PILE_ON_DEALS + 1)}
    if (ranks, spaces) == (RANKS, 1):
        sets["pile-on-hard-v1"] = seeds.hard_deals()
    for name, numbers in sets.items():
        if pool.meets(numbers):
            raise ValueError(
                f"this pool holds test deals ({name}), and an agent that trains on them gets no "
                "fair score. Choose other deals, or pass allow_test_deals=True."
            )
