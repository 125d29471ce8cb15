"""An agent's digest tells it from others, and stays the same as it plays."""

import argparse
import dataclasses
import functools
import pathlib

import numpy as np
import pytest
import torch
from torch import nn

from pilegym import agents
from pilegym.train import evaluate

GAME = "steal-the-pile"


def digest(policy, game=GAME):
    return agents.load(game, policy).identity()["digest"]


def torch_policy(seed):
    torch.manual_seed(seed)
    network, calls = nn.Sequential(nn.Linear(74, 39)), []

    @torch.no_grad()
    def act(observations, masks):
        calls.append(observations)
        return (network(torch.as_tensor(observations)).softmax(1).numpy() + masks).argmax(1)

    return agents.batched(act)


def numpy_policy(seed):
    weights, moves = {"bias": np.random.default_rng(seed).random(39)}, 0

    def act(_observation, mask):
        nonlocal moves
        moves += 1
        return (weights["bias"] + mask).argmax()

    return act


@dataclasses.dataclass
class TrainState:
    params: dict


def dataclass_policy(seed):
    state = TrainState({"bias": np.random.default_rng(seed).random(39)})
    return lambda _, mask: (state.params["bias"] + mask).argmax()


def nth_move(n, _observation, mask):
    return np.flatnonzero(mask)[-n]


class Player:
    def __init__(self, n):
        self.n, self.simulated_steps = n, 0

    def reset(self, seed=None):
        self.random = np.random.default_rng(seed)

    def act(self, observation, mask):
        self.last = observation
        return nth_move(self.n, observation, mask)


class Subclass(agents.Agent):
    def __init__(self, n):
        super().__init__(GAME)
        self.n = n

    def choose(self, observations, masks, keys):
        return np.array([nth_move(self.n, None, mask) for mask in masks])


def table_policy(n):
    table, counts, cache = {"first": [n]}, {"moves": 0}, {}

    def act(observation, mask):
        counts["moves"] += 1
        cache.setdefault(observation.tobytes(), 0)
        return nth_move(table["first"][0], observation, mask)

    return act


@dataclasses.dataclass(slots=True)
class Configured:
    config: object
    log: list = dataclasses.field(default_factory=list)
    visits: dict = dataclasses.field(default_factory=dict)

    def act(self, observation, mask):
        self._note(observation.tobytes())
        return mask.argmax()

    def _note(self, position):
        self.log.append(position)
        self.visits[position] = self.visits.get(position, 0) + 1


MAKERS = {
    "table": table_policy,
    "list of weights": lambda n: Configured([0.5, n]),
    "namespace": lambda n: Configured(argparse.Namespace(epsilon=n)),
    "path": lambda n: Configured(pathlib.Path(f"{n}.onnx")),
    "torch": torch_policy,
    "numpy": numpy_policy,
    "dataclass": dataclass_policy,
    "partial": lambda n: functools.partial(nth_move, n),
    "code": lambda n: (lambda _, mask: mask.argmax()) if n else lambda _, m: np.flatnonzero(m)[-1],
    "object": Player,
    "subclass": Subclass,
    "shipped": ["greedy", "counting"].__getitem__,
    "weights": ["ppo", "selfplay"].__getitem__,
}


@pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)
def test_a_digest_tells_policies_apart_and_outlasts_their_play(make):
    policy = agents.load(GAME, make(0))
    before = digest(policy)
    evaluate(GAME, policy, deals=1)
    assert before == digest(policy) == digest(make(0)) != digest(make(1))


def test_a_digest_follows_the_weights():
    agent = agents.load(GAME, "ppo")
    before, wrapped = digest(agent), digest(lambda *seen: agent.act(*seen))
    next(agent.network.parameters()).data[0, 0] += 1
    assert digest(agent) != before
    assert digest(lambda *seen: agent.act(*seen)) != wrapped


def test_a_beam_is_known_by_its_guide_and_its_budget():
    guides = ["student", "ppo-reward", lambda _, masks: masks * 0.0]
    assert len({digest(agents.beam(guide), "pile-on") for guide in guides}) == 3
    assert (
        agents.beam("student", 4).identity() == agents.load("pile-on", "beam", budget=4).identity()
    )
    assert agents.beam("student", 4).identity()["budget"] == 4


ARGUMENTS = argparse.Namespace(model="small", out="first")


def test_a_text_policy_is_known_by_the_model_that_it_names(monkeypatch):
    def text_digest(function):
        return digest(agents.from_text(function))

    def ask(prompt, model):
        return prompt + model

    small = text_digest(lambda prompt: ask(prompt, model="small"))
    assert small != text_digest(lambda prompt: ask(prompt, model="large"))
    assert small == text_digest(lambda prompt: ask(prompt, model="small") or "no answer")

    def from_arguments(prompt):
        return ask(prompt, ARGUMENTS.model)

    before = text_digest(from_arguments)
    monkeypatch.setattr(ARGUMENTS, "out", "second")
    assert text_digest(from_arguments) == before
    monkeypatch.setattr(ARGUMENTS, "model", "large")
    assert text_digest(from_arguments) != before


def test_a_policy_may_declare_its_digest():
    policy = Player(0)
    policy.digest = "v2"
    assert digest(policy) == "v2"
