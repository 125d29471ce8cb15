"""Where an env draws its deals from: shuffles or numbered deals, less those that it must skip."""

from typing import Any, NamedTuple

import numpy as np

from ..core import checks
from ..core.arrays import Array, Ints
from ..kernels.jit import allocating_kernel, inline
from ..kernels.prng import derive, uniform
from . import deals, holdout
from .digs import LIMIT, WINNABLE
from .holdout import COLOURS, fingerprint, fingerprints
from .options import PileOnOptions
from .solvability import search, solvability
from .table import Table

# Work is the places of each position that a search visits: about 100 million a second.
_SEARCH_WORK = 5_000_000  # for a deal off the classic tables; an undecided one is drawn again
_SLICE = 30_000_000  # before Python can hear Ctrl-C again
_TRIAL_WORK = 100_000_000
_TRIAL_GAMES = 16  # that a table which is not classic must deal with that work
_TRIAL_DRAWS = 200_000  # with one space, about one deal in 8,000 can be won


class Pool(NamedTuple):
    """Entry i is `listed[i]`, or else `first + i * stride`, so that a range takes no memory."""

    size: int  # 0 for shuffles
    first: int
    stride: int
    listed: Ints
    cumulative: Array  # the probability of each entry or an earlier one; empty if all are equal
    guide: Ints  # the first entry whose cumulative probability reaches `i / size`, to search from
    search_limit: int  # 0 unless only winnable deals are kept
    held_out: Ints  # the sorted fingerprints of the deals to skip
    may_draw_held_out: bool  # False where no shuffle ever is one, which spares the fingerprint

    def deal_ended(self, games: Array) -> None:
        """Deal each ended game anew."""
        while not _deal_ended(games, _TRIAL_DRAWS, _SLICE, tuple(self)):  # named tuples type slowly
            pass

    def accepts(self, games: Array) -> Array:
        """Whether the pool would keep each of these fresh deals."""
        kept: Array = ~games["won"] & ~np.isin(fingerprints(games), self.held_out)
        if self.search_limit:
            kept &= solvability(games, self.search_limit) == WINNABLE
        return kept

    def meets(self, numbers: Ints) -> bool:
        if len(self.listed):
            return bool(np.isin(numbers, self.listed).any())
        entries, rest = np.divmod(numbers - self.first, self.stride)
        return bool(((rest == 0) & (entries >= 0) & (entries < self.size)).any())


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


@inline
def _holds(rising: Ints, wanted: int) -> bool:
    """A binary search with no branch to mispredict."""
    first, count = 0, len(rising)
    while count > 1:
        half = count >> 1
        first += half & -(rising[first + half] <= wanted)
        count -= half
    return bool(rising[first] == wanted)


@allocating_kernel
def _deal_ended(games: Array, draws: int, work: int, fields: tuple[Any, ...]) -> bool:
    """Says whether that many draws for each game, and that much work for all, sufficed."""
    pool, colours = Pool(*fields), np.empty(COLOURS, np.int64)
    order = np.empty(deals.MOST_CARDS, np.int64)
    rows, numbers = np.empty(len(games), np.int64), np.empty(len(games), np.int64)
    shares, waiting = np.empty(len(games)), 0
    for row in range(len(games)):
        rows[waiting] = row
        waiting += games[row].ended
    while waiting and draws and work > 0:
        dealt, waiting, draws = waiting, 0, draws - 1
        if pool.size:
            for i in range(dealt):
                game = games[rows[i]]
                shares[i], game.key = uniform(game.key, 0), derive(game.key, 1)
            _look_up(pool, shares, numbers, dealt)
        for i in range(dealt):
            row, game = rows[i], games[rows[i]]
            if pool.size:
                deals.deal_numbered(game, numbers[i])
            else:
                deals.deal_shuffled(game)
            game.ended = game.won
            work -= 4 * game.places  # about what the deal itself costs
            if pool.search_limit and not game.ended:
                label, visited = search(games, row, order, pool.search_limit)
                game.ended, work = label != WINNABLE, work - visited * game.places
            if pool.may_draw_held_out and not game.ended:
                game.ended = _holds(pool.held_out, fingerprint(game, colours))
            rows[waiting] = row
            waiting += game.ended
    return waiting == 0


def make_pool(numbers: Any, weights: Any, options: PileOnOptions) -> Pool | None:
    """A checked pool, or None if any shuffle will do."""
    table, none, held_out = options.table, np.empty(0, np.int64), holdout.held_out(options)
    limit = bool(options.solvable_only) * (LIMIT if table.classic else _SEARCH_WORK // table.places)
    filters = limit, held_out, bool(len(held_out)) and holdout.twins_are_likely(table)
    if isinstance(numbers, dict) and numbers.keys() == {"start", "stop", "step"}:  # from a spec
        numbers = range(numbers["start"], numbers["stop"], numbers["step"])
    if numbers is None and weights is None:
        shuffles = Pool(0, 0, 1, none, np.empty(0), none, *filters)
        if limit and not table.classic and not _deals_in_time(shuffles, table):
            raise ValueError(
                f"solvable_only=True would take too long with {table.ranks} ranks, spaces="
                f"{table.spaces} and capacity={table.capacity}: deals that can be won are too "
                "rare, or too hard to prove so. Add a space, or leave solvable_only out."
            )
        return shuffles if limit or len(held_out) else None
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
    # A pool that names a test deal is refused, so only twins are left to skip.
    pool = Pool(size, int(first), stride, listed, cumulative, guide, *filters)
    if not options.allow_test_deals:
        _refuse_test_deals(pool, table)
    if not _deals_in_time(pool, table):
        fault = "cannot be won, or are won already" if limit else "are won already"
        fault += ", or take too long to solve" * (0 < limit < LIMIT)
        fault += ", or are test deals but for symmetry" * bool(len(held_out))
        raise ValueError(f"all or nearly all of the deals in this pool {fault}")
    return pool


def _deals_in_time(pool: Pool, table: Table) -> bool:
    """A trial that takes a second or two at most, and is the same on every machine."""
    games = table.new_games(1 if table.classic else _TRIAL_GAMES)
    games["key"], games["ended"] = np.arange(len(games)), True
    draws = min(100 * pool.size, _TRIAL_DRAWS) or _TRIAL_DRAWS
    return _deal_ended(games, draws, _TRIAL_WORK, tuple(pool))


def _checked_weights(weights: Any, size: int) -> Array:
    shares = np.asarray(weights)
    if shares.shape != (size,) or shares.dtype.kind not in "biuf":
        raise ValueError(f"weights must be {size:,} numbers, one for each deal")
    if not (np.isfinite(shares).all() and shares.min() >= 0 and shares.any()):
        raise ValueError("weights must be finite and not negative, and not all 0")
    return shares.astype(np.float64)


def _refuse_test_deals(pool: Pool, table: Table) -> None:
    for name, numbers in holdout.test_sets(table).items():
        if pool.meets(numbers):
            raise ValueError(
                f"this pool holds test deals ({name}), and an agent that trains on them gets no "
                "fair score. Choose other deals, or pass allow_test_deals=True."
            )
