"""The `greedy` and `counting` agents of Steal the Pile."""

import math

import numpy as np

from ...envs.core.arrays import Array, Ints, Masks, State
from ...envs.core.cards import SUITS
from ...envs.kernels.bits import lowest_bit
from ...envs.kernels.jit import inline, kernel
from ...envs.kernels.prng import derive
from ...envs.steal_the_pile import observation, rules, tuned
from ...envs.steal_the_pile.hidden import unseen_copies
from ...envs.steal_the_pile.rules import CENTRE, DECK, STATE
from ..base import Agent
from ..uniform import any_allowed

_READ_AHEAD = 16  # observations
# The ways to lay out so many cards, of so many
_ARRANGEMENTS = np.array(
    [[math.perm(cards, laid) for laid in range(2 * SUITS + 1)] for cards in range(2 * DECK + 1)],
    np.float64,
)


@inline
def chance_of_none(copies: int, drawn: int, unseen: int) -> float:
    """The chance that `drawn` of the `unseen` cards include none of the given `copies`."""
    avoiding = _ARRANGEMENTS[np.uint8(max(unseen - drawn, 0)), np.uint8(copies)]
    return float(avoiding / _ARRANGEMENTS[np.uint8(unseen), np.uint8(copies)])


@inline
def pile_after(game: State, rank: int, target: int) -> tuple[int, int]:
    """The size and top rank of the own pile after the seat on turn plays this move."""
    seat = tuned.on_turn(game)
    lays = (target == CENTRE) & (game.open[rank] == 0)
    stolen = game.pile[tuned.seat_after(game.players, seat, max(target - 1, 0))] * (target > 1)
    gain = (1 + (target == CENTRE) + stolen) * (1 - lays)
    return game.pile[seat] + gain, game.top[seat] * lays + rank * (1 - lays)


@inline
def best_move(game: State, counting: bool, key: int) -> tuple[int, int]:
    """The rank and target that a heuristic plays. It looks only at what the seat on turn sees."""
    seat = tuned.on_turn(game)
    unseen = game.decks * DECK - game.dealt + game.in_hands - game.hand_size[seat]
    # Full hands, even late in a round: the pile is still at risk after the next deal.
    held = min(unseen, (game.players - 1) * rules.cards_a_hand(game.players))
    best = 0
    for slot in range(game.hand_size[seat]):
        rank = game.hand[seat, slot] & 15
        allowed = tuned.targets(game, rank)
        while allowed:
            target = lowest_bit(allowed)
            allowed &= allowed - 1
            size, top = pile_after(game, rank, target)
            score = size << 20
            if counting:
                safety = chance_of_none(unseen_copies(game, seat, top) * (top > 0), held, unseen)
                # Among equals, keep a card that can win the pile back.
                score = int(score * safety) << 3 | tuned.copies_held(game, seat, rank)
            # One number ranks the moves: the score, then a lot to break ties, then the move.
            move = rank << 4 | target
            best = max(best, score << 24 | (derive(key, move) & 0xFFFF) << 8 | move)
    return (best >> 4) & 15, best & 15


@inline
def within_mask(game: State, rank: int, target: int, mask: Masks, key: int) -> int:
    """The action of a move, or some allowed action if the caller's mask forbids that one."""
    action = rules.encode(game.players, rank, target)
    return action if rank and mask[action] else any_allowed(mask, key)


@kernel
def _choose(
    observations: Array, masks: Masks, keys: Ints, counting: bool, games: Array, actions: Ints
) -> None:
    # In two loops, since lanes stall when they read bytes that were just written
    for first in range(0, len(observations), len(games)):
        rows = range(first, min(first + len(games), len(observations)))
        for row in rows:
            observation.read(games[row - first], observations[row])
            games[row - first].turn = 0
        for row in rows:
            rank, target = best_move(games[row - first], counting, keys[row])
            actions[row] = within_mask(games[row - first], rank, target, masks[row], keys[row])


class GreedyAgent(Agent):
    """Takes the most cards now."""

    thread_safe = True
    counting = False

    def choose(self, observations: Array, masks: Masks, keys: Ints) -> Ints:
        actions = np.empty(len(masks), np.int64)
        _choose(observations, masks, keys, self.counting, np.zeros(_READ_AHEAD, STATE), actions)
        return actions


class CountingAgent(GreedyAgent):
    """Maximises its pile after the move, times the chance that nobody holds the top rank."""

    counting = True
