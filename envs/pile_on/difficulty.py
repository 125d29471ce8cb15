"""How hard a position of Pile-On is: the probability that digging piles at random loses.

Every dig removes one break. So the probabilities of all dig depths (see `digs`) are carried
forward in layers, one for each number of breaks.
"""

from typing import Any

import numpy as np

from ..core.arrays import Array, Ints
from ..kernels.jit import inline, kernel
from ..kernels.prng import keys_from_seed
from . import deals, digs
from .solvability import solvable

WIDEST = 20_000  # dig depths in a layer with one deck; beyond that, a sample stands for them


def difficulty(piles: Any) -> float:
    """How hard a position of Pile-On is, from 0 to 1. It is 1 just where there is no win.

    This is the probability of losing for a player who digs any pile that can be dug, at random,
    until the win is plain. It needs no trained agent, and compares positions on one size of table.

    The work is limited to 20,000 positions for each break, and fewer with over 52 cards. Where
    there are more, as is usual with three or more spaces, the result is an estimate from a fixed
    sample of them. A position that the solver cannot decide gives a `ValueError`.

    Args:
        piles: The ranks in every place, bottom card first; `[]` is a space.
    """
    return float(difficulties(deals.game_from_piles(piles))[0])


def difficulties(games: Array) -> Array:
    """The `difficulty` of each game's position."""
    grades, slots = np.ones(len(games)), deals.slots_of(games)
    for row in np.flatnonzero(solvable(games)):
        grades[row] = np.clip(1 - _win_probability(slots[row]), 0, np.nextafter(1, 0))
    return grades


def _win_probability(piles: Array) -> float:
    """A row of a layer has the bases' heights."""
    (places, capacity), cards = piles.shape, int(np.count_nonzero(piles))
    widest = WIDEST * min(digs.ONE_DECK / cards, 1) ** 2
    # A row's key is its heights as digits, or a hash of them where those do not fit.
    fits = capacity**places < 2**63
    weights = capacity ** np.arange(places) if fits else keys_from_seed(0, places)
    layer, masses, won = np.empty((1, places), np.int64), np.ones(1), 0.0
    surplus = np.empty(int(piles.max()) + 1, np.int64)
    for breaks in range(digs.measure(piles, np.empty(places, np.int64), layer[0]), -1, -1):
        dug, shares = np.empty((4, layer.size), np.int64), np.empty(layer.size)
        count, safe = _dig_all(piles, cards, breaks, weights, surplus, layer, masses, dug, shares)
        won += safe
        _, first, same = np.unique(dug[0, :count], return_index=True, return_inverse=True)
        masses = np.bincount(same, shares[:count]).astype(float)
        if len(first) > widest:  # systematic resampling
            step = masses.sum() / widest
            draws = np.diff(np.round(np.cumsum(masses) / step), prepend=0)
            first, masses = first[draws > 0], draws[draws > 0] * step
        layer = layer.take(dug[1, first], 0)
        layer[np.arange(len(first)), dug[2, first]] = dug[3, first]
    return won


@inline
def _plainly_won(piles: Array, cards: int, breaks: int, slack: int) -> bool:
    """On the usual table: slack 3, or 2 with at most 24 of 39 breaks, or 1 with at most 14.

    The breaks are scaled to the deck, and further spaces do not count, or all deals on such tables
    would be alike.
    """
    ranks = cards // piles.shape[1]
    slack -= max(len(piles) - ranks - 2, 0)
    most = 0 if slack < 1 else 14 if slack == 1 else 24
    return bool(slack >= 3 or 39 * breaks <= most * (cards - ranks))


@kernel
def _dig_all(
    piles: Array,
    cards: int,
    breaks: int,
    weights: Ints,
    surplus: Ints,
    layer: Ints,
    masses: Array,
    dug: Ints,
    shares: Array,
) -> tuple[int, float]:
    """List each dig's key, row, place and new base. Gives how many, and the mass of plain wins."""
    count, safe = 0, 0.0
    for row, bases in enumerate(layer):
        slack = digs.tally(piles, bases, surplus)
        if _plainly_won(piles, cards, breaks, slack):
            safe += masses[row]
            continue
        first, key = count, 0
        for place, base in enumerate(bases):
            key += base * weights[place]
            left, after = digs.try_dig(piles, place, base, surplus, slack) if base else (0, -1)
            if after >= 0:
                dug[0, count], dug[1, count] = (left - base) * weights[place], row
                dug[2, count], dug[3, count] = place, left
                count += 1
        for child in range(first, count):
            dug[0, child] += key
            shares[child] = masses[row] / (count - first)
    return count, safe
