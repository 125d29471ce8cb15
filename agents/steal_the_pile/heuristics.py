"""The `greedy` and `counting` agents of Steal the Pile."""

import numpy as np

from ...envs.arrays import Array, Ints, Masks, Record
from ...envs.chance import uniform
from ...envs.jit import inline, kernel
from ...envs.steal_the_pile import observation, rules
from ...envs.steal_the_pile.hidden import unseen_copies
from ...envs.steal_the_pile.rules import CENTRE, DECK, GAME
from ..base import Agent
from ..uniform import any_allowed


@inline
def chance_of_none(copies: int, drawn: int, unseen: int) -> float:
    """The chance that `drawn` of the `unseen` cards include none of the given `copies`."""
    avoiding = ways = 1.0
    for copy in range(copies):
        avoiding *= max(unseen - drawn - copy, 0)
        ways *= unseen - copy
    return avoiding / ways


@inline
def pile_after(game: Record, rank: int, target: int) -> tuple[int, int]:
    """The size and top rank of the own pile after the seat on turn plays this move."""
    seat = game.turn
    if target == CENTRE and game.open[rank] == 0:
        return game.pile[seat] + 0, game.top[seat] + 0
    taken = 1 if target == CENTRE else game.pile[rules.to_the_left(game, seat, target - 1)]
    return game.pile[seat] + 1 + (0 if target == 1 else taken), rank + 0


@inline
def best_move(game: Record, counting: bool, key: int) -> tuple[int, int]:
    """The rank and target that a heuristic plays. It looks only at what the seat on turn sees."""
    seat = game.turn
    unseen = game.decks * DECK - game.dealt + game.in_hands - game.hand_size[seat]
    # Full hands, even late in a round: the pile is still at risk after the next deal.
    held = min(unseen, (game.players - 1) * rules.cards_a_hand(game.players))
    best_rank = best_target = 0
    best_score = -1.0
    for slot in range(game.hand_size[seat]):
        rank = game.hand[seat, slot]
        allowed = rules.targets(game, rank)
        target = 0
        while allowed >> target:
            if (allowed >> target) & 1:
                size, top = pile_after(game, rank, target)
                score = float(size)
                if counting and top:
                    score *= chance_of_none(unseen_copies(game, seat, top), held, unseen)
                if counting:  # among equals, keep a card that can win the pile back
                    score += 1e-4 * rules.copies_held(game, seat, rank)
                score += 1e-9 * uniform(key, rules.encode(game.players, rank, target))  # for ties
                if score > best_score:
                    best_rank, best_target, best_score = rank, target, score
            target += 1
    return best_rank, best_target


@inline
def within_mask(game: Record, rank: int, target: int, mask: Masks, key: int) -> int:
    """The action of a move, or some allowed action if the caller's mask forbids that one."""
    action = rules.encode(game.players, rank, target)
    return action if rank and mask[action] else any_allowed(mask, key)


@kernel
def _choose(
    observations: Array, masks: Masks, keys: Ints, counting: bool, games: Array, actions: Ints
) -> None:
    game = games[0]
    for row in range(len(observations)):
        observation.read(game, observations[row])
        game.turn = 0
        rank, target = best_move(game, counting, keys[row])
        actions[row] = within_mask(game, rank, target, masks[row], keys[row])


class GreedyAgent(Agent):
    """Takes the most cards now."""

    thread_safe = True
    counting = False

    def choose(self, observations: Array, masks: Masks, keys: Ints) -> Ints:
        actions = np.empty(len(masks), np.int64)
        _choose(observations, masks, keys, self.counting, np.zeros(1, GAME), actions)
        return actions


class CountingAgent(GreedyAgent):
    """Maximises its pile after the move, times the chance that nobody holds the top rank."""

    counting = True
