"""The kernels that step games of Pile-On and write what the envs return."""

from ..core.arrays import Array, Ints, Masks, State
from ..kernels.jit import inline, kernel
from ..kernels.simd import lowest_bit
from . import observation, optimised, rules
from .deals import deal_shuffled

_GROUP = 62  # games whose flags fit one number
Results = tuple[float, bool, bool, bool, int]  # reward, terminated, won, illegal, deal


@inline
def _move(game: State, action: int, compact: bool, progress_reward: bool) -> bool:
    """The first half of a step. Says whether the game may be over, which `_judge` then settles."""
    source, target, count = optimised.move_of(
        game, action * rules.capacity(game) if compact else action
    )
    most = rules.most_cards(game, source, target)
    count = max(most, 1) if compact else count
    game.steps += 1
    game.reward = 0.0
    game.illegal = count > most
    if game.illegal:
        return False
    game.last_action = rules.action_of(game, source, target, count)
    dug = optimised.shift(game, source, target, count)
    game.reward = (dug & progress_reward) / max(game.dealt_breaks, 1)
    return bool(dug | (game.breaks == 0))  # any other move can be undone, so it loses nothing


@inline
def _judge(game: State) -> None:
    optimised.judge(game)
    game.reward += game.won


@kernel
def advance(games: Array, actions: Ints, compact: bool, progress_reward: bool) -> None:
    for first in range(0, len(games), _GROUP):
        in_doubt = 0  # a bit for each game of the group
        for row in range(first, min(first + _GROUP, len(games))):
            if not games[row].ended:
                doubt = _move(games[row], actions[row], compact, progress_reward)
                in_doubt |= doubt << (row - first)
        # A loop of its own needs no branch for each game. And SIMD loads stall on fresh bytes.
        while in_doubt:
            _judge(games[first + lowest_bit(in_doubt)])
            in_doubt &= in_doubt - 1


@kernel
def first_illegal(games: Array, actions: Ints) -> int:
    for row in range(len(games)):
        source, target, count = rules.move_of(games[row], actions[row])
        if not games[row].ended and count > rules.most_cards(games[row], source, target):
            return row
    return -1


@kernel
def deal_ended(games: Array) -> None:
    for row in range(len(games)):
        if games[row].ended:
            deal_shuffled(games[row])


@kernel
def observe(games: Array, useful: bool, observations: Array, masks: Masks) -> None:
    for row in range(len(games)):
        observation.write(games[row], observations[row])
        observation.write_mask(games[row], useful, masks[row])


@kernel
def score(
    games: Array,
    max_steps: int,
    rewards: Array,
    terminated: Array,
    truncated: Array,
    is_success: Array,
    illegal: Array,
    deal: Ints,
) -> None:
    for row in range(len(games)):
        game = games[row]
        rewards[row] = game.reward
        terminated[row] = game.won | game.lost
        truncated[row] = game.steps >= max_steps
        game.ended = terminated[row] | truncated[row]
        is_success[row] = game.won
        illegal[row] = game.illegal
        deal[row] = game.deal


@inline
def step_alone(game: State, action: int, compact: bool, progress_reward: bool) -> Results:
    """A single env's step, which leaves an ended game as it is."""
    reward = 0.0
    if not game.ended:
        if _move(game, action, compact, progress_reward):
            _judge(game)
        reward, game.ended = game.reward, game.won | game.lost
    return reward, game.ended, game.won, game.illegal, game.deal


@kernel
def step_one(
    games: Array, action: int, progress_reward: bool, useful: bool, seen: Array, mask: Masks
) -> Results:
    """A single env's whole step in one call."""
    results = step_alone(games[0], action, False, progress_reward)
    observation.write(games[0], seen)
    observation.write_mask(games[0], useful, mask)
    return results
