"""The all-seats batch and the parallel env, against the faults that other suites have had."""

import copy
import pickle
import random

import numpy as np
import pettingzoo
import pytest
from pettingzoo.test import api_test, parallel_api_test, parallel_seed_test
from pettingzoo.test.state_test import test_parallel_env as check_parallel_state
from pettingzoo.utils import BaseWrapper
from support import with_dict_observations, with_registry
from tables import TINY, dealt_model, random_actions

from pilegym.envs import steal_the_pile_v0

TABLES = [{}, {**TINY, "history": True}, {"players": 5, "history": True, "reward": "cards"}]
some_tables = pytest.mark.parametrize("options", TABLES)


class Batch:
    """Drives either env alike. Each step's moves follow from its masks and the step's number."""

    def __init__(self, **options):
        self.env = steal_the_pile_v0.vector_env(3, **options)

    def reset(self, **arguments):
        self.last, self.steps = self.env.reset(**arguments), 0
        return self.last

    def play(self, steps=60):
        return [self.step(self.masks()) for _ in range(steps)]

    def masks(self):
        return self.last[-1]["action_mask"]

    def step(self, masks):
        self.steps += 1
        self.last = self.send(random_actions(masks, np.random.default_rng(self.steps)))
        return self.last

    def send(self, actions):
        return self.env.step(actions)


class Parallel(Batch):
    def __init__(self, **options):
        self.env = steal_the_pile_v0.parallel_env(**options)

    def masks(self):
        return np.array([seen["action_mask"] for seen in self.last[0].values()])

    def send(self, actions):
        if not self.env.agents:
            return self.env.reset()
        return self.env.step(dict(zip(self.env.agents, actions, strict=True)))


both = pytest.mark.parametrize("kind", [Batch, Parallel])


def seeded_play(driver):
    return [driver.reset(seed=3), *driver.play()]


@both
@some_tables
def test_a_used_env_replays_a_seed_even_after_a_forfeit(kind, options):
    used = kind(**options)
    used.reset(seed=1)
    _, rewards, *_ = used.step(1 - used.masks())
    assert (list(rewards.values()) if kind is Parallel else rewards[0])[0] == -1
    np.testing.assert_equal(seeded_play(used), seeded_play(kind(**options)))


@both
def test_global_generators_are_neither_read_nor_changed(kind):
    plays = []
    for global_seed in (1, 2):
        random.seed(global_seed)
        np.random.seed(global_seed)  # noqa: NPY002
        before = random.getstate(), np.random.get_state()  # noqa: NPY002
        kind().reset()
        plays.append(seeded_play(kind()))
        np.testing.assert_equal((random.getstate(), np.random.get_state()), before)  # noqa: NPY002
    np.testing.assert_equal(*plays)


@both
@some_tables
def test_returned_values_never_change(kind, options):
    driver = kind(**options)
    returned = [driver.reset(seed=0), driver.env.state(), *driver.play(3)]
    kept = copy.deepcopy(returned)
    driver.play()
    driver.env.state()
    np.testing.assert_equal(returned, kept)


@both
@some_tables
@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_in_mid_game_goes_on_identically(kind, options, clone):
    driver = kind(**options)
    driver.reset(seed=0), driver.play(5)
    twin = clone(driver)
    np.testing.assert_equal(driver.play(), twin.play())


@both
@pytest.mark.parametrize("history", [False, True])
def test_hidden_cards_change_nothing_that_the_seat_gets(kind, history):
    generator, driver = np.random.default_rng(0), kind(history=history)
    deck, hidden = np.array(dealt_model({}, generator)[0]), [1, 3, 5, 7, *range(12, 52)]
    views, states = [], set()
    for _ in range(3):
        deck[hidden] = generator.permutation(deck[hidden])
        returned = driver.reset(options={"deck": deck})
        views.append(returned if kind is Batch else [each["player_0"] for each in returned])
        states.add(driver.env.state().tobytes())
    assert len(states) == 3
    np.testing.assert_equal(views[1:], views[:-1])


@both
@some_tables
def test_unmasked_actions_never_crash_and_those_outside_change_nothing(kind, options):
    driver = kind(**options)
    expected = seeded_play(driver)
    for _ in range(50):
        driver.step(np.ones_like(driver.masks()))
    driver.reset(seed=3)
    for action in (-1, driver.masks().shape[1], 0.5):
        with pytest.raises(ValueError, match="action"):
            driver.send(np.full(len(driver.masks()), action))
    np.testing.assert_equal(driver.play(), expected[1:])


@some_tables
@pytest.mark.parametrize("mode", ["next-step", "same-step"])
def test_the_batch_goes_like_single_tables_and_pays_once(options, mode):
    driver, tables = Batch(**options, autoreset_mode=mode), []
    observations, infos = driver.reset(seed=7)
    for row in range(3):
        tables.append(steal_the_pile_v0.env(**options))
        tables[row].reset(seed=7 + row)
    assert len({state.tobytes() for state in driver.env.state()}) == 3
    for step in range(110):
        actions = random_actions(infos["action_mask"], np.random.default_rng(step))
        observations, rewards, terminated, _, infos = driver.send(actions)
        for row, table in enumerate(tables):
            table.reset() if any(table.terminations.values()) else table.step(actions[row])
            assert rewards[row].tolist() == list(table.rewards.values())
            assert terminated[row] == all(table.terminations.values())
            if terminated[row] and mode == "same-step":
                assert infos["final_info"]["cards"][row, 1] == table.infos["player_1"]["cards"]
                table.reset()
            seen = table.observe(f"player_{infos['seat'][row]}")
            assert np.array_equal(observations[row], seen["observation"])


def test_threads_and_blocks_change_nothing():
    large = steal_the_pile_v0.vector_env(4100, **TINY, history=True, threads=2)
    small = steal_the_pile_v0.vector_env(4, **TINY, history=True)
    ours, theirs = large.reset(seed=0), small.reset(seed=4096)
    for _ in range(12):
        ours = large.step(ours[-1]["action_mask"].argmax(1))
        theirs = small.step(theirs[-1]["action_mask"].argmax(1))
        np.testing.assert_equal([each[4096:] for each in ours[:4]], list(theirs[:4]))


def test_a_step_limit_truncates():
    driver = Batch(max_episode_steps=3)
    driver.reset(seed=0)
    assert [bool(step[3].all()) for step in driver.play(8)] == [False, False, True, False] * 2


@with_dict_observations
@pytest.mark.filterwarnings("error")
@some_tables
def test_pettingzoos_checks_pass(options):
    api_test(steal_the_pile_v0.env(**options))
    parallel_api_test(steal_the_pile_v0.parallel_env(**options))
    parallel_seed_test(lambda: steal_the_pile_v0.parallel_env(**options))
    check_parallel_state(steal_the_pile_v0.parallel_env(**options))


@with_registry
@pytest.mark.parametrize("kind", ["aec", "parallel"])
@pytest.mark.parametrize(("name", "actions"), [("", 39), ("_tiny", 9), ("_small", 12)])
def test_pettingzoos_ids(kind, name, actions):
    env = pettingzoo.make(kind, f"pilegym/steal_the_pile{name}-v0")
    assert env.action_space("player_0").n == actions
    assert isinstance(env, pettingzoo.ParallelEnv) == (kind == "parallel")


def test_the_parallel_env_needs_only_the_action_of_the_seat_on_turn():
    env = steal_the_pile_v0.parallel_env()
    with pytest.raises(RuntimeError, match="reset"):
        env.step({})
    views, infos = env.reset(seed=0)
    assert infos["player_1"]["active_agent"] == "player_0"
    with pytest.raises(ValueError, match="player_0"):
        env.step({"player_1": 0})
    *_, infos = env.step({"player_0": views["player_0"]["action_mask"].argmax(), "player_1": None})
    assert infos["player_0"]["active_agent"] == "player_1"


@pytest.mark.parametrize("cut", [["player_0", "player_1", "player_2"], ["player_1"]])
def test_seats_that_a_wrapper_truncates_retire(cut):
    class Limit(BaseWrapper):
        def step(self, action):
            super().step(action)
            if action is not None:
                self.unwrapped.truncations.update(dict.fromkeys(cut, True))

    env, retired = Limit(steal_the_pile_v0.env(3)), []
    env.reset(seed=0)
    for agent in env.agent_iter():
        seen, _, _, truncated, _ = env.last()
        retired += [agent] * truncated
        env.step(None if truncated else seen["action_mask"].argmax())
    assert sorted(retired) == env.possible_agents
