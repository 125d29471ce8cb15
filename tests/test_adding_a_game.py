"""A game needs only the three registries, as docs/code.md says: `toy_game` uses nothing else."""

import io
import json
import pickle
import re

import gymnasium
import numpy as np
import pytest
import toy_game
from gymnasium.utils.env_checker import check_env
from toy_game.prose import NAMES

from pilegym import agents
from pilegym.envs import simulator
from pilegym.envs.games import GAMES, Game, register_game
from pilegym.envs.text import AsText
from pilegym.train import evaluate, make_config, train


@pytest.fixture(autouse=True, scope="module")
def registered():
    """For this file alone, since other tests go through all games."""
    toy_game.register()
    yield
    del GAMES["high-card"], gymnasium.registry["HighCard-v0"]


def highest(text):
    return NAMES[re.search("Cards: (.*)", text)[1].split().index("3")]


def test_its_envs_and_agents_work():
    check_env(gymnasium.make("HighCard-v0").unwrapped)
    envs = gymnasium.make_vec("HighCard-v0", 50)
    observations, infos = envs.reset(seed=0)
    actions = agents.load("high-card", "highest").act(observations, infos["action_mask"])
    assert envs.step(actions)[1].all()


def test_it_is_simulated():
    sim = simulator("HighCard-v0")
    deal = pickle.loads(pickle.dumps(sim.reset(seed=0)))
    after, rewards, ended = sim.step(deal[[0] * 4], np.arange(4))
    assert rewards.tolist() == (sim.observe(deal)[0][0] == 1).tolist()
    assert ended.all()
    assert not sim.ended(deal).any()
    assert not sim.step(after, np.arange(4))[1].any()


def test_a_language_model_plays_it():
    env = AsText(gymnasium.make("HighCard-v0"))
    prompt, _ = env.reset(seed=0)
    assert env.step(f"Move: {highest(prompt)}")[1] == 1
    model = agents.from_text(lambda prompt: f"Move: {highest(prompt)}")
    (result,) = evaluate("high-card", model, deals=5).summary["results"]
    assert result["score"]["mean"] == 1


def test_a_person_plays_it_and_watches_an_agent(command, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("fifth\nquit\n"))
    _, printed, _ = command("play", "high-card", "--deal", 7)
    assert "none of the legal moves" in printed
    monkeypatch.setattr("sys.stdin", io.StringIO(highest(printed)))
    assert "Your score is 1." in command("play", "high-card", "--deal", 7)[1]
    assert "The score is 1." in command("play", "high-card", "--agent", "highest")[1]


def test_it_is_evaluated_reported_and_verified(command, tmp_path):
    games, report, results = (tmp_path / name for name in ("g.csv", "r.html", "r.jsonl"))
    files = "--csv", games, "--report", report, "--out", results
    code, printed, _ = command("eval", "high-card", "--json", *files)
    random, best = (row["score"] for row in json.loads(printed)["results"])
    assert (code, best["mean"], best["samples"]) == (0, 1, 200)
    assert random["low"] < 0.25 < random["high"]
    assert "High Card benchmark" in report.read_text()
    assert len(games.read_text().splitlines()) == 401
    assert command("verify", results)[0] == 0


def test_it_is_learned(tmp_path):
    sizes = {"steps": 4096, "num_envs": 64, "rollout_steps": 4, "batch_size": 64, "width": 16}
    config = make_config(
        "high-card", policy="mlp", learning_rate=0.02, validation_deals=20, **sizes
    )
    (result,) = evaluate("high-card", train(config, tmp_path)).summary["results"]
    assert (result["track"], result["score"]["mean"] > 0.9) == ("raw", True)


def test_a_name_is_not_taken_twice():
    with pytest.raises(ValueError, match="named 'high-card' already"):
        register_game(Game("high-card", "Other-v0", toy_game.hooks))
