"""An identity is exact or declared, so a journal never gives one agent's games to another."""

import functools
import json
import shutil

import numpy as np
import pytest
import torch
from support import SAMPLES
from torch import nn

from pilegym import agents
from pilegym.train import Evaluation, NetworkAgent, evaluate

GAME = "steal-the-pile"


def digest(policy, game=GAME):
    return agents.load(game, policy).identity()["digest"]


def nth_move(n, _observation, mask):
    return np.flatnonzero(mask)[-n]


class Player:
    def __init__(self, n):
        self.weights = {n}

    def act(self, observation, mask):
        self.weights = set(self.weights)
        return nth_move(*self.weights, observation, mask)


class Subclass(agents.Agent):
    def __init__(self, n):
        super().__init__(GAME)
        self.n = n

    def choose(self, observations, masks, keys):
        return np.array([nth_move(self.n, None, mask) for mask in masks])


class WithoutWeights(nn.Module):
    def __init__(self, n):
        super().__init__()
        self.slope = n - 0.5

    def forward(self, observations):
        return self.slope * torch.arange(39.0).expand(len(observations), -1)


class Tweaked(NetworkAgent):
    def __init__(self, n):
        agent = agents.load(GAME, "ppo")
        super().__init__(agent.game, agent.network)


def ask(n, prompt):
    return prompt.partition("Legal moves:\n")[2].splitlines()[n]


def module(seed, activation=nn.ReLU):
    torch.manual_seed(seed)
    return nn.Sequential(nn.Linear(74, 8), activation(), nn.Linear(8, 39))


UNIDENTIFIED = {
    "function": lambda n: functools.partial(nth_move, n),
    "object": Player,
    "subclass": Subclass,
    "subclass of ours": Tweaked,
    "batched": lambda n: agents.batched(lambda _, masks: [nth_move(n, _, m) for m in masks]),
    "logits": lambda n: agents.from_logits(lambda _, masks: masks * np.arange(39) * (n - 0.5)),
    "module without weights": lambda n: agents.from_logits(WithoutWeights(n)),
    "text": lambda n: agents.from_text(lambda prompt: ask(n, prompt)),
}


@pytest.mark.parametrize("role", ["agents", "opponents"])
@pytest.mark.parametrize("make", UNIDENTIFIED.values(), ids=UNIDENTIFIED)
def test_the_games_of_a_policy_without_a_digest_are_taken_up_only_when_asked(make, role, tmp_path):
    def run(n, **settings):
        players = {"agents": "greedy", role: {"mine": make(n)}}
        return evaluate(GAME, **players, deals=1, journal=tmp_path / "journal", **settings)

    first, stored = run(0), (tmp_path / "journal").read_bytes()
    with pytest.raises(ValueError, match=r"games of mine.*resume=True \(or --resume\)"):
        run(1)
    assert (tmp_path / "journal").read_bytes() == stored
    evaluate(GAME, "random", deals=1, journal=tmp_path / "journal")  # another name is no matter
    assert run(1, resume=True).summary == first.summary


def declaring(name):
    policy = Player(0)
    policy.digest = name
    return policy


IDENTIFIED = {
    "attribute": lambda n: declaring(f"v{n}"),
    "keyword": lambda n: agents.batched(lambda _, masks: masks.argmax(1), digest=f"v{n}"),
    "module": lambda n: agents.from_logits(module(n)),
    "activation": lambda n: agents.from_logits(module(0, [nn.ReLU, nn.Tanh][n])),
    "bfloat16": lambda n: agents.from_logits(module(n).bfloat16()),
    "shipped": ["greedy", "random"].__getitem__,
    "weights": ["ppo", "selfplay"].__getitem__,
}


@pytest.mark.parametrize("make", IDENTIFIED.values(), ids=IDENTIFIED)
def test_a_digest_lets_the_same_policy_go_on_and_no_other(make, tmp_path):
    usual = {"deals": 1, "journal": tmp_path / "journal"}
    first = evaluate(GAME, {"mine": make(0)}, **usual)
    assert evaluate(GAME, {"mine": make(0)}, **usual).summary == first.summary
    with pytest.raises(ValueError, match="played with digest"):
        evaluate(GAME, {"mine": make(1)}, resume=True, **usual)


def test_a_digest_follows_every_kind_of_weight():
    agent = agents.load(GAME, "ppo")
    before = digest(agent)
    next(agent.network.parameters()).data[0, 0] += 1
    assert digest(agent) != before
    network, found = module(0), set()
    for scale in (1, 2):
        network.register_buffer("sparse", torch.eye(3).to_sparse() * scale)
        found.add(digest(agents.from_logits(network)))
    assert len(found - {None}) == 2


def test_a_beam_is_known_by_its_guide_and_its_budget():
    guides = ["student", "ppo-reward", nn.Linear(60, 900)]
    assert len({digest(agents.beam(guide), "pile-on") for guide in guides} - {None}) == 3
    assert digest(agents.beam(lambda _, masks: masks * 0.0), "pile-on") is None
    assert agents.beam("student", 4).identity()["budget"] == 4


def test_a_stored_digest_is_kept_and_a_guessed_one_is_not_trusted(tmp_path):
    [stored] = SAMPLES.glob("released/**/journal.jsonl")
    identities = json.loads(stored.read_text().splitlines()[0])["identities"]
    [row] = Evaluation.load(stored).summary["results"]
    assert row["digest"] == identities["model"]["digest"]
    assert row["opponent_digest"] == digest("counting")
    model, journal = {"model": agents.from_text(lambda _: 1 / 0)}, shutil.copy(stored, tmp_path)
    with pytest.raises(ValueError, match="resume=True"):
        evaluate("StealThePileTiny-v0", model, deals=2, journal=journal)
    resumed = evaluate("StealThePileTiny-v0", model, deals=2, journal=journal, resume=True)
    assert resumed.summary["results"][0]["win_share"] == row["win_share"]
