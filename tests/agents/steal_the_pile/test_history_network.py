"""The clues that the second network reads in the history, against the plain model."""

import itertools
import math

import models
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pilegym.agents.steal_the_pile.v1 import features as first
from pilegym.agents.steal_the_pile.v2.features import CLUE, RANK, encode
from pilegym.envs import steal_the_pile_v0


def rank_inputs(game, deck, actions):
    env = steal_the_pile_v0.env(
        players=game.players, ranks=game.ranks, hand=game.hand, history=True
    )
    env.reset(options={"deck": deck})
    for action in actions:
        env.step(action)
    return encode(env.last()[0]["observation"][None]).ranks[0, : game.ranks, first.RANK_FEATURES :]


@given(st.sampled_from([(2, 5, 3), (2, 13, 2), (3, 5, 2), (5, 6, 3)]), st.integers(0, 10**6))
def test_the_clues_and_the_chances_are_those_of_this_round(table, seed):
    (players, ranks, hand), random = table, np.random.default_rng(seed)
    deck = random.permutation(list(range(1, ranks + 1)) * 4).tolist()
    game, actions, passed = models.StealThePile(players, deck, hand), [], set()
    for _ in range(random.integers(len(deck) - 4)):
        actions.append(int(random.choice(game.legal_actions())))
        others = {pile[-1] for pile in game.from_seat(game.turn, game.piles)[1:] if pile}
        passed |= {(game.turn, rank) for rank in others - {actions[-1] // (players + 1) + 1}}
        rounds = len(game.dealt_hands)
        game.play(actions[-1])
        passed = passed if len(game.dealt_hands) == rounds else set()
    inputs, rival = rank_inputs(game, deck, actions), (game.turn + 1) % players
    for start, seat in ((RANK.own, game.turn), (RANK.next, rival)):
        noted = np.flatnonzero(inputs[:, start + CLUE.passed_other]) + 1
        assert set(noted) == {rank for who, rank in passed if who == seat}

    unseen = game.deck + [
        card for each in game.from_seat(game.turn, game.hands)[1:] for card in each
    ]
    odds = 1 - inputs[:, RANK.next + CLUE.doubt]
    hands = list(itertools.combinations(unseen, len(game.hands[rival])))
    chances = np.array([math.prod(odds[card - 1] for card in each) for each in hands], float)
    lacks = [chances @ [rank not in each for each in hands] for rank in range(1, ranks + 1)]
    assert inputs[:, RANK.next_lacks] == pytest.approx(lacks / chances.sum(), abs=1e-5)
