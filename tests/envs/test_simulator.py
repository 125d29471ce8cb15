"""Games as values: the simulator, `States`, and `get_state` and `set_state` on the envs."""

import copy
import pickle

import gymnasium
import models
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import ENVS, SAMPLES, play_on

from pilegym.agents.uniform import choose_uniformly
from pilegym.envs import States, simulator

every_env = pytest.mark.parametrize(("env_id", "options"), ENVS)
pile_on_envs = pytest.mark.parametrize(("env_id", "options"), [e for e in ENVS if "PileOn" in e[0]])


def some_actions(masks, step):
    """Mostly legal ones."""
    keys = np.arange(len(masks)) + step * len(masks)
    return choose_uniformly(masks | (keys % 23 == 22)[:, None], keys)


def played(sim, count, steps):
    states = sim.reset(count, seed=0)
    for step in range(steps):
        states, *_ = sim.step(states, some_actions(sim.observe(states)[1], step))
    return states


def batch_play(env, steps):
    return [env.step(some_actions(env.action_masks(), step)) for step in range(steps)]


@pile_on_envs
def test_the_simulator_plays_as_the_batch_does_and_then_stands_still(env_id, options):
    options = options | {"max_episode_steps": 25}
    sim, env = simulator(env_id, **options), gymnasium.make_vec(env_id, 40, **options)
    assert sim.observation_space == env.single_observation_space
    assert sim.action_space == env.single_action_space
    states, (observations, infos) = sim.reset(40, seed=3), env.reset(seed=3)
    live = np.ones(40, bool)
    for step in range(27):
        shown, masks = sim.observe(states)
        assert shown.dtype == observations.dtype
        np.testing.assert_equal(
            (shown[live], masks[live]), (observations[live], infos["action_mask"][live])
        )
        actions, before = some_actions(infos["action_mask"], step), pickle.dumps(states)
        after, rewards, ended = sim.step(states, np.where(live, actions, -7))
        observations, paid, terminated, truncated, infos = env.step(actions)
        assert pickle.dumps(states) == before
        assert after[~live] == states[~live]
        assert after[live] == env.get_state()[live]
        assert np.array_equal(rewards, paid * live)
        assert np.array_equal(sim.won(after)[live], infos["is_success"][live])
        assert np.array_equal((sim.won(after) | sim.lost(after))[live], terminated[live])
        states, live = after, live & ~(terminated | truncated)
        np.testing.assert_equal((ended, sim.ended(after)), (~live, ~live))
    assert not live.any()


@every_env
@pytest.mark.parametrize("mode", ["next-step", "same-step"])
def test_a_restored_batch_goes_on_as_the_original(env_id, options, mode):
    options = options | {"max_episode_steps": 11, "autoreset_mode": mode}
    env, fresh = (gymnasium.make_vec(env_id, 9, **options) for _ in range(2))
    env.reset(seed=0)
    observations, *_, infos = batch_play(env, 23)[-1]
    states = env.get_state()
    expected = batch_play(env, 30)
    for other, given_states in (env, states), (fresh, pickle.loads(pickle.dumps(states))):
        shown, notes = other.set_state(given_states)
        np.testing.assert_equal((shown, notes["action_mask"]), (observations, infos["action_mask"]))
        np.testing.assert_equal(batch_play(other, 30), expected)


@every_env
def test_a_restored_single_env_goes_on_as_the_original_up_to_its_step_limit(env_id, options):
    env, fresh = (gymnasium.make(env_id, max_episode_steps=3, **options) for _ in range(2))
    mask = play_on(env, env.reset(seed=0)[1]["action_mask"], 0, steps=1)[-1][-1]["action_mask"]
    states = env.unwrapped.get_state()
    expected = play_on(env, mask, 1, steps=21)
    assert 2 in map(len, expected[:3]), "a reset follows the third step at the latest"
    for other in (env, fresh, copy.deepcopy(env), gymnasium.make(env.spec)):
        assert np.array_equal(other.unwrapped.set_state(states)[1]["action_mask"], mask)
        np.testing.assert_equal(play_on(other, mask, 1, steps=21), expected)


def test_a_game_moves_between_every_kind_of_env_and_either_form_with_stable_baselines():
    from pilegym.train import make_vec_env

    sim = simulator("PileOn-v0")
    states = played(sim, 3, 1)
    observations, masks = sim.observe(states)
    actions = masks.shape[1] - 1 - masks[:, ::-1].argmax(1)  # these move as many cards as fit
    after, rewards, _ = sim.step(states, actions)
    batch, sb3 = gymnasium.make_vec("PileOnCompact-v0", 3), make_vec_env("PileOn-v0", 3)
    single = gymnasium.make("PileOn-v0").unwrapped
    assert np.array_equal(batch.set_state(states)[0], observations)
    assert np.array_equal(batch.step(actions // 4)[1], rewards)
    assert np.array_equal(sb3.set_state(states), observations)
    sb3.step(actions)
    single.set_state(states[2])
    assert single.step(actions[2])[1] == rewards[2]
    assert (batch.get_state(), sb3.get_state(), single.get_state()) == (after, after, after[2])
    batch.set_state(states[1])
    assert batch.get_state() == states[[1, 1, 1]]


def test_the_step_limit_is_that_of_whoever_holds_the_game():
    short, usual = simulator("PileOn-v0", max_episode_steps=2), simulator("pilegym:PileOn-v0")
    endless = simulator("pile-on", max_episode_steps=None)
    states = played(short, 1, 4)
    assert (short.ended(states), usual.ended(states), usual.lost(states)) == (True, False, False)
    ends = []
    for _ in range(198):
        states, _, ended = usual.step(states, [0])
        ends += ended.tolist()
    assert ends == [False] * 197 + [True]
    assert not endless.step(states, [0])[2]


@pytest.mark.parametrize(
    "index", [2, -1, np.int32(3), slice(1, None, 2), [0, 0, 4], [], [True, False] * 2 + [True]]
)
def test_states_index_as_arrays_do(index):
    sim = simulator("PileOn-v0")
    states = sim.reset(5, seed=0)
    observations = sim.observe(states)[0]
    picked, expected = states[index], observations[index].reshape(-1, 60)
    assert len(picked) == len(expected)
    assert np.array_equal(sim.observe(picked)[0], expected)
    assert len(sim.step(picked, np.zeros(len(picked), int))[0]) == len(expected)
    joined = States.concatenate([picked, *states])
    assert np.array_equal(sim.observe(joined)[0], np.concatenate([expected, observations]))
    assert pickle.loads(pickle.dumps(picked)) == picked != states


@pytest.mark.parametrize("index", [2, slice(None, None, -2), [4, 0], [True, False] * 2 + [True]])
def test_states_take_rows_as_arrays_do_and_share_no_memory(index):
    sim, env = simulator("PileOn-v0"), gymnasium.make_vec("PileOn-v0", 5)
    states, others = sim.reset(5, seed=0), sim.reset(5, seed=5)
    env.set_state(states)
    copies = states[:], copy.copy(states), copy.deepcopy(states), States.concatenate([states])
    expected = sim.observe(states)[0]
    for rows in (index, 1):
        expected[index], states[index] = sim.observe(others)[0][rows], others[rows]
        assert np.array_equal(sim.observe(states)[0], expected)
    assert all(each == sim.reset(5, seed=0) for each in (*copies, env.get_state()))
    with pytest.raises(ValueError, match="or one for all rows, not 4"):
        states[index] = others[:4]


@pytest.mark.parametrize("env_id", ["PileOn4x1-v0", "StealThePileTiny-v0"])
def test_packed_games_go_on_in_another_engine_and_are_checked(env_id):
    env, other = (gymnasium.make_vec(env_id, 3) for _ in range(2))
    env.reset(seed=0)
    stored = env.engine.pack(env.engine.games)
    other.engine.adopt(other.engine.unpack(stored))
    np.testing.assert_equal(batch_play(other, 9), batch_play(env, 9))
    with pytest.raises(ValueError, match="damaged"):
        other.engine.unpack(stored | {"steps": stored["steps"] - 1})


@pytest.mark.parametrize("index", [5, "cards", [[0]], None, 0.5, (0, 0)])
def test_no_index_opens_the_inside(index):
    with pytest.raises(IndexError):
        simulator("PileOn-v0").reset(5)[index]


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        (lambda: simulator("PileOnSmall-v0").reset(2), "ranks=13, spaces=2, not of .*ranks=9"),
        (lambda: simulator("PileOn-v0", ranks=12, spaces=3).reset(2), "not of .*ranks=12"),
        (lambda: simulator("StealThePile-v0").reset(2), "not of steal-the-pile"),
        (lambda: np.zeros((2, 60), int), "expected States, not ndarray"),
    ],
)
def test_states_of_another_game_or_table_are_refused(other, cause):
    sim, batch = simulator("PileOn-v0"), gymnasium.make_vec("PileOn-v0", 2)
    batch.reset(seed=0)
    for use in (
        sim.observe,
        lambda states: sim.step(states, [0, 0]),
        lambda states: States.concatenate([sim.reset(), states]),
        lambda states: sim.reset(2).__setitem__(slice(None), states),
        batch.set_state,
        gymnasium.make("PileOn-v0").unwrapped.set_state,
    ):
        with pytest.raises(ValueError, match=cause):
            use(other())
    assert batch.get_state() == sim.reset(2, seed=0)


def test_other_misuse_is_named():
    sim = simulator("PileOn-v0", illegal="raise")
    states = sim.reset(3)
    for call, error, cause in [
        (lambda: gymnasium.make_vec("PileOn-v0", 2).set_state(states), ValueError, "or 2, not 3"),
        (lambda: gymnasium.make_vec("PileOn-v0", 2).get_state(), RuntimeError, "reset"),
        (lambda: sim.step(states, [0]), ValueError, "expected 3 actions"),
        (lambda: sim.step(states, [0, 900, 0]), ValueError, "900 in game 1 is outside"),
        (lambda: sim.step(states, [0, 0, 0]), ValueError, "onto itself"),
        (lambda: sim.reset(10**9), ValueError, "count .* 4,000,000"),
        (lambda: sim.determinize(np.zeros((2, 44), int)), ValueError, "60 entries"),
        (lambda: sim.determinize(np.ones(60, int)), ValueError, "60 of rank A"),
        (lambda: simulator("CartPole-v1"), ValueError, "PileOnCompact-v0"),
        (lambda: States.concatenate([]), ValueError, "at least one"),
        (States, TypeError, "get_state"),
    ]:
        with pytest.raises(error, match=cause):
            call()


def test_an_observation_gives_a_game_that_begins_there():
    sim = simulator("PileOn-v0", ranks=3, spaces=1)
    observations, masks = sim.observe(played(sim, 200, 12))
    states = sim.determinize(observations.astype(np.float32), seed=0)
    np.testing.assert_equal(sim.observe(states), (observations, masks))
    positions = [*map(models.piles_in, observations)]
    assert sim.won(states).tolist() == [*map(models.is_won, positions)]
    assert sim.lost(states).tolist() == [*map(models.is_lost, positions)]
    assert sim.won(states).any()
    assert sim.lost(states).any()
    running = observations[~sim.ended(states)]
    as_array = running.reshape(-1, 4, 4)
    for piles in as_array, [*map(models.piles_in, running)]:
        assert sim.reset(len(running), 0, {"piles": piles}) == sim.determinize(running, 0)
    env = gymnasium.make("PileOn-v0", ranks=3, spaces=1, render_mode="ansi")
    env.reset(options={"piles": as_array[0]})
    assert sim.render(sim.determinize(running[0])) == [env.render()]


def test_threads_and_large_counts_change_no_result():
    one, three = (simulator("PileOn-v0", threads=threads) for threads in (1, 3))
    states = played(three, 13_000, 3)
    assert states == played(one, 13_000, 3)
    np.testing.assert_equal([x[-5:] for x in three.observe(states)], one.observe(states[-5:]))


def restored(stored):
    states = object.__new__(type(simulator("PileOn-v0").reset()))
    states.__setstate__(stored)
    return states


@settings(max_examples=150)
@given(st.data())
def test_damaged_states_are_refused_or_still_play_by_the_rules(data):
    sim = simulator("PileOn-v0", ranks=3, spaces=1)
    stored = played(sim, 1, 3).__getstate__()
    field = stored["games"][data.draw(st.sampled_from(sorted(stored["games"])))]
    field.view(np.uint8).ravel()[data.draw(st.integers(0, field.nbytes - 1))] = data.draw(
        st.integers(0, 255)
    )
    try:
        states = restored(stored)
    except ValueError as error:
        assert "damaged" in str(error)  # noqa: PT017
        return
    (observation,), (mask,) = sim.observe(states)
    piles = models.piles_in(observation)
    assert sorted(observation[observation > 0]) == [1] * 4 + [2] * 4 + [3] * 4
    assert np.flatnonzero(mask).tolist() == [
        models.action_of(piles, move) for move in models.legal_moves(piles)
    ]
    assert 0 <= sim.step(states, [mask.argmax()])[1] <= 2
    assert sim.render(states)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"version": 2}, "newer pilegym"),
        ({"table": {"ranks": 13, "spaces": 40}}, "spaces must be"),
        ({"table": {"ranks": 12, "spaces": 3}}, "rank K"),
        ({"games": {}}, "lack 'key'"),
        (
            {"games": {"key": np.zeros(1, int), "cards": np.zeros((1, 68))}},
            "cards has the wrong type",
        ),
    ],
)
def test_stored_states_name_what_is_wrong_with_them(change, cause):
    with pytest.raises(ValueError, match=cause):
        restored(simulator("PileOn-v0").reset().__getstate__() | change)


def test_stored_states_keep_opening():
    states = pickle.loads((SAMPLES / "states-v1-pile-on.pickle").read_bytes())
    assert states == played(simulator("PileOn-v0"), 4, 7)


@pytest.mark.parametrize(
    ("name", "table"),
    [("13x2x8", {"capacity": 8}), ("64x8x8", {"ranks": 64, "spaces": 8, "capacity": 8})],
)
def test_stored_states_of_large_tables_keep_opening(name, table):
    states = pickle.loads((SAMPLES / f"states-v1-pile-on-{name}.pickle").read_bytes())
    assert states == played(simulator("PileOn-v0", **table), 2, 7)
    with pytest.raises(ValueError, match=r"not of pile-on with .*capacity=8"):
        simulator("PileOn-v0").observe(states)
