"""The `ismcts` agent: tree search over information sets, on random completions of hidden cards.

The tree has the searcher's choices and the moves that it sees the others make. They are modelled
as card counters, and so is everyone beyond the tree.
"""

import math

import numpy as np

from ...envs.core import checks
from ...envs.core.arrays import Array, Ints, Masks, State
from ...envs.games import Game
from ...envs.kernels.jit import allocating_kernel, inline
from ...envs.kernels.prng import derive, keys_from_seed
from ...envs.steal_the_pile import observation, optimised, rules
from ...envs.steal_the_pile.hidden import determinize
from ...envs.steal_the_pile.rules import DECK, MAX_HAND, MAX_PLAYERS, STATE
from ..base import Agent
from .heuristics import best_move, if_allowed, or_any_allowed

DEFAULT_BUDGET = 512
MAX_BUDGET = 1_000_000
_MOST_MOVES = MAX_HAND + MAX_PLAYERS
_EXPLORATION = 0.3
_VISITS_TO_EXPLORE = 16  # until then a node plays the counter's move: so few samples mislead
_SAMPLED_KEYS = 8  # searches behind `probabilities`
_MARGIN_WEIGHT = 0.5  # of the card count in a game's worth; the bare win is a noisy signal

_NODE = np.dtype(
    [
        ("action", np.int64),
        ("child", np.int64),  # the first one, or 0
        ("sibling", np.int64),
        ("visits", np.int64),
        ("available", np.int64),  # visits of the parent in which the action was legal
        ("total", np.float64),
    ]
)


@inline
def _legal_actions(game: State, actions: Ints) -> int:
    count = listed = 0
    for slot in range(game.hand_size[game.turn]):
        rank = game.hand[game.turn, slot]
        allowed = 0 if (listed >> rank) & 1 else optimised.targets(game, game.players, rank)
        listed |= 1 << rank
        for target in range(game.players + 1):
            if (allowed >> target) & 1:
                actions[count] = rules.encode(game.players, rank, target)
                count += 1
    return count


@inline
def _play(game: State, action: int) -> None:
    rank, target = rules.decode(game.players, action)
    optimised.play(game, game.players, rank, target)


@inline
def _worth(game: State) -> float:
    cards, share, _ = rules.outcome(game, 0, False)
    return float((1 - _MARGIN_WEIGHT) * share + _MARGIN_WEIGHT * cards / rules.deck_size(game))


@inline
def _child(tree: Array, node: int, action: int) -> int:
    """The child for an action, made if need be. Node 0 is unused; its `visits` counts the nodes."""
    child: int = tree[node].child
    while child and tree[child].action != action:
        child = tree[child].sibling
    if child == 0:
        child = tree[0].visits
        tree[0].visits += 1
        new = tree[child]
        new.action, new.sibling = action, tree[node].child
        new.child = new.visits = new.available = 0
        new.total = 0.0
        tree[node].child = child
    return child


@inline
def _most_promising(game: State, tree: Array, node: int, actions: Ints) -> int:
    best, best_bound = 0, -1.0
    for index in range(_legal_actions(game, actions)):
        child = tree[_child(tree, node, actions[index])]
        child.available += 1
        bound = np.inf
        if child.visits:
            doubt = math.sqrt(math.log(child.available) / child.visits)
            bound = child.total / child.visits + _EXPLORATION * doubt
        if bound > best_bound:
            best, best_bound = actions[index], bound
    return best


@inline
def _simulate(game: State, first: int, key: int, tree: Array, path: Ints, actions: Ints) -> None:
    """Play a completed game to its end from the root's action `first`."""
    node = path[0] = _child(tree, 1, first)
    length = 1
    _play(game, first)
    while not game.over:
        in_tree = tree[node].visits > 0
        if game.turn == 0 and tree[node].visits >= _VISITS_TO_EXPLORE:
            action = _most_promising(game, tree, node, actions)
            _play(game, action)
        else:
            rank, target = best_move(game, True, derive(key, game.moves))
            action = rules.encode(game.players, rank, target)
            optimised.play(game, game.players, rank, target)
        if in_tree:
            node = path[length] = _child(tree, node, action)
            length += 1
    worth = _worth(game)
    for index in range(length):
        tree[path[index]].visits += 1
        tree[path[index]].total += worth


@inline
def _search(
    games: Array, key: int, budget: int, tree: Array, path: Ints, moves: Ints
) -> tuple[int, int]:
    """The best action in `games[0]`, and the moves simulated.

    All candidates meet the same completions, for a fair test.
    """
    candidates = moves[0]
    count = _legal_actions(games[0], candidates)
    tree[0].visits, tree[1].child = 2, 0
    spent = samples = steps = 0
    halves = count > 2
    while count > 1 and spent < budget:
        games[1] = games[0]
        determinize(games[1], derive(key, 2 * samples))
        for index in range(count):
            games[2] = games[1]
            _simulate(
                games[2], candidates[index], derive(key, 2 * samples + 1), tree, path, moves[1]
            )
            steps += games[2].moves - games[0].moves
        spent += count
        samples += 1
        if halves and 2 * spent >= budget:  # the rest of the budget goes to the best two
            _best_first(tree, candidates, count)
            _best_first(tree, candidates[1:], count - 1)
            count, halves = 2, False
    _best_first(tree, candidates, count)
    return int(candidates[0]), steps


@inline
def _best_first(tree: Array, actions: Ints, count: int) -> None:
    for index in range(1, count):
        if tree[_child(tree, 1, actions[index])].total > tree[_child(tree, 1, actions[0])].total:
            actions[0], actions[index] = actions[index], actions[0]


@inline
def _minimax(games: Array, moves: Ints, untried: Ints, margins: Ints) -> tuple[int, int]:
    """As `_search`, but by the best final margin, for two players who know all cards."""
    best_action = depth = steps = 0
    untried[0], margins[0] = _legal_actions(games[0], moves[0]), -DECK - 1
    while depth or untried[0]:
        if untried[depth]:
            untried[depth] -= 1
            games[depth + 1] = games[depth]
            _play(games[depth + 1], moves[depth, untried[depth]])
            depth, steps = depth + 1, steps + 1
            game = games[depth]
            untried[depth] = _legal_actions(game, moves[depth])
            margins[depth] = -DECK - 1 if game.turn == 0 else DECK + 1
            if game.over:
                margins[depth] = rules.outcome(game, 0, False)[0] - rules.outcome(game, 1, False)[0]
            continue
        depth -= 1
        margin = margins[depth + 1]
        if margin > margins[depth] if games[depth].turn == 0 else margin < margins[depth]:
            margins[depth] = margin
            if depth == 0:
                best_action = moves[0, untried[0]]
    return best_action, steps


@allocating_kernel
def _choose(observations: Array, masks: Masks, keys: Ints, budget: int) -> tuple[Ints, int]:
    deepest = 2 * MAX_HAND + 1
    games = np.zeros(deepest, STATE)
    moves = np.empty((deepest, _MOST_MOVES), np.int64)
    # A simulation makes nodes under one parent at most, since it goes on into an unvisited one.
    tree = np.empty((budget + _MOST_MOVES + 1) * _MOST_MOVES, _NODE)
    path, margins = np.empty(2 * DECK, np.int64), np.empty(deepest, np.int64)
    actions, simulated = np.empty(len(observations), np.int64), 0
    for row in range(len(observations)):
        game = games[0]
        observation.read(game, observations[row])
        rank = target = 0
        if game.turn == 0 and not game.over:
            if game.players == 2 and game.dealt == rules.deck_size(game):
                determinize(game, 0)  # the unseen cards are the other hand
                action, steps = _minimax(games, moves, path, margins)
            else:
                action, steps = _search(games, keys[row], budget, tree, path, moves)
            rank, target = rules.decode(game.players, action)
            simulated += steps
        actions[row] = if_allowed(game, rank, target, masks[row])
    return actions, simulated


class SearchAgent(Agent):
    """Simulates `budget` games a move, and plays the last two-player round exactly."""

    thread_safe = True
    track = "planning"
    exact_probabilities = False
    default_budget = DEFAULT_BUDGET

    def __init__(self, game: Game, seed: int | None = None, budget: int = DEFAULT_BUDGET) -> None:
        super().__init__(game, seed)
        self.budget = checks.whole_number("budget", budget, 1, MAX_BUDGET)

    def _choose(self, observations: Array, masks: Masks, keys: Ints) -> Ints:
        actions, steps = _choose(observations, masks, keys, self.budget)
        self.simulated_steps += steps
        return or_any_allowed(actions, masks, keys)

    def _probabilities(self, observations: Array, masks: Masks) -> Array:
        """How often each move is chosen under eight fixed keys: an estimate, the same each time."""
        shares = np.zeros(masks.shape)
        for key in keys_from_seed(0, _SAMPLED_KEYS):
            actions = self._choose(observations, masks, np.full(len(masks), key))
            shares[np.arange(len(masks)), actions] += 1 / _SAMPLED_KEYS
        return shares
