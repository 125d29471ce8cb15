"""Steal the Pile as values: the simulator, restored games and stored ones."""

import inspect
import pickle

import gymnasium
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import SAMPLES, play_table
from tables import TINY, decoded, positions, random_actions, seeds, tables

from pilegym.envs import simulator, steal_the_pile_v0
from pilegym.envs.steal_the_pile.engine import AllSeatsEngine
from pilegym.envs.steal_the_pile.options import StealThePileOptions


def played(sim, count, steps, seed=0):
    """Some of the games end in a forfeit."""
    states, random = sim.reset(count, seed), np.random.default_rng(seed)
    for _ in range(steps):
        masks = sim.observe(states)[1] | (random.random((count, 1)) < 0.03)
        states, *_ = sim.step(states, random_actions(masks, random))
    return states


@settings(max_examples=15)
@given(table=tables(), history=st.booleans(), limit=st.sampled_from([None, 6]), seed=seeds)
def test_the_simulator_plays_as_the_batch_does_and_then_stands_still(table, history, limit, seed):
    options = {**table, "history": history, "reward": "cards", "max_episode_steps": limit}
    sim, env = simulator("StealThePile-v0", **options), steal_the_pile_v0.vector_env(5, **options)
    states, (observations, infos) = sim.reset(5, seed), env.reset(seed=seed)
    random, live = np.random.default_rng(seed), np.ones(5, bool)
    while live.any():
        shown = (*sim.observe(states), sim.seat(states))
        for ours, theirs in zip(
            shown, (observations, infos["action_mask"], infos["seat"]), strict=True
        ):
            assert np.array_equal(ours[live], theirs[live])
        actions = random_actions(infos["action_mask"] | (random.random((5, 1)) < 0.02), random)
        after, rewards, ended = sim.step(states, np.where(live, actions, -7))
        observations, paid, terminated, truncated, infos = env.step(actions)
        assert np.array_equal(rewards, paid * live[:, None])
        assert (after[live], after[~live]) == (env.get_state()[live], states[~live])
        states, live = after, live & ~(terminated | truncated)
        assert np.array_equal(ended, ~live)
    assert pickle.loads(pickle.dumps(states)) == states


@settings(max_examples=20)
@given(table=tables(), history=st.booleans(), seed=seeds)
def test_determinized_games_fit_their_observations_and_play_out(table, history, seed):
    sim = simulator("StealThePile-v0", **table, history=history)
    observations, masks = positions(table, seed, 1, history=history)
    states = sim.determinize(observations, seed)
    np.testing.assert_equal(sim.observe(states), (observations, masks))
    players, hand = table["players"], decoded(observations[0])["hand_sizes"][0]
    moves = np.arange(len(states))
    assert np.array_equal(sim.seat(states), (moves + moves // (players * hand)) % players)
    assert states == sim.determinize(observations, seed) == pickle.loads(pickle.dumps(states))
    for _ in moves:
        states, *_ = sim.step(states, sim.observe(states)[1].argmax(1))
    final = steal_the_pile_v0.decode_observation(sim.observe(states)[0])
    assert (final["played"][:, : table["ranks"]] == 4 * table["decks"]).all()


@pytest.mark.parametrize("history", [False, True])
def test_hidden_cards_are_drawn_with_their_true_chances(history):
    sim = simulator("StealThePileSmall-v0", history=history)
    (observation,), (mask,) = sim.observe(sim.reset(1, 0))
    guesses = sim.determinize(np.tile(observation, (4000, 1)), 0)
    after, *_ = sim.step(guesses, np.full(4000, mask.argmax()))
    their_hands = steal_the_pile_v0.decode_observation(sim.observe(after)[0])["hand"][:, :4]
    seen = steal_the_pile_v0.decode_observation(observation)
    unseen = 4 - (seen["hand"] + seen["played"])[:4]
    assert their_hands.mean(0) == pytest.approx(2 * unseen / unseen.sum(), abs=0.04)


def test_what_does_not_fit_the_table_or_has_no_past_is_refused():
    plain, recalling = (simulator("StealThePileTiny-v0", history=each) for each in (False, True))
    observations = positions(TINY, 0)[0]
    pastless = plain.determinize(observations[:1])
    for call, cause in [
        (lambda: recalling.determinize(observations), "history=True"),
        (lambda: recalling.observe(pastless), "history=True"),
        (lambda: steal_the_pile_v0.env(**TINY, history=True).set_state(pastless), "history=True"),
        (lambda: steal_the_pile_v0.env(ranks=3, hand=1).set_state(pastless), "hand=1, not of"),
        (lambda: steal_the_pile_v0.parallel_env().set_state(pastless), "ranks=13"),
        (lambda: simulator("StealThePileTiny-v0", hand=1).determinize(observations), "'hand': 2"),
        (lambda: plain.determinize(observations[None]), "flat observation or a batch"),
    ]:
        with pytest.raises(ValueError, match=cause):
            call()


@pytest.mark.parametrize("history", [False, True])
def test_a_game_moves_between_every_form(history):
    options = {"players": 3, "history": history}
    original, aec = (steal_the_pile_v0.env(**options) for _ in range(2))
    original.reset(seed=0)
    play_table(original, 0, turns=17)
    states, agent = original.get_state(), original.agent_selection
    seen, whole = original.observe(agent), original.state()
    parallel, batch = (
        steal_the_pile_v0.parallel_env(**options),
        steal_the_pile_v0.vector_env(2, **options),
    )
    np.testing.assert_equal(parallel.set_state(states)[0][agent], seen)
    assert np.array_equal(batch.set_state(states)[0][1], seen["observation"])
    assert parallel.get_state() == batch.get_state()[1] == states
    assert np.array_equal(batch.state()[1], whole)
    aec.set_state(pickle.loads(pickle.dumps(states)))
    np.testing.assert_equal(play_table(aec, 1), play_table(original, 1))
    aec.set_state(original.get_state())
    assert all(aec.terminations.values())
    assert any(aec.rewards.values())


def test_a_one_seat_env_seats_its_own_opponents_and_plays_up_to_the_learners_turn():
    many = gymnasium.make_vec("StealThePile-v0", 20, players=4, opponents=["random"] * 9)
    _, first = many.reset(seed=0)
    sim = simulator("StealThePile-v0", players=4)
    states, *_ = sim.step(many.get_state(), first["action_mask"].argmax(1))
    few = gymnasium.make_vec(
        "StealThePile-v0", 20, players=4, opponents=["greedy", lambda _, m: m.argmax()]
    )
    _, infos = few.set_state(states)
    assert infos["action_mask"].any(1).all()
    assert np.array_equal(sim.seat(few.get_state()), first["seat"])


@settings(max_examples=150)
@given(data=st.data(), known_past=st.booleans())
def test_damaged_states_are_refused_or_still_play_by_the_rules(data, known_past):
    sim = simulator("StealThePileTiny-v0")
    states = played(sim, 1, 3)
    states = states if known_past else sim.determinize(sim.observe(states)[0], 0)
    stored = states.__getstate__()
    field = stored["games"][data.draw(st.sampled_from(sorted(stored["games"])))].view(np.uint8)
    value = data.draw(st.integers(0, 4) | st.integers(0, 255))
    field.ravel()[data.draw(st.integers(0, min(field.size, 14) - 1))] = value
    try:
        states.__setstate__(stored)
    except ValueError as error:
        assert "damaged" in str(error)  # noqa: PT017
        return
    while not sim.ended(states):
        observations, masks = sim.observe(states)
        sim.determinize(observations)  # which checks them
        states, *_ = sim.step(states, masks.argmax(1))
    assert sim.render(states, "rgb_array")


def test_stored_states_keep_opening():
    states = pickle.loads((SAMPLES / "states-v1-steal-the-pile.pickle").read_bytes())
    assert states == played(simulator("StealThePile-v0", players=3), 4, 14)


def test_packed_games_of_mixed_tables_open_again():
    engine = AllSeatsEngine(5, mixed=[2, 7])
    before = engine.step(engine.reset(0).masks.argmax(1))
    after = engine.adopt(engine.unpack(engine.pack(engine.games)))
    np.testing.assert_equal(tuple(after), tuple(before))


@pytest.mark.parametrize(
    "make",
    [
        steal_the_pile_v0.vector_env,
        lambda **options: simulator("StealThePile-v0", **options),
        lambda **options: gymnasium.make_vec("StealThePile-v0", **options),
    ],
)
@pytest.mark.parametrize("option", ["hands", "mixed"])
def test_an_unknown_option_lists_the_valid_ones(make, option):
    with pytest.raises(
        TypeError, match=f"unknown option '{option}'.* options are .*decks.*history"
    ):
        make(**{option: 2})


@pytest.mark.parametrize("make", [steal_the_pile_v0.env, steal_the_pile_v0.parallel_env])
def test_a_pettingzoo_env_shows_its_options_to_an_editor(make):
    shown = [(name, each.default) for name, each in inspect.signature(make).parameters.items()]
    assert shown == list(vars(StealThePileOptions()).items())[:-2]  # less those of batches
