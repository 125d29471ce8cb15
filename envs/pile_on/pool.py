"""A pool of numbered deals that an env draws all its games from."""

import warnings
from typing import Any, NamedTuple

import numpy as np

from ..core import checks
from ..core.arrays import Array, Ints
from ..core.cards import RANKS, SUITS
from ..kernels.jit import allocating_kernel
from ..kernels.prng import derive, uniform
from . import deals
from .solvability import MAX_BREAKS, find_digs

_BENCHMARK_DEALS = 10_000
_MOST_TRIALS = 200_000  # with one space, about one deal in 8,000 can be won
_ENDLESS = 2**62


class Pool(NamedTuple):
    """Entry i is `listed[i]`, or else `first + i * stride`, so that a range takes no memory."""

    size: int
    first: int
    stride: int
    listed: Ints
    cumulative: Array  # the chance of each entry or an earlier one; empty if all are equal
    guide: Ints  # the first entry whose cumulative chance reaches `i / size`, to search from
    solvable_only: bool

    def deal_ended(self, games: Array, draws: int = _ENDLESS) -> bool:
        """Deal each ended game anew. Says whether that many draws sufficed for each."""
        return _deal_ended(games, draws, *self)

    def meets(self, numbers: Ints) -> bool:
        if len(self.listed):
            return bool(np.isin(numbers, self.listed).any())
        entries, rest = np.divmod(numbers - self.first, self.stride)
        return bool(((rest == 0) & (entries >= 0) & (entries < self.size)).any())


@allocating_kernel
def _deal_ended(
    games: Array,
    draws: int,
    size: int,
    first: int,
    stride: int,
    listed: Ints,
    cumulative: Array,
    guide: Ints,
    solvable_only: bool,
) -> bool:
    deck, order = np.empty(RANKS * SUITS, np.int8), np.empty(MAX_BREAKS, np.int64)
    rows, entries = np.empty(len(games), np.int64), np.empty(len(games), np.int64)
    chances, waiting = np.empty(len(games)), 0
    for row in range(len(games)):
        rows[waiting] = row
        waiting += games[row].ended
    # A large pool is not in the cache. With a loop for each look-up, the games wait together.
    while waiting and draws:
        for i in range(waiting):
            game = games[rows[i]]
            chances[i] = uniform(game.key, 0)
            game.key = derive(game.key, 1)
            entries[i] = int(chances[i] * size)
        if len(cumulative):
            for i in range(waiting):
                entries[i] = guide[entries[i]]
            for i in range(waiting):
                entries[i] += cumulative[entries[i]] < chances[i]
            for i in range(waiting):
                while cumulative[entries[i]] < chances[i]:
                    entries[i] += 1
        for i in range(waiting):
            entries[i] = listed[entries[i]] if len(listed) else first + entries[i] * stride
        dealt, waiting, draws = waiting, 0, draws - 1
        for i in range(dealt):
            game = games[rows[i]]
            deals.deal_numbered(game, entries[i], deck)
            game.ended = game.won or (solvable_only and not find_digs(games, rows[i], order))
            rows[waiting] = rows[i]
            waiting += game.ended
    return waiting == 0


def make_pool(numbers: Any, weights: Any, ranks: int, spaces: int, solvable_only: bool) -> Pool:
    """A checked pool. It warns if it holds deals of a benchmark set."""
    if not checks.is_list(numbers) or not len(numbers[:1]):
        shown = "an empty one" if checks.is_list(numbers) else type(numbers).__name__
        raise ValueError(f"deals must be a range or a list of deal numbers, not {shown}")
    listed, cumulative, first, stride = np.empty(0, np.int64), np.empty(0), 0, 1
    if isinstance(numbers, range):
        first, _ = checks.whole_numbers("deal", [numbers[0], numbers[-1]], 1, deals.MAX_DEAL)
        stride = numbers.step if len(numbers) > 1 else 1
    size = len(numbers)
    if weights is not None:
        chances = _checked_weights(weights, size)
        listed = checks.whole_numbers("deal", numbers, 1, deals.MAX_DEAL)[chances > 0]
        cumulative = np.cumsum(chances[chances > 0] / chances.max())
        cumulative /= cumulative[-1]
    elif not isinstance(numbers, range):
        listed = checks.whole_numbers("deal", numbers, 1, deals.MAX_DEAL)
    size = len(listed) or size
    guide = np.searchsorted(cumulative, np.arange(len(cumulative)) / size).astype(np.int64)
    pool = Pool(size, int(first), stride, listed, cumulative, guide, solvable_only)
    trial = deals.numbered_games([1], ranks, spaces)
    trial["ended"] = True
    if not pool.deal_ended(trial, min(100 * pool.size, _MOST_TRIALS)):
        fault = "cannot be won, or are won already" if solvable_only else "are won already"
        raise ValueError(f"all or nearly all of the deals in this pool {fault}")
    _warn_of_overlap(pool, ranks, spaces)
    return pool


def _checked_weights(weights: Any, size: int) -> Array:
    chances = np.asarray(weights)
    if chances.shape != (size,) or chances.dtype.kind not in "biuf":
        raise ValueError(f"weights must be {size:,} numbers, one for each deal")
    if not (np.isfinite(chances).all() and chances.min() >= 0 and chances.any()):
        raise ValueError("weights must be finite and not negative, and not all 0")
    return chances.astype(np.float64)


def _warn_of_overlap(pool: Pool, ranks: int, spaces: int) -> None:
    sets = {f"deals 1 to {_BENCHMARK_DEALS:,}": np.arange(1, _BENCHMARK_DEALS + 1)}
    if (ranks, spaces) == (RANKS, 1):
        from ...seeds.hard_set import hard_deals

        sets["pile-on-hard-v1"] = hard_deals()
    for name, numbers in sets.items():
        if pool.meets(numbers):
            warnings.warn(
                f"this pool of deals overlaps a benchmark set ({name}): "
                "an agent that trains on it gets no fair score there",
                stacklevel=5,
            )
