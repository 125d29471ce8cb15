"""The optimised functions against the plain rules, and the plain rules against the model."""

from types import SimpleNamespace

import models
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from pilegym.envs.kernels.jit import kernel
from pilegym.envs.pile_on import deals, optimised, rules


@kernel
def read_both(games, observation):
    rules.read(games[0], observation)
    optimised.read(games[1], observation)


@kernel
def move_both(games, source, target, count):
    return rules.move(games[0], source, target, count), optimised.move(
        games[1], source, target, count
    )


@kernel
def ask_both(games, most):
    for source in range(games[0].places):
        for target in range(games[0].places):
            most[source, target] = rules.most_cards(games[0], source, target)
    return rules.first_space(games[0]), optimised.first_space(games[1])


@settings(max_examples=150)
@given(ranks=st.integers(2, 13), spaces=st.integers(1, 4), seed=st.integers(0, 2**32))
def test_twins_leave_the_same_state_from_any_position(ranks, spaces, seed):
    random, places = np.random.default_rng(seed), ranks + spaces
    piles = models.piles_in(random.permutation([*range(1, ranks + 1)] * 4 + [0] * 4 * spaces))
    games = deals.numbered_games([1, 1], 13, 4)  # nothing of a larger table may be left over
    read_both(games, np.array([pile + [0] * (4 - len(pile)) for pile in piles]).ravel())
    for _ in range(30):
        assert games[0] == games[1]
        assert deals.piles_of(games[0]) == piles
        assert (games["breaks"][0], games["won"][0]) == (models.breaks(piles), models.is_won(piles))
        most, expected = np.zeros((places, places), int), np.zeros((places, places), int)
        assert ask_both(games, most) == ((piles.index([]) if [] in piles else -1),) * 2
        legal = models.legal_moves(piles)
        for source, target, count in legal:
            expected[source, target] = count
        assert (most == expected).all()
        if not legal:
            break
        move = legal[random.integers(len(legal))]
        piles, before = models.moved(piles, move), piles
        assert move_both(games, *move) == (models.breaks(piles) < models.breaks(before),) * 2


def test_decoding_by_multiplication_is_exact():
    for places in range(3, 18):
        moves = [(s, t, n) for s in range(places) for t in range(places) for n in range(1, 5)]
        game = SimpleNamespace(places=places)
        assert [rules.decode(places, action, 4) for action in range(len(moves))] == moves
        assert [optimised.move_of(game, action) for action in range(len(moves))] == moves
