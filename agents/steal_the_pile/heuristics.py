"""The `greedy` and `counting` agents of Steal the Pile."""

import math
from collections.abc import Callable

import numpy as np

from ...envs.core.arrays import Array, Ints, Masks, State
from ...envs.core.cards import SUITS
from ...envs.kernels.jit import inline, kernel
from ...envs.kernels.prng import derive
from ...envs.kernels.simd import bit_count, bit_set, load, lowest_bit
from ...envs.steal_the_pile import observation, optimised, rules, stepping, validity
from ...envs.steal_the_pile.hidden import unseen_copies
from ...envs.steal_the_pile.rules import CENTRE, DECK, LANES, STATE
from ..base import Agent
from ..uniform import choose_uniformly

_READ_AHEAD = 16  # observations
# The ways to lay out so many cards, of so many
_ARRANGEMENTS = np.array(
    [[math.perm(cards, laid) for laid in range(2 * SUITS + 1)] for cards in range(2 * DECK + 1)],
    np.float64,
)


@inline
def probability_of_none(copies: int, drawn: int, unseen: int) -> float:
    """The probability that `drawn` of the `unseen` cards include none of the given `copies`."""
    avoiding = _ARRANGEMENTS[np.uint8(max(unseen - drawn, 0)), np.uint8(copies)]
    return float(avoiding / _ARRANGEMENTS[np.uint8(unseen), np.uint8(copies)])


@inline
def pile_after(game: State, rank: int, target: int) -> tuple[int, int]:
    """The size and top rank of the own pile after the seat on turn plays this move."""
    seat = optimised.on_turn(game)
    lays = (target == CENTRE) & (game.open[rank] == 0)
    stolen = game.pile[optimised.seat_after(game.players, seat, max(target - 1, 0))] * (target > 1)
    gain = (1 + (target == CENTRE) + stolen) * (1 - lays)
    return game.pile[seat] + gain, game.top[seat] * lays + rank * (1 - lays)


@inline
def _exposure(game: State) -> tuple[int, int]:
    """The cards that the seat on turn cannot see, and how many of them the others may hold."""
    unseen = (
        rules.deck_size(game) - game.dealt + game.in_hands - game.hand_size[optimised.on_turn(game)]
    )
    # Full hands, even late in a round: the pile is still at risk after the next deal.
    return unseen, min(unseen, (game.players - 1) * rules.full_hand(game))


@inline
def _worth(size: int, threats: int, copies: int, counting: bool, unseen: int, held: int) -> int:
    """Of a pile whose top rank has so many unseen copies, left by a card held so many times."""
    if not counting:
        return size << 20
    # Among equals, keep a card that can win the pile back.
    return int((size << 20) * probability_of_none(threats, held, unseen)) << 3 | copies


@inline
def _threats(game: State, top: int) -> int:
    return unseen_copies(game, optimised.on_turn(game), top & 15) * (top > 0)


@inline
def _score(game: State, rank: int, target: int, counting: bool, unseen: int, held: int) -> int:
    size, top = pile_after(game, rank, target)
    copies = optimised.copies_held(game, optimised.on_turn(game), rank)
    return _worth(size, _threats(game, top), copies, counting, unseen, held)


@inline
def _ticket(score: int, rank: int, target: int, key: int) -> int:
    """One number that ranks the moves: the score, then a lot to break ties, then the move."""
    move = rank << 4 | target
    return score << 24 | (derive(key, move) & 0xFFFF) << 8 | move


@inline
def best_move(game: State, counting: bool, key: int) -> tuple[int, int]:
    """The rank and target that a heuristic plays. It looks only at what the seat on turn sees."""
    seat, (unseen, held) = optimised.on_turn(game), _exposure(game)
    tops, threats_now = load(game.top, 0, LANES), _threats(game, game.top[seat])
    best = 0
    for slot in range(game.hand_size[seat]):
        rank = game.hand[seat, slot] & 15
        piles, is_open = bit_set(tops == rank), game.open[rank] > 0
        if bit_count(piles) + is_open > 1:  # rare: the card has a choice of targets
            allowed = optimised.targets(game, game.players, rank)
            while allowed:
                target = lowest_bit(allowed)
                allowed &= allowed - 1
                score = _score(game, rank, target, counting, unseen, held)
                best = max(best, _ticket(score, rank, target, key))
            continue
        # `_score` for a card's only target, in arithmetic, since a branch would be mispredicted
        on_pile = piles != 0
        victim = lowest_bit(piles | (1 - on_pile) << seat) & 15
        target = (1 + victim - seat + game.players * (victim < seat)) * on_pile
        size = game.pile[seat] + game.pile[victim] * (victim != seat) + on_pile + 2 * is_open
        copies = optimised.copies_held(game, seat, rank)
        threats = game.decks * SUITS - game.played[rank] - copies
        threats = threats_now + (threats - threats_now) * (on_pile + is_open)
        score = _worth(size, threats, copies, counting, unseen, held)
        best = max(best, _ticket(score, rank, target, key))
    return (best >> 4) & 15, best & 15


@inline
def if_allowed(game: State, rank: int, target: int, mask: Masks) -> int:
    """The action of a move, or -1 if there is none or the caller's mask forbids it."""
    action = rules.encode(game.players, rank, target)
    return action if rank and mask[action] else -1


def or_any_allowed(actions: Ints, masks: Masks, keys: Ints) -> Ints:
    """Replace each -1 by a uniform choice among the allowed actions."""
    if len(rows := np.flatnonzero(actions < 0)):
        actions[rows] = choose_uniformly(masks[rows], keys[rows])
    return actions


@kernel
def _choose(
    observations: Array, masks: Masks, keys: Ints, counting: bool, games: Array, actions: Ints
) -> None:
    # In two loops, since vectors stall when they read bytes that were just written
    for first in range(0, len(observations), len(games)):
        rows = range(first, min(first + len(games), len(observations)))
        for row in rows:
            observation.read(games[row - first], observations[row])
            games[row - first].turn = 0
        for row in rows:
            rank, target = best_move(games[row - first], counting, keys[row])
            actions[row] = if_allowed(games[row - first], rank, target, masks[row])


@kernel
def _play_turns(games: Array, entries: int, counting: bool) -> bool:
    again = False
    for row in range(len(games)):
        game = games[row]
        while stepping.is_turn_of(game, entries):
            rank, target = best_move(game, counting, stepping.move_key(game))
            optimised.play(game, game.players, rank, target)
        again |= stepping.awaits_opponent(game)
    return again


@kernel
def _scores(observations: Array, counting: bool, games: Array, scores: Ints) -> None:
    game = games[0]
    for row in range(len(observations)):
        observation.read(game, observations[row])
        game.turn = 0
        unseen, held = _exposure(game)
        for action in range(scores.shape[1]):
            rank, target = rules.decode(game.players, action)
            legal = rules.is_legal(game, action)
            scores[row, action] = (
                _score(game, rank, target, counting, unseen, held) if legal else -1
            )


def masks_of(observations: Array, useful: bool) -> Masks:
    """The legal moves of each observer, as if it were on turn. All of them are useful."""
    scores = np.empty((len(observations), validity.table_of(observations[0]).num_actions), np.int64)
    _scores(observations, False, np.zeros(1, STATE), scores)
    return (scores >= 0).view(np.int8)


class GreedyAgent(Agent):
    """Takes the most cards now, and draws lots among equal moves."""

    thread_safe = True
    track = "rules"
    counting = False

    def _choose(self, observations: Array, masks: Masks, keys: Ints) -> Ints:
        actions = np.empty(len(masks), np.int64)
        _choose(observations, masks, keys, self.counting, np.zeros(_READ_AHEAD, STATE), actions)
        return or_any_allowed(actions, masks, keys)

    @property
    def fused(self) -> Callable[[Array, int], bool] | None:
        if self._overrides("choose"):
            return None
        return lambda games, entries: _play_turns(games, entries, self.counting)

    def _probabilities(self, observations: Array, masks: Masks) -> Array:
        """Equal shares for the best moves. The lots of `choose` keep to them within 2**-16."""
        scores = np.empty(masks.shape, np.int64)
        _scores(observations, self.counting, np.zeros(1, STATE), scores)
        best = (scores == scores.max(1, keepdims=True)) & (scores >= 0)
        shares: Array = (best & (masks != 0)) / np.maximum(best.sum(1, keepdims=True), 1)
        forbidden = (best & (masks == 0)).any(1) | ~best.any(1)
        for row in np.flatnonzero(forbidden):  # there `choose` falls back on any allowed action
            allowed = np.flatnonzero(masks[row]) if masks[row].any() else np.zeros(1, np.int64)
            shares[row, allowed] += (1 - shares[row].sum()) / len(allowed)
        return shares


class CountingAgent(GreedyAgent):
    """Maximises its pile after the move, times the probability that nobody holds its top rank."""

    counting = True
