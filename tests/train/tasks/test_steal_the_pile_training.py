"""Training on small games, with the history, and against any kind of opponent."""

import numpy as np
import pytest
from spreading import tiny_config

from pilegym import agents
from pilegym.train.learning.learner import make_learner

STEAL = "steal-the-pile"
SIZES = set()


def _first_legal(observations, masks, moves):
    SIZES.add(observations.shape[1])
    assert moves.max() < 24  # a seat's moves in one game
    return masks.argmax(1), moves + 1


counts_its_moves = agents.batched(_first_legal, memory=np.zeros(1))


@pytest.mark.parametrize(
    "settings",
    [
        {"ranks": 3, "hand": 2},
        {"ranks": 4, "hand": 2, "players": [2, 3], "opponents": ["self", "ppo"]},
        {"ranks": 3, "hand": 2, "history": True, "policy": "mlp", "opponents": ["self", "ppo"]},
    ],
)
def test_small_games_are_learned_and_validated(settings):
    learner = make_learner(tiny_config(STEAL, **settings))
    (figures,) = learner.learn(32)
    assert figures["training_length"] <= 6
    agent = learner.agent(learner.weights())
    assert agent.form == ("history" if "history" in settings else "plain")
    assert 0 <= learner.validate(agent) <= 1


def test_an_opponent_with_a_memory_gets_a_fresh_one_for_each_game(monkeypatch):
    monkeypatch.setattr(agents, "mine", counts_its_moves, raising=False)
    config = tiny_config(STEAL, opponents="pilegym.agents:mine", rollout_steps=64)
    (figures,) = make_learner(config).learn(256)
    assert figures["training_length"] == 24
    assert {74} == SIZES
    with pytest.raises(ValueError, match="a single number of players"):
        make_learner(tiny_config(STEAL, opponents="pilegym.agents:mine", players=[2, 3]))


def test_a_network_is_never_shown_a_form_that_it_does_not_take():
    with pytest.raises(ValueError, match="plain form, but these settings give the history form"):
        make_learner(tiny_config(STEAL, history=True))
