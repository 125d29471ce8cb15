"""Training on small games, with the history, and against any kind of opponent."""

import numpy as np
import pytest
from spreading import learner_of, tiny_config

from pilegym import agents
from pilegym.train import train
from pilegym.train.runs.trainer import Trainer, first_checkpoint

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
    config = tiny_config(STEAL, **settings)
    trainer = Trainer(config, first_checkpoint(config))
    metrics = next(trainer.updates())
    assert metrics["training_length"] <= 6
    assert trainer.learner.model.form == ("history" if "history" in settings else "plain")
    assert 0 <= metrics["validation"] <= 1


def test_an_opponent_with_state_gets_a_fresh_one_for_each_game():
    learner = learner_of(STEAL, opponents=counts_its_moves, rollout_steps=64)
    assert learner.update(256, np.random.default_rng(0))["training_length"] == 24
    assert {74} == SIZES
    with pytest.raises(ValueError, match="a single number of players"):
        learner_of(STEAL, opponents=counts_its_moves, players=[2, 3])


@pytest.mark.parametrize("setting", ["opponents", "validation_opponent"])
@pytest.mark.parametrize("game", [STEAL, "StealThePile2p-v0"])
def test_an_opponent_that_forfeits_stops_the_run(game, setting, tmp_path):
    config = tiny_config(game, policy="mlp", **{setting: "own_networks:first_illegal"})
    with pytest.raises(ValueError, match=r"own_networks:first_illegal.* illegal"):
        train(config, tmp_path)
    assert not list(tmp_path.iterdir())


def test_a_network_is_never_shown_a_form_that_it_does_not_take():
    with pytest.raises(ValueError, match="plain form, but these settings give the history form"):
        learner_of(STEAL, history=True)
