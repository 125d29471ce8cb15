"""Our game in OpenSpiel. The slow checks are in tests/integration."""

import pickle

import models
import numpy as np
import pytest

from pilegym import agents
from pilegym.envs.steal_the_pile_v0 import decode_observation
from pilegym.train import evaluate, exploit

pyspiel = pytest.importorskip("pyspiel")
from open_spiel.python.algorithms import generate_playthrough, ismcts, mcts  # noqa: E402
from open_spiel.python.algorithms.exploitability import nash_conv  # noqa: E402
from open_spiel.python.policy import UniformRandomPolicy  # noqa: E402

from pilegym.envs.openspiel import NAME  # noqa: E402

GAME = "steal-the-pile"
TINY = {"ranks": 3, "hand": 2}


@pytest.mark.parametrize("table", [TINY | {"hand": 1}, {"players": 5, "ranks": 4, "hand": 2}])
def test_random_simulations(table):
    pyspiel.random_sim_test(pyspiel.load_game(NAME, table), 2, serialize=True, verbose=False)


@pytest.mark.parametrize("table", [TINY, {"players": 3, "decks": 2, "ranks": 4, "hand": 3}])
def test_a_game_follows_the_plain_model(table):
    game, random = pyspiel.load_game(NAME, table), np.random.default_rng(0)
    states = [game.new_initial_state()]
    while not states[-1].is_terminal():
        states.append(states[-1].child(random.choice(states[-1].legal_actions())))
    last = pickle.loads(pickle.dumps(states[-1]))
    deck = last.position.nodes["deck"][0, : game.table.deck_size].tolist()
    model = models.StealThePile(game.num_players(), deck, table["hand"])
    for state, action in zip(states, last.history(), strict=False):
        if not state.is_chance_node():
            assert state.current_player() == model.turn
            assert state.legal_actions() == model.legal_actions()
            for seat in range(game.num_players()):
                recalled = state.information_state_string(seat).split()
                hands = [word[5:] for word in recalled if word.startswith("hand:")]
                dealt = [
                    "".join(" A234"[rank] for rank in each[seat]) for each in model.dealt_hands
                ]
                assert hands == list(filter(None, dealt))
                tensors = state.observation_tensor(seat), state.information_state_tensor(seat)
                for history, tensor in enumerate(tensors):
                    seen = {name: v.tolist() for name, v in decode_observation(tensor).items()}
                    assert seen == model.view(seat, history)
            model.play(action)
    assert last.returns() == pytest.approx(model.rewards("win"))


@pytest.mark.parametrize("table", [TINY, {"players": 3, "ranks": 3, "hand": 1}])
def test_openspiels_search_and_playthroughs_work(table):
    game, random = pyspiel.load_game(NAME, table), np.random.RandomState(0)
    bot = ismcts.ISMCTSBot(game, mcts.RandomRolloutEvaluator(1, random), 2, 4, random_state=random)
    state, worlds = game.new_initial_state(), set()
    while not state.is_terminal():
        if state.is_chance_node():
            state.apply_action(random.choice(state.legal_actions()))
            continue
        for seat in range(game.num_players()):
            other = state.resample_from_infostate(seat, random.uniform)
            assert other.information_state_string(seat) == state.information_state_string(seat)
            worlds.add(other.history() == state.history())
        state.apply_action(bot.step(state))
    assert False in worlds
    assert len(state.history()) <= game.max_history_length()
    assert "IsTerminal() = True" in generate_playthrough.playthrough(str(game), None, seed=0)


def test_exploitability_is_openspiels():
    table = {"ranks": 2, "hand": 2}
    game = pyspiel.load_game(NAME, table)
    for ours, theirs in [
        (UniformRandomPolicy(game),) * 2,
        ("greedy", agents.to_openspiel("greedy", game)),
    ]:
        expected = 0.5 + nash_conv(game, theirs) / 4
        assert expected > 0.5
        assert exploit(GAME, ours, **table).win_share == pytest.approx(expected, abs=1e-9)


def test_its_policies_load_and_keep_to_their_table():
    policy = UniformRandomPolicy(pyspiel.load_game(NAME, TINY))
    assert evaluate(GAME, policy, deals=20, **TINY).summary["results"][0]["illegal"] == 0
    with pytest.raises(ValueError, match="this policy plays at"):
        evaluate(GAME, policy, deals=1)
    with pytest.raises(ValueError, match="not pile-on"):
        agents.load("pile-on", policy)
    with pytest.raises(ValueError, match="expected the OpenSpiel game"):
        agents.load(GAME, UniformRandomPolicy(pyspiel.load_game("kuhn_poker")))


def test_bad_input_is_refused():
    with pytest.raises(ValueError, match="ranks must be"):
        pyspiel.load_game(NAME, {"ranks": 14})
    game = pyspiel.load_game(NAME, TINY)
    with pytest.raises(ValueError, match="not possible"):
        game.new_initial_state().apply_action(0)  # one card, where a hand has two
    cheat = agents.to_openspiel(lambda _, mask: mask.argmin(), game)
    with pytest.raises(ValueError, match="illegal move"):
        nash_conv(game, cheat)
