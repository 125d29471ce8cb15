"""The `greedy` and `tips` agents of Pile-On. Both score the moves that make progress."""

import numpy as np

from ...envs.core.arrays import Array, Ints, Masks, State
from ...envs.kernels.jit import inline, kernel
from ...envs.kernels.prng import uniform
from ...envs.kernels.simd import scratch
from ...envs.pile_on import optimised, rules
from ...envs.pile_on.rules import BY_RANK
from ...envs.pile_on.validity import table_of
from ..base import Agent
from ..uniform import any_allowed
from .progress import makes_progress

# What `_judge` notes about a move, with the weights that (greedy, tips) give it. The weights come
# from a cross-entropy search on shuffled deals, never on numbered ones.
_CRITERIA = {
    "removes a break": (2.5, -3.0),
    "fills a space": (-5.0, -8.0),
    "empties a pile": (6.5, 8.0),
    "builds on a one-rank pile": (1.0, 2.5),
    "cards moved": (0.0, 2.5),
    "leaves a one-rank pile": (-1.0, -1.0),
    "uncovers cards that can move at once": (3.0, 0.5),
    "fills the last space": (-2.0, -4.0),
    "fills a space, per free card of its rank": (2.0, -0.5),
    "fills a space with a rank that has one buried card at most": (0.0, 2.0),
    "fills a space with a rank that has a place already": (0.0, -5.0),
    "lets the pile be emptied soon": (0.0, 4.5),
    "lets the pile be dug further, per run": (0.0, 0.5),
    "fills a space, per pile that its rank helps to empty": (0.0, 3.5),
    "fills a space, per run that its rank helps to dig": (0.0, 2.5),
    "builds all but one of a rank on a single card while the last is buried": (0.0, -3.0),
    "digs a short pile of two ranks": (0.0, 1.0),
    "uncovers a rank that shows elsewhere": (0.0, 1.0),
}
_WEIGHTS = np.array(list(_CRITERIA.values())).T.copy()


@inline
def _runs_that_fit(
    game: State, place: int, height: int, homes: Array, extra: int
) -> tuple[int, bool]:
    """How many runs from `height` down have a home elsewhere, and whether that is all of them.

    `homes` has the slots that each rank can move to now. The rank `extra` always fits.
    """
    runs = 0
    while height:
        rank = rules.rank_at(game, place, height - 1)
        length = 1
        while length < height and rules.rank_at(game, place, height - 1 - length) == rank:
            length += 1
        own = rules.capacity(game) - game.height[place] if rank == game.top[place] else 0
        if rank != extra and homes[rank] - own < length:
            return runs, False
        runs += 1
        height -= length
    return runs, True


@inline
def _judge(game: State, source: int, target: int, count: int, homes: Array, notes: Array) -> None:
    rank, below = game.top[source], rules.base(game, source)
    into_space, cleared = game.height[target] == 0, count == game.run[source]
    uncovered = rules.rank_at(game, source, below - 1) if below and cleared else -1
    spaces = free = 0
    shows = housed = False
    for place in range(game.places):
        spaces += game.height[place] == 0
        if game.top[place] == rank:
            free += game.run[place]
            housed |= rules.base(game, place) == 0
        shows |= game.top[place] == uncovered
    one_rank_left = uncovered > 0
    for level in range(below):
        one_rank_left &= rules.rank_at(game, source, level) == uncovered
    further, empties = _runs_that_fit(game, source, below, homes, rank if into_space else 0)
    helped_runs = helped_piles = 0
    for place in range(game.places if into_space else 0):
        if place != source and rules.base(game, place):
            before, emptied_before = _runs_that_fit(game, place, game.height[place], homes, 0)
            after, emptied = _runs_that_fit(game, place, game.height[place], homes, rank)
            helped_runs += after - before
            helped_piles += emptied and not emptied_before
    full = rules.capacity(game)
    on_single = rules.base(game, target) == 1 and game.run[target] + count == full - 1
    notes[0] = uncovered > 0
    notes[1] = into_space
    notes[2] = below == 0
    notes[3] = not into_space and rules.base(game, target) == 0
    notes[4] = count
    notes[5] = one_rank_left
    notes[6] = further > 0
    notes[7] = into_space and spaces == 1
    notes[8] = free * into_space
    notes[9] = into_space and free >= full - 1
    notes[10] = into_space and (housed or rules.room_on_mixed(game, source) >= count)
    notes[11] = below > 0 and empties
    notes[12] = further
    notes[13] = helped_piles
    notes[14] = helped_runs
    notes[15] = on_single and free < full
    notes[16] = one_rank_left and game.height[source] < full
    notes[17] = shows


@inline
def best_move(game: State, mask: Masks, key: int, weights: Array, notes: Array) -> int:
    best, best_score = -1, -np.inf
    space, homes = optimised.first_space(game), scratch(BY_RANK)
    for place in range(game.places):
        homes[game.top[place]] += rules.capacity(game) - game.height[place]
    for target in range(game.places):
        for source in range(game.places if game.height[target] < rules.capacity(game) else 0):
            count = rules.useful_cards(game, source, target, space)
            action = rules.action_of(game, source, target, count)
            if count and mask[action] and makes_progress(game, source, target, count):
                _judge(game, source, target, count, homes, notes)
                score = 1e-3 * uniform(key, action)  # breaks ties
                for index in range(len(weights)):
                    score += weights[index] * notes[index]
                if score > best_score:
                    best, best_score = action, score
    return best if best >= 0 else any_allowed(mask, key)


@kernel
def _choose(
    observations: Array,
    masks: Masks,
    keys: Ints,
    weights: Array,
    games: Array,
    notes: Array,
    actions: Ints,
) -> None:
    for row in range(len(observations)):
        optimised.read(games[0], observations[row])
        actions[row] = best_move(games[0], masks[row], keys[row], weights, notes)


class GreedyAgent(Agent):
    """Plays the move that looks best now."""

    track = "rules"
    useful_only = handmade_inputs = True
    thread_safe = True
    weights: Array = _WEIGHTS[0]

    def _choose(self, observations: Array, masks: Masks, keys: Ints) -> Ints:
        actions = np.empty(len(masks), np.int64)
        games, notes = table_of(observations).new_games(1), np.empty(len(_CRITERIA))
        _choose(observations, masks, keys, self.weights, games, notes, actions)
        return actions


class TipsAgent(GreedyAgent):
    """Also follows the game's traditional advice on spaces, one-rank piles and short piles."""

    weights = _WEIGHTS[1]
