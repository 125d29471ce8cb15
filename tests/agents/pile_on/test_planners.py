"""`rollout` and `beam`."""

import ast
import copy
import inspect
import pickle

import gymnasium
import numpy as np
import pytest
from support import final_infos

from pilegym import agents
from pilegym.agents.features import Features
from pilegym.agents.pile_on import beam, planning, rollout
from pilegym.envs import Simulator
from pilegym.train import evaluate

SMALL = {"ranks": 6, "spaces": 1}
WINNABLE = {"deals": range(2_000_001, 2_000_101), **SMALL}


def indifferent(observations, masks):
    return np.zeros(masks.shape)


PLANNERS = {
    "rollout": lambda budget: agents.load("pile-on", "rollout", 0, budget=budget),
    "beam": lambda budget: agents.beam(indifferent, budget),
}
planners = pytest.mark.parametrize("make", PLANNERS.values(), ids=PLANNERS)


def played(agent, **settings):
    evaluation = evaluate("pile-on", agent, **settings)
    return evaluation.summary["results"][0], *evaluation.games.values()


@planners
def test_a_larger_budget_wins_more_and_in_the_end_all_that_can_be_won(make):
    (few, _), (many, games) = (played(make(budget), **WINNABLE) for budget in (1, 100))
    assert few["share_of_solvable"]["mean"] < many["share_of_solvable"]["mean"] == 1
    assert set(games["outcome"]) == {"won", "lost"}
    assert many["track"] == "planning"


def test_the_shipped_network_guides_the_beam_past_its_own_play():
    hard = {"deals": 25, "set": "pile-on-hard-v1"}
    alone, guided = played("student", **hard)[0], played("beam", **hard)[0]
    assert alone["win_rate"]["mean"] < guided["win_rate"]["mean"] == 1


@pytest.mark.parametrize("make", [*PLANNERS.values(), lambda budget: agents.beam(budget=budget)])
def test_a_game_goes_the_same_in_any_batch_and_either_form(make):
    # So few ranks that many games meet in one position
    settings = {"deals": 20, "ranks": 3, "spaces": 1}
    agent = make(4)
    result, games = played(agent, **settings)
    for others in ({"batch_size": 3}, {"compact": True}, {"mask": "useful"}):
        again, same = played(pickle.loads(pickle.dumps(agent)), **settings, **others)
        assert same["moves"].tolist() == games["moves"].tolist()
        assert "compact" in others or same["actions"].tolist() == games["actions"].tolist()
        assert again["simulated_steps"] == pytest.approx(result["simulated_steps"])


@planners
def test_every_simulated_move_is_counted(make, monkeypatch):
    counts, step = [], Simulator.step

    def counting(sim, states, actions):
        counts.append(len(actions))
        return step(sim, states, actions)

    monkeypatch.setattr(Simulator, "step", counting)
    agent = make(8)
    observations, infos = gymnasium.make_vec("PileOnSmall-v0", 5).reset(seed=0)
    agent.act(observations, infos["action_mask"])
    assert agent.simulated_steps == sum(counts) > 0


def test_every_position_that_the_network_gets_is_counted():
    sizes = []
    agent = agents.beam(lambda *seen: sizes.append(len(seen[0])) or indifferent(*seen), 4)
    observation, info = gymnasium.make("PileOnSmall-v0").reset(seed=0)
    agent.act(observation, info["action_mask"])
    assert agent.network_evaluations == sum(sizes) > 0
    assert max(sizes) <= 4


@planners
def test_it_plans_once_and_again_only_when_it_is_overruled(make):
    env, agent = gymnasium.make("PileOn-v0", ranks=5, spaces=3, illegal="raise"), make(16)
    (observation, info), searches = env.reset(seed=0), 0
    for move in range(100):
        before = agent.simulated_steps
        action = agent.act(observation, info["action_mask"])
        searches += agent.simulated_steps > before
        if move == 1:
            agent = copy.deepcopy(agent)
            action = info["action_mask"].nonzero()[0][-1]  # into the last space, which is no use
        observation, _, ended, _, info = env.step(action)
        if ended:
            break
    assert (info["is_success"], searches) == (True, 2)
    assert agent.act(observation, np.zeros_like(info["action_mask"])) == 0


@planners
def test_it_keeps_to_any_mask(make):
    observation, info = gymnasium.make("PileOnSmall-v0").reset(seed=0)
    mask = info["action_mask"].copy()
    mask[make(4).act(observation, mask)] = 0
    assert mask[make(4).act(observation, mask)]


@pytest.mark.parametrize(
    ("guide", "budget", "cause"),
    [
        (indifferent, 0, "budget must be"),
        (indifferent, 10**6, "budget must be"),
        ("tips", 1, "no move probabilities"),
        (lambda _, masks: masks.argmax(1), 1, "logits of shape"),
        (lambda _, masks: np.full(masks.shape, np.nan), 1, "not finite"),
    ],
)
def test_a_bad_guide_or_budget_is_explained(guide, budget, cause):
    observation, info = gymnasium.make("PileOnSmall-v0").reset(seed=0)
    with pytest.raises(ValueError, match=cause):
        agents.beam(guide, budget).act(observation, info["action_mask"])


@pytest.mark.parametrize("module", [planning, rollout, beam])
def test_the_planners_use_neither_the_solver_nor_the_inside_of_a_state(module):
    nodes = list(ast.walk(ast.parse(inspect.getsource(module))))
    homes = {node.module.split(".")[-1] for node in nodes if isinstance(node, ast.ImportFrom)}
    assert not homes & {"solver", "plans", "solvability", "difficulty", "optimised", "torch"}
    names = {node.attr for node in nodes if isinstance(node, ast.Attribute)}
    assert not names & {"_games", "unwrap", "engine"}


@pytest.mark.parametrize("compact", [False, True])
@pytest.mark.parametrize("table", [{"ranks": 15, "spaces": 4}, {"ranks": 5, "capacity": 7}])
def test_the_heuristics_and_planners_win_on_other_tables(table, compact):
    players = ["greedy", "tips", PLANNERS["rollout"](1), agents.beam("random", 16)]
    options = {"compact": compact, "illegal": "raise", "spaces": 3} | table
    for player in players:
        assert final_infos("pile-on", player, "PileOn-v0", 4, **options)["is_success"].any()


@pytest.mark.parametrize("name", ["ppo", "ppo-reward", "student", "beam"])
@pytest.mark.parametrize("table", [{"ranks": 14}, {"spaces": 5}, {"capacity": 3}])
def test_the_engineered_networks_refuse_other_tables(name, table):
    env = gymnasium.make("PileOn-v0", **table)
    observation, info = env.reset(seed=0)
    with pytest.raises(ValueError, match="is made for at most 13 ranks"):
        agents.load("pile-on", name).act(observation, info["action_mask"])
    with pytest.raises(ValueError, match="engineered features"):
        Features(env)
