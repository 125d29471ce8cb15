"""Steal the Pile against the plain model and published figures."""

import gymnasium
import models
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import final_infos, play_table, random_action, shuffled_deck
from tables import decoded, seeds

from pilegym.envs import steal_the_pile_v0


@pytest.mark.parametrize("decks", [None, 1, 2])
@pytest.mark.parametrize("players", range(2, 13))
@settings(max_examples=4)
@given(reward=st.sampled_from(["win", "cards"]), seed=seeds)
def test_random_play_agrees_with_the_model(players, decks, reward, seed):
    random = np.random.default_rng(seed)
    deck = shuffled_deck(random, decks or (1 if players < 7 else 2))
    model = models.StealThePile(players, deck)
    env = steal_the_pile_v0.env(players=players, decks=decks, reward=reward)
    env.reset(options={"deck": deck})
    while not model.over:
        assert env.agent_selection == f"player_{model.turn}"
        for seat in {model.turn, random.integers(players)}:
            seen = env.observe(f"player_{seat}")
            assert env.observation_space(f"player_{seat}").contains(seen)
            assert decoded(seen) == model.view(seat)
            legal = model.legal_actions() if seat == model.turn else []
            assert np.flatnonzero(seen["action_mask"]).tolist() == legal
        assert not any(env.rewards.values())
        action = random.choice(model.legal_actions())
        env.step(action)
        model.play(action)
    assert all(env.terminations.values())
    assert list(env.rewards.values()) == pytest.approx(model.rewards(reward))
    assert sum(env.rewards.values()) == pytest.approx(0)
    assert [info["cards"] for info in env.infos.values()] == model.final_counts()


@pytest.mark.parametrize("reward", ["win", "cards"])
@given(players=st.integers(2, 12), seed=seeds)
def test_the_one_seat_env_pays_the_learners_own_seat(reward, players, seed):
    random = np.random.default_rng(seed)
    deck = shuffled_deck(random, 1 if players < 7 else 2)
    model = models.StealThePile(players, deck)

    def play_in_the_model(observation, mask):
        assert decoded(observation) == model.view(model.turn)
        action = random_action(mask, random)
        model.play(action)
        return action

    env = gymnasium.make(
        "StealThePile-v0", players=players, reward=reward, opponents=play_in_the_model
    )
    observation, info = env.reset(seed=seed, options={"deck": deck})
    total, terminated = 0.0, False
    while not terminated:
        assert info["seat"] == model.turn
        action = play_in_the_model(observation, info["action_mask"])
        observation, paid, terminated, _, info = env.step(action)
        total += paid
    assert model.over
    assert total == pytest.approx(model.rewards(reward)[info["seat"]])
    assert info["cards"] == model.final_counts()[info["seat"]]


@given(players=st.integers(2, 12), turns=st.integers(0, 40), seed=seeds)
def test_any_illegal_action_forfeits(players, turns, seed):
    env = steal_the_pile_v0.env(players=players, reward="cards")
    env.reset(seed=seed)
    play_table(env, seed, turns)
    offender = env.agent_selection
    env.step(random_action(1 - env.observe(offender)["action_mask"], np.random.default_rng(seed)))
    assert env.rewards == {a: -1 if a == offender else 1 / (players - 1) for a in env.agents}
    assert all(env.terminations.values())


def test_an_opponent_that_forfeits_at_once_still_pays_the_learner():
    env = gymnasium.make("StealThePile-v0", players=3, opponents=lambda _, mask: mask.argmin())
    _, info = env.reset(seed=0, options={"seat": 2})
    assert not info["action_mask"].any()
    assert env.step(0)[1:3] == (0.5, True)


def test_seats_and_opponents_are_drawn_evenly():
    calls = [0, 0]

    def opponent(index):
        def act(observation, mask):
            calls[index] += 1
            return mask.argmax()

        return act

    env = gymnasium.make_vec("StealThePile-v0", 2000, players=4, opponents=[*map(opponent, (0, 1))])
    _, infos = env.reset(seed=0)
    assert np.bincount(infos["seat"]) / 2000 == pytest.approx([0.25] * 4, abs=0.04)
    assert calls[0] / sum(calls) == pytest.approx(0.5, abs=0.04)


@given(players=st.integers(2, 12), decks=st.integers(1, 2), turns=st.integers(0, 47), seed=seeds)
def test_a_sampled_game_fits_the_observation_and_plays_out(players, decks, turns, seed):
    env = steal_the_pile_v0.env(players=players, decks=decks)
    env.reset(seed=seed)
    play_table(env, seed, turns)
    seat = seed % players
    seen = env.observe(f"player_{seat}")
    sample = steal_the_pile_v0.sample_game(seen, seat, seed)
    np.testing.assert_equal(sample.observe(f"player_{seat}"), seen)
    assert sample.agent_selection == env.agent_selection
    _, (final, *_) = play_table(sample, seed)[-1]
    assert decoded(final)["played"] == [4 * decks] * 13


def test_sampled_games_differ_in_their_hidden_cards():
    env = steal_the_pile_v0.env()
    env.reset(seed=0)
    samples = [steal_the_pile_v0.sample_game(env.observe("player_0"), seed=s) for s in range(9)]
    assert len({sample.state().tobytes() for sample in samples}) == 9


def test_state_has_the_hands_and_the_deck():
    deck = shuffled_deck(np.random.default_rng(0))
    env, model = steal_the_pile_v0.env(players=3), models.StealThePile(3, deck)
    env.reset(options={"deck": deck})
    state = env.state()
    assert env.state_space.contains(state)
    assert (state[:39].reshape(3, 13) * 4).tolist() == [model.view(s)["hand"] for s in range(3)]
    to_come = state[-52 * 13 :].reshape(52, 13)
    assert (to_come.argmax(1) + 1)[to_come.any(1)].tolist() == model.deck


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"deck": [1] * 51}, "52 cards, not 51"),
        ({"deck": [*range(1, 14)] * 3 + [1] * 13}, "16 of rank A"),
        ({"deck": [*range(1, 14)] * 3 + [*range(13)]}, "rank in the deck"),
        ({"deck": "A234"}, "list of ranks"),
        ({"dek": []}, "did you mean 'deck'"),
    ],
)
def test_a_bad_deck_names_its_cause_and_changes_nothing(options, cause):
    env = steal_the_pile_v0.env()
    env.reset(seed=0)
    before = env.state()
    with pytest.raises(ValueError, match=cause):
        env.reset(seed=1, options=options)
    assert np.array_equal(env.state(), before)


@pytest.mark.parametrize("action", [-1, 39, 2**70, 1.0, None, "1", True, 1])
def test_a_refused_action_changes_nothing(action):
    env = steal_the_pile_v0.env(illegal="raise")
    env.reset(seed=0)
    before = env.state()
    with pytest.raises(ValueError, match="action"):
        env.step(action)
    assert np.array_equal(env.state(), before)


# From an independent simulator, 400,000 games each. Its counter breaks ties in its own way.
@pytest.mark.parametrize(
    ("agent", "opponent", "shares", "tolerance"),
    [
        ("greedy", "random", (0.610, 0.332), 0.008),
        ("counting", "random", (0.709, 0.498), 0.015),
        ("counting", "greedy", (0.650, 0.502), 0.015),
    ],
)
def test_published_win_shares(agent, opponent, shares, tolerance):
    for players, share in zip((2, 4), shares, strict=True):
        options = {"players": players, "opponents": opponent}
        finals = final_infos("steal-the-pile", agent, "StealThePile-v0", 40_000, **options)
        assert finals["win_share"].mean() == pytest.approx(share, abs=tolerance)


@pytest.mark.parametrize("shares", [(0.494, 0.506), (0.258, 0.241, 0.242, 0.259)])
def test_published_shares_by_seat(shares):
    options = {"players": len(shares), "opponents": "random"}
    finals = final_infos("steal-the-pile", "random", "StealThePile-v0", 150_000, **options)
    by_seat = np.bincount(finals["seat"], finals["win_share"]) / np.bincount(finals["seat"])
    assert by_seat == pytest.approx(shares, abs=0.006)
