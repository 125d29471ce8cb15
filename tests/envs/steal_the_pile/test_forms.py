"""Small games and perfect recall, on every form of the env."""

import gymnasium
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import ROOT, play_table
from tables import TINY, dealt_model, decoded, positions, seeds, tables

from pilegym.envs import steal_the_pile_v0
from pilegym.envs.steal_the_pile import validity
from pilegym.envs.steal_the_pile.engine import AllSeatsEngine


@settings(max_examples=30)
@given(table=tables(), history=st.booleans(), reward=st.sampled_from(["win", "cards"]), seed=seeds)
def test_all_seats_agree_with_the_model_on_every_form(table, history, reward, seed):
    random = np.random.default_rng(seed)
    deck, model = dealt_model(table, random)
    options = {**table, "history": history, "reward": reward}
    aec, parallel = steal_the_pile_v0.env(**options), steal_the_pile_v0.parallel_env(**options)
    batch = steal_the_pile_v0.vector_env(1, **options)
    aec.reset(options={"deck": deck})
    views, _ = parallel.reset(options={"deck": deck})
    observations, infos = batch.reset(options={"deck": deck})
    assert batch.single_action_space.n == table["ranks"] * (table["players"] + 1)
    while not model.over:
        agent, seat = f"player_{model.turn}", random.integers(model.players)
        assert decoded(views[f"player_{seat}"]) == model.view(seat, history)
        assert (aec.agent_selection, infos["seat"][0]) == (agent, model.turn)
        assert np.flatnonzero(infos["action_mask"]).tolist() == model.legal_actions()
        expected = {"observation": observations[0], "action_mask": infos["action_mask"][0]}
        np.testing.assert_equal((aec.observe(agent), views[agent]), (expected, expected))
        action = random.choice(model.legal_actions())
        model.play(action)
        aec.step(action)
        views, paid, *_ = parallel.step({agent: action})
        observations, rewards, terminated, _, infos = batch.step([action])
        assert terminated[0] == model.over == (not parallel.agents)
        assert rewards[0].tolist() == list(paid.values()) == list(aec.rewards.values())
        assert batch.state().tobytes() == aec.state().tobytes() == parallel.state().tobytes()
    assert rewards[0] == pytest.approx(model.rewards(reward))
    assert infos["cards"][0].tolist() == model.final_counts()
    assert decoded(views["player_0"]) == model.view(0, history)
    assert batch.observation_space.contains(observations)
    assert batch.state_space.contains(batch.state())


@settings(max_examples=15)
@given(table=tables(), history=st.booleans(), seed=seeds)
def test_one_seat_and_its_opponents_see_what_the_model_does(table, history, seed):
    random = np.random.default_rng(seed)
    deck, model = dealt_model(table, random)

    def play(observation, _mask):
        assert decoded(observation) == model.view(model.turn, history)
        model.play(action := int(random.choice(model.legal_actions())))
        return action

    env = gymnasium.make("StealThePile-v0", **table, history=history, opponents=play)
    observation, info = env.reset(seed=seed, options={"deck": deck})
    while not model.over:
        assert env.unwrapped.state_space.contains(env.unwrapped.state())
        observation, paid, terminated, _, info = env.step(play(observation, None))
    assert terminated
    assert paid == pytest.approx(model.rewards("win")[info["seat"]])


def test_the_documented_further_fields_are_the_real_ones():
    page = (ROOT / "docs" / "steal-the-pile.md").read_text()
    rows = page.partition("| further field")[2].partition("\n\n")[0].splitlines()[2:]
    stored = positions({"players": 3, "ranks": 6, "hand": 3}, 0, 1, history=True)[0][15]
    fields, documented = steal_the_pile_v0.decode_observation(stored), []
    names = {"players": 3, "ranks": 6, "rounds": 3, "moves": 20}
    for name, shape, scale in (row.split("|")[1:4] for row in rows):
        counts = fields[name.strip("` ")]
        assert counts.size == eval(shape.replace("\N{MULTIPLICATION SIGN}", "*"), names)
        documented += (counts.ravel() / int(scale)).tolist()
    assert stored[90:] == pytest.approx(documented)


def test_an_observation_with_history_tells_exactly_what_the_seat_has_seen():
    random, env = np.random.default_rng(0), steal_the_pile_v0.env(**TINY, history=True)
    pairs, tables_seen = set(), set()
    for _ in range(300):
        deck, model = dealt_model(TINY, random)
        env.reset(options={"deck": deck})
        while not model.over:
            model.play(action := random.choice(model.legal_actions()))
            env.step(action)
            for seat in (0, 1):
                hands = [hands[seat] for hands in model.dealt_hands]
                seen = str((seat, sorted(model.first_open), hands, model.moves))
                pairs.add((seen, env.observe(f"player_{seat}")["observation"].tobytes()))
                tables_seen.add((seen, env.state().tobytes()))
    histories, observations = map(set, zip(*pairs, strict=True))
    assert len(pairs) == len(histories) == len(observations)
    assert len(tables_seen) > len(histories) + 100  # so hidden cards did vary


@given(table=tables(), turns=st.integers(0, 100), seed=seeds)
def test_a_game_drawn_to_fit_a_history_has_that_history(table, turns, seed):
    env = steal_the_pile_v0.env(**table, history=True)
    env.reset(seed=seed)
    play_table(env, seed, turns)
    seat = seed % table["players"]
    seen = env.observe(f"player_{seat}")
    sample = steal_the_pile_v0.sample_game(seen, seat, seed, render_mode="ansi")
    np.testing.assert_equal(sample.observe(f"player_{seat}"), seen)
    assert f"deck {decoded(seen)['deck_left']}," in sample.render()
    sample.table.check_deck(sample.games["deck"][0, : sample.table.deck_size])
    with pytest.raises(ValueError, match=f"history of seat {seat}"):
        steal_the_pile_v0.sample_game(seen, int(seat == 0))


@settings(max_examples=20)
@given(table=tables(), seed=seeds)
def test_forms_are_checked_and_converted(table, seed):
    (plain, masks), (recalled, _) = (positions(table, seed, 2, history=h) for h in (False, True))
    for observations in (plain, recalled):
        checked, actions = validity.check_observations(observations)
        assert actions == masks.shape[1]
        assert validity.to_form(checked, masks, None)[0] is checked
        assert np.array_equal(validity.to_form(checked, masks, "plain")[0], plain)
    assert np.array_equal(validity.to_form(recalled, masks, "history")[0], recalled)
    with pytest.raises(ValueError, match="history=True"):
        validity.to_form(plain, masks, "history")
    with pytest.raises(ValueError, match="history=True"):
        steal_the_pile_v0.sample_game(plain[0], history=True)


@pytest.mark.parametrize("table", [TINY, {"players": 3, "ranks": 5, "hand": 3}])
def test_any_changed_entry_of_a_history_is_refused(table):
    observations, _ = positions(table, 0, 1, history=True)
    for observation in observations[[0, 4, -1]]:
        for entry in range(len(observation)):
            changed = observation.copy()
            changed[entry] = 0 if changed[entry] else 1
            with pytest.raises(ValueError, match="no observation"):
                validity.check_observations(changed[None])
        for size in (73, 75, len(observation) - 1):
            with pytest.raises(ValueError, match=f"{size} entries"):
                validity.check_observations(observation[None, :size])
            with pytest.raises(ValueError, match=f"{size} entries"):
                decoded(observation[:size])


def test_a_batch_of_two_games_with_other_actions_is_refused():
    rows = [positions({"ranks": ranks, "hand": 2}, 0, 1)[0][0] for ranks in (3, 4)]
    with pytest.raises(ValueError, match="batch's first"):
        validity.check_observations(np.array(rows))


@pytest.mark.parametrize("history", [False, True])
@pytest.mark.parametrize("table", [{}, {"ranks": 6, "hand": 3}, {"hand": 3}])
def test_mixed_tables_are_the_single_ones_padded(table, history):
    mixed = AllSeatsEngine(3, mixed=[6, 2, 5], history=history, **table)
    singles = [AllSeatsEngine(players=players, history=history, **table) for players in (6, 2, 5)]
    outputs, each = mixed.reset(0), [one.reset(row) for row, one in enumerate(singles)]
    for _ in range(55):
        for row, one in enumerate(each):
            for padded, own in zip(outputs[:3], one[:3], strict=True):
                assert np.array_equal(padded[row], np.pad(own[0], (0, len(padded[0]) - own.size)))
        outputs = mixed.step(outputs.masks.argmax(1))
        each = [one.step(last.masks.argmax(1)) for one, last in zip(singles, each, strict=True)]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"ranks": 1}, "ranks must be"),
        ({"ranks": 14}, "ranks must be"),
        ({"hand": 0}, "hand must be"),
        ({"hand": 5}, "hand must be"),
        ({"history": "yes"}, "history must be"),
        ({"ranks": 2, "hand": 3}, "8 cards, too few for 2 hands of 3 and 4 open"),
        ({"ranks": 12, "players": 12, "decks": 1}, "48 cards, too few"),
    ],
)
def test_a_table_that_cannot_be_dealt_is_refused(options, cause):
    for make in (steal_the_pile_v0.env, steal_the_pile_v0.vector_env):
        with pytest.raises(ValueError, match=cause):
            make(**options)


@pytest.mark.parametrize("mode", ["ansi", "human", "rgb_array"])
def test_a_small_game_is_drawn(mode, capsys):
    env = steal_the_pile_v0.env(**TINY, render_mode=mode)
    env.reset(seed=0)
    first = env.render()
    play_table(env, 0)
    if mode == "rgb_array":
        assert first.shape == env.render().shape
        assert not np.array_equal(first, env.render())
    else:
        assert "deck 4" in (first or capsys.readouterr().out)
