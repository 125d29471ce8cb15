"""How hard a position of Pile-On is: the probability that digging piles at random loses.

Every dig removes one break. So the probabilities of all dig depths (see `digs`) are carried
forward in layers, one for each number of breaks.
"""

from typing import Any

import numpy as np

from ..core.arrays import Array, Ints
from ..kernels.jit import inline, kernel
from ..kernels.prng import keys_from_seed
from ..kernels.simd import scratch
from . import deals, digs
from .solvability import solvable
from .table import MAX_PLACES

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
    """A row of a layer has the bases' heights, each rank's surplus, and the slack."""
    (places, capacity), cards = piles.shape, int(np.count_nonzero(piles))
    widest = WIDEST * min(digs.ONE_DECK / cards, 1) ** 2
    # Keys sort as the heights do when read as digits. Where those do not fit, they are hashes.
    fits = capacity**places < 2**63
    weights = capacity ** np.arange(places) if fits else keys_from_seed(0, places)
    layer = np.empty((1, places + int(piles.max()) + 2), np.int8)
    keys, masses, won = np.zeros(1, np.int64), np.ones(1), 0.0
    for breaks in range(_first_layer(piles, layer[0]), -1, -1):
        dug, shares = np.empty((2, len(layer) * places), np.int64), np.empty(len(layer) * places)
        count, safe = _dig_all(piles, cards, breaks, weights, layer, keys, masses, dug, shares)
        won += safe
        if count == 0:
            break
        keys, first, same = np.unique(dug[0, :count], return_index=True, return_inverse=True)
        masses = np.bincount(same, shares[:count]).astype(float)
        if len(keys) > widest:  # systematic resampling
            step = masses.sum() / widest
            draws = np.diff(np.round(np.cumsum(masses) / step), prepend=0)
            keys, first, masses = keys[draws > 0], first[draws > 0], draws[draws > 0] * step
        layer = layer.take(dug[1, first] >> 7, 0)
        _dig_each(piles, layer, dug[1, first] & 127)
    return won


@kernel
def _first_layer(piles: Array, row: Array) -> int:
    """Returns the breaks."""
    breaks = digs.measure(piles, scratch(MAX_PLACES), row)
    row[-1] = digs.tally(piles, row, row[len(piles) : -1])
    return breaks


@kernel
def _dig_each(piles: Array, layer: Array, places: Ints) -> None:
    for at in range(len(layer)):
        row, place = layer[at], places[at]
        base, surplus = row[place], row[len(piles) :]
        row[place], row[-1] = digs.try_dig(piles, place, base, surplus, row[-1])
        digs.count_dig(piles, place, base, row[place], surplus, 1)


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
    layer: Array,
    keys: Ints,
    masses: Array,
    dug: Ints,
    shares: Array,
) -> tuple[int, float]:
    """List each dig's key and `row * 128 + place`. Gives how many, and the mass of plain wins."""
    count, safe = 0, 0.0
    for row in range(len(layer)):
        surplus, slack, first = layer[row, len(piles) :], layer[row, -1], count
        if _plainly_won(piles, cards, breaks, slack):
            safe += masses[row]
            continue
        for place in range(len(piles)):
            base = layer[row, place]
            left, after = digs.try_dig(piles, place, base, surplus, slack) if base else (0, -1)
            if after >= 0:
                dug[0, count] = keys[row] - (base - left) * weights[place]
                dug[1, count] = row * 128 + place
                count += 1
        for child in range(first, count):
            shares[child] = masses[row] / (count - first)
    return count, safe
