"""The native batch envs against single envs."""

import copy
import gc
import multiprocessing
import pickle
import tracemalloc

import gymnasium
import models
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode
from sb3_contrib.common.maskable.utils import get_action_masks
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv
from support import ENVS, random_action, shuffled_deck

from pilegym import agents
from pilegym.envs.kernels.threads import for_blocks
from pilegym.train.learning.vec_env import make_vec_env

every_env = pytest.mark.parametrize(("env_id", "options"), ENVS)
both_games = pytest.mark.parametrize("env_id", ["PileOn-v0", "StealThePile-v0"])
both_modes = pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])


def some_actions(masks, random):
    """Mostly legal ones."""
    masks = masks | (random.random((len(masks), 1)) < 0.03)
    return np.array([random_action(mask, random) for mask in masks])


def assert_same_infos(native, expected):
    assert native.keys() == expected.keys()
    for key in (key for key in native if not key.startswith("_")):
        present = expected[f"_{key}"]
        assert np.array_equal(native[f"_{key}"], present)
        if key == "final_info":
            assert_same_infos(native[key], expected[key])
        else:
            assert np.array_equal(np.stack(native[key][present]), np.stack(expected[key][present]))


def first_legal_play(env, steps=30):
    _, infos = env.reset(seed=0)
    for _ in range(steps):
        *result, infos = env.step(infos["action_mask"].argmax(1))
        yield (*result, infos)


@every_env
@both_modes
def test_a_batch_matches_single_envs(env_id, options, mode):
    options = options | {"max_episode_steps": 12}
    native = gymnasium.make_vec(env_id, 5, autoreset_mode=mode, **options)
    singles = gymnasium.make_vec(env_id, 5, "sync", {"autoreset_mode": mode}, **options)
    assert native.metadata["autoreset_mode"] is mode
    assert native.observation_space == singles.observation_space
    assert native.action_space == singles.action_space
    random, ends = np.random.default_rng(0), 0
    ours, theirs = native.reset(seed=7), singles.reset(seed=7)
    for _ in range(120):
        np.testing.assert_equal(ours[:-1], theirs[:-1])
        assert_same_infos(ours[-1], theirs[-1])
        assert np.array_equal(native.action_masks(), ours[-1]["action_mask"])
        actions = some_actions(ours[-1]["action_mask"], random)
        ours, theirs = native.step(actions), singles.step(actions)
        ends += (ours[2] | ours[3]).sum()
    assert ends >= 10


def without_clock(infos):
    return [info | {"episode": info.get("episode", {}) | {"t": 0}} for info in infos]


@every_env
def test_the_sb3_batch_matches_monitored_single_envs(env_id, options):
    options = options | {"max_episode_steps": 12}
    native = make_vec_env(env_id, 4, seed=7, **options)
    singles = DummyVecEnv([lambda: Monitor(gymnasium.make(env_id, **options))] * 4)
    singles.seed(7 * 2**32)
    assert np.array_equal(native.reset(), singles.reset())
    for name in ("observation_space", "action_space", "render_mode", "metadata"):
        assert native.get_attr(name, [1, 3]) == singles.get_attr(name, [1, 3])
    assert native.get_attr("spec")[0].id == env_id
    assert not native.has_attr("no_such_thing")
    random, results, copies = np.random.default_rng(0), [], []
    for _ in range(60):
        np.testing.assert_equal(native.reset_infos, singles.reset_infos)
        masks = get_action_masks(native)
        assert np.array_equal(masks, get_action_masks(singles))
        actions = some_actions(masks, random)
        ours, theirs = native.step(actions), singles.step(actions)
        np.testing.assert_equal(ours[:3], theirs[:3])
        assert [each.dtype for each in ours[:3]] == [each.dtype for each in theirs[:3]]
        np.testing.assert_equal(without_clock(ours[3]), without_clock(theirs[3]))
        for info, expected in zip(ours[3], theirs[3], strict=True):
            for a, b in (info, expected), (info.get("episode", {}), expected.get("episode", {})):
                assert {key: type(a[key]) for key in a} == {key: type(b[key]) for key in b}
        results.append(ours)
        copies.append(copy.deepcopy(ours))
    np.testing.assert_equal(results, copies)


@both_games
def test_without_autoreset_a_batch_matches_single_envs(env_id):
    mode, options = {"autoreset_mode": AutoresetMode.DISABLED}, {"max_episode_steps": 9}
    native = gymnasium.make_vec(env_id, 5, **mode, **options)
    singles = gymnasium.make_vec(env_id, 5, "sync", mode, **options)
    np.testing.assert_equal(native.reset(seed=7)[0], singles.reset(seed=7)[0])
    random, resets = np.random.default_rng(0), 0
    for _ in range(40):
        actions = some_actions(native.action_masks(), random)
        ours = native.step(actions)
        np.testing.assert_equal(ours[:-1], singles.step(actions)[:-1])
        if (ended := ours[2] | ours[3]).any():
            with pytest.raises(RuntimeError, match=f"game {ended.argmax()} has ended"):
                native.step(actions)
            firsts = [env.reset(options={"reset_mask": ended})[0] for env in (native, singles)]
            np.testing.assert_equal(*firsts)
            resets += 1
    assert resets >= 4


@both_games
def test_call_and_get_attr_answer_as_single_envs_would(env_id):
    native, singles = (
        gymnasium.make_vec(env_id, 3, mode, render_mode="ansi") for mode in (None, "sync")
    )
    native.reset(seed=0), singles.reset(seed=0)
    for name in ("action_masks", "render", "render_mode", "action_space", "observation_space"):
        np.testing.assert_equal(native.call(name), singles.call(name))
        np.testing.assert_equal(native.get_attr(name), singles.get_attr(name))
    assert native.call("get_state") == singles.call("get_state")
    for name in ("no_such_thing", "reset"):
        with pytest.raises(AttributeError, match=name):
            native.call(name)


def test_no_two_envs_share_their_metadata():
    envs = [make(env_id) for make in (gymnasium.make, gymnasium.make_vec) for env_id, _ in ENVS * 2]
    assert len({id(env.unwrapped.metadata) for env in envs}) == len(envs)
    assert len({id(env.unwrapped.metadata["render_modes"]) for env in envs}) == len(envs)


def test_each_block_goes_to_one_thread():
    starts = []
    for_blocks(lambda rows: starts.append(rows.start), 30_000, 3, 8)
    assert sorted(starts) == list(range(0, 30_000, 3))


@both_games
@both_modes
def test_recycled_memory_is_never_the_callers(env_id, mode):
    env = gymnasium.make_vec(env_id, 2000, autoreset_mode=mode)
    views, copies = [], []
    for step, (observations, *_, infos) in enumerate(first_legal_play(env)):
        if step % 3 == 0:  # only a view or a buffer keeps these alive
            views += [observations[5:9].T, memoryview(infos["action_mask"][7])]
            copies += [np.array(view) for view in views[-2:]]
    np.testing.assert_equal([np.asarray(view) for view in views], copies)


@both_games
@both_modes
def test_threads_change_no_result(env_id, mode):
    options = {"ranks": 6, "autoreset_mode": mode}
    one, three = (gymnasium.make_vec(env_id, 4500, threads=n, **options) for n in (1, 3))
    for expected, result in zip(first_legal_play(one), first_legal_play(three), strict=True):
        np.testing.assert_equal(result, expected)


def step_in_child(env, pipe):
    pipe.send(list(first_legal_play(env, 3))[-1][0])


def test_threads_deal_the_same_solvable_games():
    plays = []
    for threads in (1, 3):
        env = gymnasium.make_vec("PileOn6x1-v0", 200, threads=threads, autoreset_mode="same-step")
        plays.append([env.reset(seed=0)])
        plays[-1] += [env.step(env.action_masks().argmax(1)) for _ in range(8)]
    np.testing.assert_equal(*plays)
    assert "final_obs" in plays[0][-1][-1]


def test_a_batch_that_would_not_fit_in_memory_is_refused(monkeypatch):
    monkeypatch.setattr("pilegym.envs.core.engine.MEMORY", 2**30)
    with pytest.raises(ValueError, match=r"need 9 GiB.*at most 11,\d{3}"):
        gymnasium.make_vec("PileOn-v0", 100_000, ranks=64, spaces=8, capacity=8)


@both_games
def test_threads_work_after_a_fork(env_id):
    env = gymnasium.make_vec(env_id, 64, threads=2)
    expected = list(first_legal_play(env, 3))[-1][0]
    ours, theirs = multiprocessing.Pipe()
    child = multiprocessing.get_context("fork").Process(target=step_in_child, args=(env, theirs))
    child.daemon = True
    child.start()
    assert ours.poll(120), "the child hangs"
    assert np.array_equal(ours.recv(), expected)


@both_games
def test_a_pickled_batch_goes_on_identically(env_id):
    env = gymnasium.make_vec(env_id, 500, threads=2)
    *_, infos = list(first_legal_play(env, 5))[-1]
    twin, actions = pickle.loads(pickle.dumps(env)), infos["action_mask"].argmax(1)
    np.testing.assert_equal(env.step(actions), twin.step(actions))


@pytest.mark.parametrize(("env_id", "options"), [ENVS[0], ("StealThePile-v0", {"players": 12})])
def test_a_game_takes_at_most_3_kb_and_nothing_leaks(env_id, options):
    list(first_legal_play(gymnasium.make_vec(env_id, 40_000, **options), 2))  # compiles
    tracemalloc.start()
    try:
        play = first_legal_play(gymnasium.make_vec(env_id, 40_000, **options), 30)
        held = [(gc.collect(0), tracemalloc.get_traced_memory())[1] for _ in play]
    finally:
        tracemalloc.stop()
    assert held[-1][1] <= 3072 * 40_000
    assert held[-1][0] - held[5][0] < 20_000


@both_games
@pytest.mark.parametrize("count", [0, -1, 10**12, 2.5])
def test_an_absurd_size_is_refused_with_the_limit(env_id, count):
    with pytest.raises(ValueError, match=r"num_envs .* 1 to 4,000,000"):
        gymnasium.make_vec(env_id, count)


@both_games
@pytest.mark.parametrize(
    ("actions", "cause"),
    [
        ([0, 0], "expected 3 actions"),
        ([[0], [0], [0]], "expected 3 actions"),
        ([0.0, 0.0, 0.0], "whole numbers"),
        ([0, 0, -1], "-1 in game 2 is outside"),
        ([0, 900, 0], "900 in game 1 is outside"),
        (np.array([0, 0, 2**63], np.uint64), "in game 2 is outside"),
        ([1, 1, 1], "is illegal"),
    ],
)
def test_bad_actions_change_no_game(env_id, actions, cause):
    env = gymnasium.make_vec(env_id, 3, illegal="raise")
    env.reset(seed=0)
    before = copy.deepcopy(env)
    with pytest.raises(ValueError, match=cause):
        env.step(actions)
    legal = before.action_masks().argmax(1)
    np.testing.assert_equal(env.step(legal), before.step(legal))


@both_games
def test_any_action_is_ignored_after_an_end(env_id):
    env = gymnasium.make_vec(env_id, 1, illegal="raise")
    agent = agents.load("pile-on" if env_id == "PileOn-v0" else "steal-the-pile", "greedy", seed=0)
    (observations, infos), ended = env.reset(seed=0), [False]
    while not ended[0]:
        observations, _, ended, _, infos = env.step(agent.act(observations, infos["action_mask"]))
    _, rewards, ended, _, infos = env.step([-12345])
    assert (rewards[0], ended[0], infos["action_mask"].any()) == (0, False, True)


def test_reset_options_go_to_each_game():
    env = gymnasium.make_vec("PileOn-v0", 3)
    observations, _ = env.reset(options={"deal": [5, 1, 9]})
    assert [*map(models.piles_in, observations)] == [*map(models.numbered_deal, (5, 1, 9))]
    observations, _ = env.reset(options={"piles": models.numbered_deal(4)})
    assert [*map(models.piles_in, observations)] == [models.numbered_deal(4)] * 3
    observations, _ = env.reset(options={"deal": 2, "reset_mask": np.array([False, True, False])})
    assert [*map(models.piles_in, observations)] == [*map(models.numbered_deal, (4, 2, 4))]
    with pytest.raises(ValueError, match="each of the 3 games, not 2"):
        env.reset(options={"deal": [1, 2]})

    decks = [shuffled_deck(np.random.default_rng(seed)) for seed in range(2)]
    table = gymnasium.make_vec("StealThePile-v0", 2)
    observations, infos = table.reset(options={"deck": decks, "seat": [1, 0]})
    assert infos["seat"].tolist() == [1, 0]
    assert (observations[1, :13] * 4).tolist() == models.StealThePile(2, decks[1]).view(0)["hand"]
