"""The optimised functions against the plain rules."""

import numpy as np
from hypothesis import given
from tables import seeds, tables

from pilegym.envs.kernels.jit import kernel
from pilegym.envs.steal_the_pile import optimised, rules
from pilegym.envs.steal_the_pile.engine import AllSeatsEngine

MOST_ACTIONS = 13 * 13  # a mixed batch has the actions of the largest table


@kernel
def begin_plainly(games):
    rules.begin(games[0])


@kernel
def play(plain, fast, actions):
    for row in range(len(actions)):
        rules.play_or_forfeit(plain[row], actions[row])
        optimised.play_or_forfeit(fast[row], actions[row])


@kernel
def disagreements(games):
    game, count = games[0], 0
    for rank in range(1, 14):
        allowed = 0
        for target in range(game.players + 1):
            allowed |= rules.may_go_to(game, rank, target) << target
        count += optimised.targets(game, game.players, rank) != allowed
        for seat in range(game.players):
            count += optimised.copies_held(game, seat, rank) != rules.copies_held(game, seat, rank)
    return count


@given(table=tables(), seed=seeds)
def test_every_action_leads_to_the_same_state(table, seed):
    engine, random = AllSeatsEngine(**table), np.random.default_rng(seed)
    engine.start(seed, None)
    game = engine.games.copy()
    begin_plainly(game)
    assert game == engine.games
    while not game["over"]:
        assert disagreements(game) == 0
        plain, fast = game.repeat(MOST_ACTIONS), game.repeat(MOST_ACTIONS)
        play(plain, fast, np.arange(MOST_ACTIONS))
        assert np.array_equal(plain, fast)
        game = plain[random.choice(np.flatnonzero(plain["offender"] == rules.NOBODY), 1)]
