"""JAX's Steal the Pile against the plain model, and its `counting` against the shipped one."""

from collections import Counter
from functools import partial

import jax
import models
import numpy as np
import pytest
from hypothesis import given, settings
from tables import dealt_model, decoded, random_actions, seeds

from pilegym import agents
from pilegym.envs import simulator
from pilegym.envs.jax.one_seat import counting_scores

TABLES = [
    {"players": 2},
    {"players": 5},
    {"players": 6},
    {"players": 11},
    {"players": 3, "ranks": 4, "hand": 3, "history": True},
    {"players": 12, "ranks": 9, "hand": 1, "history": True, "reward": "cards"},
]


def with_decks(table):
    return {"decks": 1 + (table["players"] > 6)} | table


def decks_for(table, count, random):
    return np.array([dealt_model(with_decks(table), random)[0] for _ in range(count)], np.int32)


@pytest.mark.parametrize("table", TABLES, ids=str)
@settings(max_examples=5)
@given(seed=seeds)
def test_each_step_is_that_of_the_plain_model(batch_of, table, seed):
    batch, random = batch_of("StealThePile-v0", **table), np.random.default_rng(seed)
    deck, model = dealt_model(with_decks(table), random)
    state = batch.init_from(batch.repeat(deck))
    while not model.over:
        assert not any([state.terminated[0], state.truncated[0], *state.rewards[0]])
        assert state.current_player[0] == model.turn
        assert decoded(state.observation[0]) == model.view(model.turn, batch.env.history)
        assert np.flatnonzero(state.legal_action_mask[0]).tolist() == model.legal_actions()
        action = int(random.choice(model.legal_actions()))
        model.play(action)
        state = batch.step(state, batch.repeat(action))
    assert state.terminated[0]
    assert not state.illegal[0]
    assert decoded(state.observation[0]) == model.view(model.turn, batch.env.history)
    assert state.rewards[0] == pytest.approx(model.rewards(table.get("reward", "win")), abs=1e-6)


@pytest.mark.parametrize("table", TABLES, ids=str)
def test_whole_batches_go_as_in_the_simulator_forfeits_too(batch_of, table):
    batch, sim = batch_of("StealThePile-v0", **table), simulator("StealThePile-v0", **table)
    random = np.random.default_rng(0)
    decks = decks_for(table, batch.size, random)
    games, state = sim.reset(batch.size, options={"deck": decks}), batch.init_from(decks)
    while not state.terminated.all():
        actions = random_actions(
            state.legal_action_mask | (random.random((batch.size, 1)) < 0.02), random
        )
        games, rewards, ended = sim.step(games, actions)
        state, (observations, masks) = batch.step(state, actions), sim.observe(games)
        assert (state.observation == observations).all()
        assert (state.legal_action_mask == masks | ended[:, None]).all()
        assert (state.current_player == sim.seat(games)).all()
        assert (state.terminated == ended).all()
        assert np.allclose(state.rewards, rewards, atol=1e-6)
    assert 0 < state.illegal.sum() < batch.size


def test_observe_shows_any_seat_its_own_view(batch_of):
    table = TABLES[-2]
    batch, random = batch_of("StealThePile-v0", **table), np.random.default_rng(0)
    deck, model = dealt_model(table, random)
    state, seats = batch.init_from(batch.repeat(deck)), np.arange(batch.size) % 3
    observe = batch.compile(batch.env.observe)
    while not model.over:
        model.play(action := model.legal_actions()[0])
        state = batch.step(state, batch.repeat(action))
        views = [decoded(view) for view in observe(state, seats)[:3]]
        assert views == [model.view(seat, history=True) for seat in range(3)]


@pytest.mark.parametrize("table", [TABLES[0], TABLES[-1]], ids=str)
def test_hidden_cards_change_nothing_that_a_seat_or_counting_gets(batch_of, table):
    batch, random = batch_of("StealThePile-v0", **table), np.random.default_rng(0)
    env, state = batch.env, batch.init_from(decks_for(table, batch.size, random))
    rows = np.arange(batch.size)

    @batch.compile
    def given_to_the_seat(game):
        return env._observe(game, env.turn(game)), env._mask(game), counting_scores(env, game)

    for _ in range(env.players * env.hand):  # the first round
        game, seat = state.game, state.current_player[0]
        hands = np.where(game.hands > 0, game.hands % env.ranks + 1, 0).astype(np.int8)
        hands[rows, seat] = game.hands[rows, seat]
        position = np.arange(env.deck_size)
        known = np.where(
            position < env.players * env.hand,
            position % env.players == seat,
            position < env.players * env.hand + 4,
        )
        deck = np.where(known, game.deck, game.deck % env.ranks + 1)
        other = given_to_the_seat(game._replace(hands=hands, deck=deck))
        assert jax.tree.all(jax.tree.map(np.array_equal, given_to_the_seat(game), other))
        state = batch.step(state, random_actions(state.legal_action_mask, random))


@pytest.mark.parametrize("table", [TABLES[0], TABLES[1], TABLES[3], TABLES[4]], ids=str)
def test_counting_has_the_best_moves_of_the_shipped_agent(batch_of, table):
    batch, random = batch_of("StealThePile-v0", **table), np.random.default_rng(0)
    counting = agents.load("steal-the-pile", "counting")
    score = batch.compile(partial(counting_scores, batch.env))
    state = batch.init_from(decks_for(table, batch.size, random))
    while not state.terminated.any():
        actions, scores = score(state.game)
        best = np.zeros_like(state.legal_action_mask)
        where = np.nonzero(scores == scores.max((1, 2), keepdims=True))
        best[where[0], actions[where]] = True
        expected = counting.probabilities(state.observation, state.legal_action_mask)
        assert (best == (expected > 0)).all()
        state = batch.step(state, random_actions(state.legal_action_mask, random))


@pytest.mark.parametrize("players", [2, 4])
def test_one_seat_meets_what_counting_could_have_played(batch_of, players):
    """Follows every way in which the ties could fall. One must give the learner's next step."""
    batch, random = batch_of(f"StealThePile{players}p-v0"), np.random.default_rng(0)
    sim = simulator("StealThePile-v0", players=players)
    counting = agents.load("steal-the-pile", "counting")
    states, actions = [batch.init(batch.keys(0))], []
    while not states[-1].terminated.any():
        actions.append(random_actions(states[-1].legal_action_mask, random))
        states.append(batch.step(states[-1], actions[-1]))
    assert states[-1].terminated.all()
    assert set(states[0].game.seat) == set(range(players))

    def outcomes(game, reward, seat):
        if sim.ended(game)[0] or sim.seat(game)[0] == seat:
            yield game, reward
            return
        for action in np.flatnonzero(counting.probabilities(*sim.observe(game))[0]):
            after, rewards, _ = sim.step(game, [action])
            yield from outcomes(after, rewards[0, seat], seat)

    def fits(game, reward, state, row):
        if sim.ended(game)[0] or state.terminated[row]:
            return sim.ended(game)[0] and reward == pytest.approx(state.rewards[row, 0], abs=1e-6)
        observations, masks = sim.observe(game)
        shown = state.observation[row], state.legal_action_mask[row], state.rewards[row]
        return all(map(np.array_equal, (observations[0], masks[0], [reward]), shown))

    for row in range(8):
        seat, deck = states[0].game.seat[row], states[0].game.cards.deck[row]
        possible = [(sim.reset(1, options={"deck": deck.tolist()}), 0)]
        for state, action in zip(states, [*actions, None], strict=True):
            reached = [each for game, reward in possible for each in outcomes(game, reward, seat)]
            games = [game for game, reward in reached if fits(game, reward, state, row)][:20]
            assert games
            assert state.current_player[row] == 0
            if action is not None:
                steps = [sim.step(game, action[row : row + 1]) for game in games]
                possible = [(game, rewards[0, seat]) for game, rewards, _ in steps]


def test_counting_draws_evenly_among_equal_moves(batch_of):
    batch = batch_of("StealThePile2p-v0")
    deck = [1, 9, 2, 9, 3, 9, 4, 9, 13, 13, 13, 13]  # the opponent can only lay 1, 2, 3 or 4 open
    deck += list((Counter(list(range(1, 14)) * 4) - Counter(deck)).elements())
    assert len(models.StealThePile(2, deck).legal_actions()) == 4
    given = batch.repeat(deck), batch.repeat(1)
    seen = np.concatenate([batch.init_from(*given, batch.keys(n)).observation for n in range(30)])
    laid = np.array(decoded(seen)["open_piles"]).mean(0)
    assert laid[:4] == pytest.approx([0.25] * 4, abs=0.04)
