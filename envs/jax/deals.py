"""Tables of Pile-On deals, made on the host, since the solver does not run in JAX."""

import functools
from dataclasses import dataclass, field, replace

import jax
import jax.numpy as jnp
import numpy as np

from ..core.arrays import Array
from ..pile_on.deals import numbered_games
from ..pile_on.engine import PileOnEngine
from ..pile_on.options import PileOnOptions
from ..pile_on.rules import PILE, RANK_BITS
from ..pile_on.simulator import PileOnSimulator
from ..pile_on.solvability import solvable

TABLE_SIZE = 2**17
MAX_TABLE_SIZE = 2**21
_MAX_SHUFFLES = 10**8
_SAMPLE = range(1, 50_001)  # deals that show how rare the solvable ones are
SHIFTS = np.arange(0, 4 * PILE, 4, dtype=np.int32)  # of a pile's cards, from the bottom up


@dataclass(frozen=True)
class DealTable:
    ranks: int
    data: bytes = field(repr=False)  # bytes, so that equal tables compare and hash alike

    @property
    def piles(self) -> Array:
        """A row for each deal, with each pile packed as in `pile_on.py`."""
        return np.frombuffer(self.data, np.uint16).reshape(-1, self.ranks)

    def __len__(self) -> int:
        return len(self.piles)

    def draw(self, seed: jax.Array) -> jax.Array:
        return jnp.asarray(self.piles)[seed[1] % len(self)].astype(jnp.int32)


def deal_table(engine: PileOnEngine, size: int) -> DealTable | None:
    """The deals that an engine draws from, or None if any shuffle will do."""
    if (pool := engine.pool) is None:
        return None
    spaced = range(pool.first, pool.first + pool.size * pool.stride, pool.stride)
    deals = tuple(pool.listed.tolist()) or spaced or None
    return _table(replace(engine.options, deals=deals, compact=True), size)


@functools.lru_cache(maxsize=8)
def _table(options: PileOnOptions, size: int) -> DealTable:
    """All of a pool's deals if they fit, or else a sample."""
    sim, ranks = PileOnSimulator(**vars(options)), options.ranks
    if options.deals and sim.engine.pool and len(options.deals) <= size:
        games = numbered_games(options.deals, ranks, options.spaces)
        cards = games["cards"][sim.engine.pool.accepts(games)] & RANK_BITS
    else:
        if options.solvable_only and options.spaces == 1:  # with more, most deals can be won
            _check_cost(size, ranks)
        cards, _ = sim.observe(sim.reset(size, seed=0))
    piles = cards[:, : ranks * PILE].reshape(-1, ranks, PILE)
    return DealTable(int(ranks), (piles @ (1 << SHIFTS)).astype(np.uint16).tobytes())


def _check_cost(size: int, ranks: int) -> None:
    share = solvable(numbered_games(_SAMPLE, ranks, 1)).mean()
    if size > share * _MAX_SHUFFLES:
        raise ValueError(
            f"with {ranks} ranks and one space, about one deal in {1 / share:,.0f} can be won, so "
            f"finding {size:,} takes too long: pass table_size={share * _MAX_SHUFFLES:.0f} or less"
        )
