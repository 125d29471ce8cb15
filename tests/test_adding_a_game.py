"""The steps of docs/code.md are all that a new game needs: `toy_game` has only those."""

import importlib
import json

import gymnasium
import pytest
from gymnasium.utils.env_checker import check_env

from pilegym import agents
from pilegym.envs.games import GAMES, Game, register_game
from pilegym.train import evaluate, make_config, train


@pytest.fixture(autouse=True)
def registered():
    """Only meanwhile, since other tests go through all games."""
    game = importlib.import_module("toy_game").HIGH_CARD
    register_game(game)
    yield
    del GAMES[game.name]


def test_its_envs_and_agents_work():
    check_env(gymnasium.make("HighCard-v0").unwrapped)
    envs = gymnasium.make_vec("HighCard-v0", 50)
    observations, infos = envs.reset(seed=0)
    actions = agents.load("high-card", "highest").act(observations, infos["action_mask"])
    assert envs.step(actions)[1].all()


def test_it_is_evaluated_and_reported(command, tmp_path):
    files = "--csv", tmp_path / "games.csv", "--report", tmp_path / "report.html"
    code, printed, _ = command("eval", "high-card", "--json", *files)
    random, highest = (row["score"] for row in json.loads(printed)["results"])
    assert (code, highest["mean"], highest["samples"]) == (0, 1, 200)
    assert random["low"] < 0.25 < random["high"]
    assert "High Card benchmark" in (tmp_path / "report.html").read_text()
    assert len((tmp_path / "games.csv").read_text().splitlines()) == 401


def test_it_is_learned(tmp_path):
    sizes = {"steps": 4096, "num_envs": 64, "rollout_steps": 4, "batch_size": 64, "width": 16}
    config = make_config(
        "high-card", policy="mlp", learning_rate=0.02, validation_deals=20, **sizes
    )
    (result,) = evaluate("high-card", train(config, tmp_path)).summary["results"]
    assert result["score"]["mean"] > 0.9


def test_a_name_is_not_taken_twice():
    with pytest.raises(ValueError, match="named 'high-card' already"):
        register_game(Game("high-card", "Other-v0", ()))
