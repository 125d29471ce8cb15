"""Positions of Pile-On in which a dig can throw the game away, each labelled by a search.

An expert plays deals by random digs that keep the win. Most positions on its way show little:
no dig loses, or the losing ones come to a dead end at once. So it keeps a position the more
often, the longer a losing dig can be played on and the fewer digs are safe.
"""

from typing import NamedTuple

import numpy as np

from ....agents.pile_on.v2.features import digging_target, tidying_move
from ....envs.core.arrays import Array, Ints, State
from ....envs.kernels.jit import allocating_kernel, inline
from ....envs.kernels.prng import below, derive, uniform
from ....envs.kernels.simd import bit_count
from ....envs.pile_on import observation, optimised, rules
from ....envs.pile_on.deals import deal_shuffled
from ....envs.pile_on.holdout import can_hold_out, is_test_deal
from ....envs.pile_on.rules import PILE
from ....envs.pile_on.solvability import MEMO, STACK, WINS, dig, digs_left, is_easy
from ....envs.pile_on.table import Table

_DEEP_TRAP = 8  # digs; a position with such a losing dig is worth keeping
_FEW_SAFE = 3
_LEAST_PROBABILITY = 0.01  # of keeping a position
_SLACK_LOGIT = 1.5  # the expert's logit for a dig, for each place of slack that it leaves
_GOING_ON = 0.1  # the probability of another dig in a game that has become easy
_SWAPS = 40  # tried between two deals with one space


class LabelledPositions(NamedTuple):
    observations: Array
    safe: Ints  # for each position, a bit for each place whose dig keeps the win
    probabilities: Array  # with which each was kept


def labelled_positions(count: int, ranks: int, spaces: int, key: int) -> LabelledPositions:
    """`count` positions of winnable games, in which there is nothing to tidy. No test deal's."""
    table = Table(ranks, spaces)
    games, deals = table.new_games(2), table.new_games(count)
    games["key"] = key
    labelled = LabelledPositions(
        np.empty((count, table.slots), np.int64), np.empty(count, int), np.empty(count, np.float32)
    )
    _play(games, ~key, deals, *labelled)
    if can_hold_out(table) and (held := is_test_deal(deals)).any():
        others = labelled_positions(int(held.sum()), ranks, spaces, key + 1)
        for column, replacements in zip(labelled, others, strict=True):
            column[held] = replacements
    return labelled


@inline
def _can_be_won(games: Array, deal: int, memo: Ints, stack: Ints) -> bool:
    return bool(games[0].breaks) and digs_left(games, -1, deal, False, memo, stack) == WINS


@inline
def _next_deal(games: Array, key: int, deal: int, memo: Ints, stack: Ints) -> int:
    """Put a winnable deal into both `games`. Returns the count of deals tried so far."""
    game = games[0]
    if game.places > game.ranks + 1 or games[1].breaks == 0:
        while True:
            deal_shuffled(game)
            deal += 1
            if _can_be_won(games, deal, memo, stack):
                games[1] = game
                return deal
    # Only one deal in 8,000 can be won with one space. To swap two cards of the last one, whenever
    # that leaves it winnable, wanders evenly over all such deals.
    for swap in range(_SWAPS):
        games[0] = games[1]
        cards = game.ranks * PILE
        one, other = below(key, 2 * swap + 1, cards), below(key, 2 * swap + 2, cards)
        game.cards[one], game.cards[other] = game.cards[other], game.cards[one]
        optimised.begin(game)
        deal += 1
        if _can_be_won(games, deal, memo, stack):
            games[1] = game
    games[0] = games[1]
    return deal + 1


@inline
def _label_digs(games: Array, key: int, deal: int, memo: Ints, stack: Ints) -> tuple[int, int, int]:
    """The safe digs as bits, the expert's choice of them or -1, and the longest way to lose."""
    game = games[0]
    free, room, slack = rules.tally(game)
    safe, chosen, best, trap = 0, -1, -np.inf, 0
    for place in range(game.places):
        base = rules.base(game, place)
        if not rules.can_dig(free, room, slack, game.top[place], base):
            continue
        digs = digs_left(games, place, deal, False, memo, stack)
        if digs != WINS:
            trap = max(trap, digs + 1)
            continue
        safe |= 1 << place
        logit = _SLACK_LOGIT * dig(game, place, base, free, room, slack)[3]
        drawn = logit - np.log(-np.log(uniform(key, 3 + place)))
        if drawn > best:
            chosen, best = place, drawn
    return safe, chosen, trap


@inline
def _carry_out(game: State, source: int, target: int) -> bool:
    return optimised.shift(game, source, target, rules.most_cards(game, source, target))


@allocating_kernel
def _play(
    games: Array, key: int, deals: Array, observations: Array, safe: Ints, probabilities: Array
) -> None:
    game = games[0]
    memo, stack = np.zeros(MEMO, np.int64), np.empty(STACK, np.int64)
    kept = deal = 0
    while kept < len(safe):
        key = derive(key, 0)
        deal = _next_deal(games, key, deal, memo, stack)
        while game.breaks and kept < len(safe):
            source, target = tidying_move(game)
            if source >= 0:
                _carry_out(game, source, target)
                continue
            key = derive(key, 0)
            if is_easy(rules.tally(game)[2], game.breaks) and uniform(key, 1) > _GOING_ON:
                break
            winning, chosen, trap = _label_digs(games, key, deal, memo, stack)
            if chosen < 0:  # an easy position was lost after all
                break
            narrow = min(_FEW_SAFE / bit_count(winning), 1) ** 1.5
            probability = max(min(trap / _DEEP_TRAP, 1) ** 2 * narrow, _LEAST_PROBABILITY)
            if uniform(key, 2) < probability:
                safe[kept], probabilities[kept] = winning, probability
                deals[kept] = games[1]
                observation.write(game, observations[kept])
                kept += 1
            while not _carry_out(game, chosen, digging_target(game, chosen)):
                pass
