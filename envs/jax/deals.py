"""Tables of Pile-On deals, made on the host, since the solver does not run in JAX."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import jax
import jax.numpy as jnp
import numpy as np

from ..core import checks
from ..core.arrays import Array
from ..pile_on.deals import numbered_games, slots_of
from ..pile_on.digs import WINNABLE
from ..pile_on.engine import PileOnEngine
from ..pile_on.options import PileOnOptions
from ..pile_on.solvability import search
from ..pile_on.table import Table
from .piles import Planes, pack

TABLE_SIZE = 2**17
_MOST_DEALS = 2**21  # of one deck; larger deals get the same memory
_SAMPLE = 50_000  # deals that show what the solvable ones cost


@dataclass(frozen=True)
class DealTable:
    shape: tuple[int, ...]
    dtype: str
    data: bytes = field(repr=False)  # bytes, so that equal tables compare and hash alike

    @property
    def piles(self) -> Array:
        """The packed piles, by plane, deal and place."""
        return np.frombuffer(self.data, self.dtype).reshape(self.shape)

    def __len__(self) -> int:
        return self.shape[1]

    def draw(self, seed: jax.Array) -> Planes:
        return [jnp.asarray(plane)[seed[1] % len(self)].astype(jnp.int32) for plane in self.piles]


def deal_table(engine: PileOnEngine, size: int) -> DealTable | None:
    """The deals that an engine draws from, or None if any shuffle will do."""
    size = checks.whole_number(
        "table_size", size, 1, _MOST_DEALS * 52 // max(engine.table.cards, 52)
    )
    pool = engine.pool
    if pool is None or not (pool.size or pool.search_limit or pool.may_draw_held_out):
        return None
    spaced = range(pool.first, pool.first + pool.size * pool.stride, pool.stride)
    deals = tuple(pool.listed.tolist()) or spaced or None
    return _table(replace(engine.options, deals=deals, compact=True, max_episode_steps=None), size)


@functools.lru_cache(maxsize=8)
def _table(options: PileOnOptions, size: int) -> DealTable:
    """All of a pool's deals if they fit, or else a sample. The engine leaves test deals out."""
    engine, table = PileOnEngine(**vars(options)), options.table
    assert engine.pool
    if options.solvable_only:
        _check_cost(options.deals or range(1, 2**31), size, table, engine.pool.search_limit)
    if options.deals and len(options.deals) <= size:
        games = numbered_games(options.deals, *table)
        games = games[engine.pool.accepts(games)]
    else:
        games = engine.holding(table.new_games(size)).dealt(0, None)
    planes = pack(np.moveaxis(slots_of(games)[:, : table.ranks], 2, 0), table.ranks)
    piles = np.array(planes).astype(np.min_scalar_type(16**table.capacity - 1))
    return DealTable(piles.shape, piles.dtype.name, piles.tobytes())


def _check_cost(deals: Sequence[int], size: int, table: Table, search_limit: int) -> None:
    """Refuse a table of solvable deals that would take minutes, judged by the first few deals.

    The cost is counted, not timed, so that all machines agree: in shuffles on a classic table, and
    elsewhere in the states of the search, which then takes all the time.
    """
    budget = 10**8 if table.classic else 4 * 10**8
    games, order = numbered_games(deals[:_SAMPLE], *table), np.empty(table.cards, np.int64)
    tried = found = cost = 0
    while tried < len(games) and found < 1000 and cost < budget / 100:
        label, states = search(games, tried, order, search_limit)
        tried, found = tried + 1, found + (label == WINNABLE)
        cost += 1 if table.classic else states + table.places
    affordable = max(found, 1) * budget // cost
    if size > affordable and len(deals) * cost > budget * tried:
        raise ValueError(
            f"with {table.ranks} ranks, spaces={table.spaces} and capacity={table.capacity}, "
            f"finding {size:,} solvable deals takes too long: pass table_size={affordable} or less"
        )
