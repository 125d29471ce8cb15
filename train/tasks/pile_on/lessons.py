"""Positions of Pile-On in which a dig can throw the game away, with a search's verdict on each.

A teacher plays deals by random digs that keep the win. Most positions on its way teach little:
no dig loses, or the losing ones come to a dead end at once. So it keeps a position the more
often, the longer a losing dig can be played on and the fewer digs are safe.
"""

from typing import Any, NamedTuple

import numpy as np

from ....agents.pile_on.v2.moves import digging_target, tidying_move
from ....envs.core.arrays import Array, Ints, State
from ....envs.kernels.bits import bit_count
from ....envs.kernels.jit import allocating_kernel, inline
from ....envs.kernels.prng import below, derive, uniform
from ....envs.pile_on import observation, rules, tuned
from ....envs.pile_on.deals import deal_shuffled
from ....envs.pile_on.rules import PILE
from ....envs.pile_on.solvability import MAX_BREAKS, dig

_WINS = 63  # in place of the number of digs that a lost game can go on for
_MEMO = 1 << 14  # entries, each the deal's count, the bases and those digs
_DEEP_TRAP = 8  # digs; a position with such a losing dig is worth keeping
_FEW_SAFE = 3
_LEAST_CHANCE = 0.01  # of keeping a position
_SLACK_LIKING = 1.5  # the teacher's logit for a dig, for each place of slack that it leaves
_GOING_ON = 0.1  # the chance of another dig in a game that has become easy
_SWAPS = 40  # tried between two deals with one space


class Lessons(NamedTuple):
    observations: Array
    safe: Ints  # for each position, a bit for each place whose dig keeps the win
    chances: Array  # with which each was kept


def make_lessons(count: int, ranks: int, spaces: int, key: int) -> Lessons:
    """`count` positions of winnable games, in which there is nothing to tidy."""
    games = np.zeros(2, rules.STATE)
    games["ranks"], games["places"], games["key"] = ranks, ranks + spaces, key
    observations = np.empty((count, (ranks + spaces) * PILE), np.int64)
    lessons = Lessons(observations, np.empty(count, np.int64), np.empty(count, np.float32))
    _teach(games, ~key, *lessons)
    return lessons


@inline
def _is_easy(slack: int, breaks: int) -> bool:
    """Whether a win is all but certain. To stop here saves most of the search."""
    return breaks == 0 or slack >= 3 or (slack == 2 and breaks <= 18)


@inline
def _bases(game: State) -> int:
    bases = 0
    for place in range(game.places):
        bases |= rules.base(game, place) << (2 * place)
    return bases


@inline
def _slot(bases: int) -> int:
    return (bases * 0x1E3779B1 >> 17) & (_MEMO - 1)


@allocating_kernel
def _digs_left(games: Array, start: tuple[int, ...], deal: int, memo: Ints, stack: Ints) -> int:
    """The most digs that can follow in `games[0]` from a state of the search, or `_WINS`.

    A state is the bases, free cards, room, slack and breaks. Unlike `find_digs` this remembers
    what it found for the whole deal, and measures how long a lost game lasts.
    """
    game = games[0]
    bases, free, room, slack, breaks = start
    depth, tried, longest = 0, 0, 0
    while True:
        name = deal << 34 | bases
        if tried == 0:
            if _is_easy(slack, breaks):
                longest, tried = _WINS, -1
            elif memo[_slot(bases)] >> 6 == name:
                longest, tried = memo[_slot(bases)] & 63, -1
        best, after, merit = -1, (0, 0, 0, 0), -99
        if longest != _WINS and tried != -1:
            for place in range(game.places):
                base = bases >> (2 * place) & 3
                if base and not tried >> place & 1:
                    if rules.can_dig(free, room, slack, rules.rank_at(game, place, base), base):
                        dug = dig(game, place, base, free, room, slack)
                        if 4 * dug[3] - dug[0] > merit:
                            best, after, merit = place, dug, 4 * dug[3] - dug[0]
                    else:
                        tried |= 1 << place
        if best >= 0:
            frame = bases, free, room, slack, tried | 1 << best, longest
            for column in range(len(frame)):
                stack[depth, column] = frame[column]
            bases = bases & ~(3 << (2 * best)) | after[0] << (2 * best)
            free, room, slack = after[1:]
            depth, breaks, tried, longest = depth + 1, breaks - 1, 0, 0
            continue
        memo[_slot(bases)] = name << 6 | longest
        if depth == 0:
            return longest
        depth, breaks, found = depth - 1, breaks + 1, min(longest + 1, _WINS)
        bases, free, room, slack, tried, longest = stack[depth]
        longest = max(longest, found)


@inline
def _can_be_won(games: Array, deal: int, memo: Ints, stack: Ints) -> bool:
    free, room, slack = rules.tally(games[0])
    breaks: Any = np.int64(games[0].breaks)  # a tuple of one type compiles only once
    start = _bases(games[0]), free, room, slack, breaks
    return bool(games[0].breaks) and _digs_left(games, start, deal, memo, stack) == _WINS


@allocating_kernel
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
        tuned.begin(game)
        deal += 1
        if _can_be_won(games, deal, memo, stack):
            games[1] = game
    games[0] = games[1]
    return deal + 1


@inline
def _judge_digs(games: Array, key: int, deal: int, memo: Ints, stack: Ints) -> tuple[int, int, int]:
    """The safe digs as bits, the teacher's choice of them or -1, and the longest way to lose."""
    game = games[0]
    free, room, slack = rules.tally(game)
    bases, safe, chosen, liking, trap = _bases(game), 0, -1, -np.inf, 0
    for place in range(game.places):
        base = rules.base(game, place)
        if rules.can_dig(free, room, slack, game.top[place], base):
            left, new_free, new_room, new_slack = dig(game, place, base, free, room, slack)
            new_bases = bases - ((base - left) << (2 * place))
            start = new_bases, new_free, new_room, new_slack, game.breaks - 1
            digs = _digs_left(games, start, deal, memo, stack)
            if digs == _WINS:
                safe |= 1 << place
                drawn = _SLACK_LIKING * new_slack - np.log(-np.log(uniform(key, 3 + place)))
                if drawn > liking:
                    chosen, liking = place, drawn
            else:
                trap = max(trap, digs + 1)
    return safe, chosen, trap


@inline
def _carry_out(game: State, source: int, target: int) -> bool:
    return tuned.shift(game, source, target, tuned.most_cards(game, source, target))


@allocating_kernel
def _teach(games: Array, key: int, observations: Array, safe: Ints, chances: Array) -> None:
    game = games[0]
    memo, stack = np.zeros(_MEMO, np.int64), np.empty((MAX_BREAKS + 1, 6), np.int64)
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
            if _is_easy(rules.tally(game)[2], game.breaks) and uniform(key, 1) > _GOING_ON:
                break
            winning, chosen, trap = _judge_digs(games, key, deal, memo, stack)
            if chosen < 0:  # an easy position was lost after all
                break
            narrow = min(_FEW_SAFE / bit_count(winning), 1) ** 1.5
            chance = max(min(trap / _DEEP_TRAP, 1) ** 2 * narrow, _LEAST_CHANCE)
            if uniform(key, 2) < chance:
                safe[kept], chances[kept] = winning, chance
                observation.write(game, observations[kept])
                kept += 1
            while not _carry_out(game, chosen, digging_target(game, chosen)):
                pass
