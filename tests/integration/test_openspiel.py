"""OpenSpiel's own algorithms on our game, and the whole of Small: `make test-openspiel`."""

import numpy as np
import pyspiel
import pytest
from open_spiel.python.algorithms import cfr, expected_game_score, get_all_states
from open_spiel.python.algorithms.exploitability import nash_conv
from open_spiel.python.policy import TabularPolicy

from pilegym import agents
from pilegym.envs.openspiel import NAME
from pilegym.train import evaluate, exploit
from pilegym.train.games.steal_the_pile.exploit import BestResponse

GAME = "steal-the-pile"
TINY = {"ranks": 3, "hand": 2}
SMALL = {"ranks": 4, "hand": 2}


@pytest.fixture(scope="module")
def tiny():
    return pyspiel.load_game(NAME, TINY)


def assert_same_exploitability(game, ours, theirs):
    found = exploit(GAME, ours, **TINY)
    assert found.exact
    assert found.win_share == pytest.approx(0.5 + nash_conv(game, theirs) / 4, abs=1e-9)
    return found


@pytest.mark.parametrize("players", range(2, 13))
def test_random_simulations_of_the_full_game(players):
    game = pyspiel.load_game(NAME, {"players": players})
    pyspiel.random_sim_test(game, 2, serialize=True, verbose=False)


def test_the_known_numbers_of_plays(tiny):
    states = get_all_states.get_all_states(tiny).values()
    assert sum(state.is_terminal() for state in states) == 7434
    random = agents.load(GAME, "random")
    random.form = "history"  # or plays that end alike are merged
    response = BestResponse(random, SMALL, 2, 0)
    shares = response.solve(lambda _: None)
    assert response.plays == 9_449_664
    assert exploit(GAME, "random", **SMALL).by_seat == pytest.approx(shares, abs=1e-12)


def test_strings_and_tensors_tell_the_same_histories_apart(tiny):
    states = get_all_states.get_all_states(tiny, include_terminals=False).values()
    pairs = {(s.information_state_string(), tuple(s.information_state_tensor())) for s in states}
    assert len(pairs) == len(dict(pairs)) == len({tensor for _, tensor in pairs})


def test_cfr_converges(tiny):
    solver = cfr.CFRPlusSolver(tiny)
    for _ in range(50):
        solver.evaluate_and_update_policy()
    policy = solver.average_policy()
    value = expected_game_score.policy_value(tiny.new_initial_state(), [policy] * 2)[0]
    assert (value + 1) / 2 == pytest.approx(0.635, abs=0.001)
    found = assert_same_exploitability(tiny, policy, policy)
    assert 0.5 <= found.win_share < 0.501
    [games] = evaluate(GAME, policy, opponents=policy, **TINY).games.values()
    assert games["score"][games["seat"] == 0].mean() == pytest.approx(0.635, abs=0.02)


def test_a_solver_in_cpp_gives_an_agent_too(tiny):
    solver = pyspiel.CFRSolver(tiny)
    for _ in range(3):
        solver.evaluate_and_update_policy()
    policy = solver.tabular_average_policy()
    theirs = 0.5 + pyspiel.nash_conv(tiny, policy) / 4
    assert exploit(GAME, policy, **TINY).win_share == pytest.approx(theirs, abs=1e-9)


def test_a_random_table_has_our_exploitability(tiny):
    policy = TabularPolicy(tiny).copy_with_noise(1.0, random_state=np.random.RandomState(0))
    assert_same_exploitability(tiny, agents.from_openspiel(policy), policy)


@pytest.mark.parametrize("name", ["random", "greedy", "ppo"])
def test_our_agents_have_openspiels_exploitability(tiny, name):
    assert_same_exploitability(tiny, name, agents.to_openspiel(name, tiny))


def test_so_has_one_with_a_memory(tiny):
    def act(observations, masks, memory):
        memory = memory + observations[:, :3] @ [4, 8, 12]
        return (masks * (2 + np.sin(memory[:, None] * np.arange(9)))).argmax(1), memory

    policy = agents.batched(act, 0.0)
    assert_same_exploitability(tiny, policy, agents.to_openspiel(policy, tiny, samples=2))
