"""How hard a position of Pile-On is: the probability that digging piles at random loses.

Every dig removes one break. So the probabilities of all dig depths (see `solvability`) are carried
forward in layers, one for each number of breaks.
"""

from typing import Any

import numpy as np

from ..core.arrays import Array, Ints, State
from ..kernels.jit import inline, kernel
from . import deals, rules
from .solvability import bases_of, dig, solvable

WIDEST = 20_000  # dig depths in a layer; beyond that, a sample stands for them


def difficulty(piles: Any) -> float:
    """How hard a position of Pile-On is, from 0 to 1. It is 1 just where there is no win.

    This is the probability of losing for a player who digs any pile that can be dug, at random,
    until the win is plain. It needs no trained agent, and compares positions on one size of table.

    The work is limited to 20,000 positions for each break. Where there are more, as is usual with
    three or four spaces, the result is an estimate from a fixed sample of them.

    Args:
        piles: The ranks in every place, bottom card first; `[]` is a space.
    """
    return float(difficulties(deals.game_from_piles(piles))[0])


def difficulties(games: Array) -> Array:
    """The `difficulty` of each game's position."""
    grades = np.ones(len(games))
    for row in np.flatnonzero(solvable(games)):
        grades[row] = np.clip(1 - _win_probability(games[row : row + 1]), 0, np.nextafter(1, 0))
    return grades


def _win_probability(start: Array) -> float:
    layer, masses, won = np.empty((1, 4), np.int64), np.ones(1), 0.0
    _first_layer(start, layer)
    for breaks in range(start["breaks"][0], -1, -1):
        dug = np.empty((len(layer) * int(start["places"][0]), 4), np.int64)
        shares = np.empty(len(dug))
        count, safe = _dig_all(start, breaks, layer, masses, dug, shares)
        won += safe
        _, first, same = np.unique(dug[:count, 0], return_index=True, return_inverse=True)
        layer, masses = dug[first], np.bincount(same, shares[:count]).astype(float)
        if len(layer) > WIDEST:  # systematic resampling
            step = masses.sum() / WIDEST
            draws = np.diff(np.round(np.cumsum(masses) / step), prepend=0)
            layer, masses = layer[draws > 0], draws[draws > 0] * step
    return won


@kernel
def _first_layer(games: Array, layer: Ints) -> None:
    """A row of a layer has the bases' heights, two bits a place, and then `rules.tally`."""
    layer[0, 0] = bases_of(games[0])
    layer[0, 1], layer[0, 2], layer[0, 3] = rules.tally(games[0])


@inline
def _plainly_won(game: State, breaks: int, slack: int) -> bool:
    """On the usual table: slack 3, or 2 with at most 24 breaks, or 1 with at most 14.

    The breaks are scaled to the deck, and further spaces do not count, or all deals on such tables
    would be alike.
    """
    slack -= max(game.places - game.ranks - 2, 0)
    most = 0 if slack < 1 else 14 if slack == 1 else 24
    return bool(slack >= 3 or 13 * breaks <= most * game.ranks)


@kernel
def _dig_all(
    games: Array, breaks: int, layer: Ints, masses: Array, dug: Ints, shares: Array
) -> tuple[int, float]:
    """Write the next layer, with repeats. Gives its length, and the mass of plain wins here."""
    game = games[0]
    count, safe = 0, 0.0
    for row in range(len(layer)):
        bases, free, room, slack = layer[row, 0], layer[row, 1], layer[row, 2], layer[row, 3]
        if _plainly_won(game, breaks, slack):
            safe += masses[row]
            continue
        first = count
        for place in range(game.places):
            below = (bases >> (2 * place)) & 3
            if below and rules.can_dig(free, room, slack, rules.rank_at(game, place, below), below):
                left, dug[count, 1], dug[count, 2], dug[count, 3] = dig(
                    game, place, below, free, room, slack
                )
                dug[count, 0] = bases - ((below - left) << (2 * place))
                count += 1
        for child in range(first, count):
            shares[child] = masses[row] / (count - first)
    return count, safe
