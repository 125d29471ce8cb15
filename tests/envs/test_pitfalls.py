"""Kinds of fault that users of other RL suites have met, ruled out for every env of ours."""

import copy
import functools
import pickle
import random

import gymnasium
import numpy as np
import pytest
from support import ENVS, play_on, play_table, shuffled_deck

from pilegym import agents
from pilegym.envs import steal_the_pile_v0

every_env = pytest.mark.parametrize(("env_id", "options"), ENVS)
every_copy = pytest.mark.parametrize(
    "clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]
)
some_tables = pytest.mark.parametrize("players", [2, 5, 7])


def seeded_play(env, seed=3):
    first = env.reset(seed=seed)
    return [first, *play_on(env, first[1]["action_mask"], seed)]


@every_env
def test_a_used_env_replays_a_seed_with_its_options(env_id, options):
    used = gymnasium.make(env_id, **options)
    _, info = seeded_play(used, seed=1)[0]
    used.step(info["action_mask"].argmin())
    np.testing.assert_equal(seeded_play(used), seeded_play(gymnasium.make(env_id, **options)))


@some_tables
def test_a_table_is_normal_after_a_forfeit_and_a_reset(players):
    used, fresh = (steal_the_pile_v0.env(players=players, reward="cards") for _ in range(2))
    used.reset(seed=1)
    used.step(1)
    used.step(None)
    used.reset(seed=2), fresh.reset(seed=2)
    np.testing.assert_equal(play_table(used, 0), play_table(fresh, 0))


@every_env
def test_global_generators_are_neither_read_nor_changed(env_id, options):
    plays = []
    for global_seed in (1, 2):
        random.seed(global_seed)
        np.random.seed(global_seed)  # noqa: NPY002
        before = random.getstate(), np.random.get_state()  # noqa: NPY002
        table = steal_the_pile_v0.env()
        table.reset()
        table.reset(seed=0)
        gymnasium.make_vec(env_id, 2, **options).reset()
        plays.append((seeded_play(gymnasium.make(env_id, **options)), play_table(table, 0)))
        np.testing.assert_equal((random.getstate(), np.random.get_state()), before)  # noqa: NPY002
    np.testing.assert_equal(*plays)


@every_env
@pytest.mark.parametrize("seed", [0, None])
def test_the_games_of_a_batch_differ(env_id, options, seed):
    observations, _ = gymnasium.make_vec(env_id, 64, **options).reset(seed=seed)
    # Small games and pools have so few deals that some come twice.
    few_deals = "deals" in options or env_id in ("StealThePileTiny-v0", "StealThePileSmall-v0")
    assert len(np.unique(observations, axis=0)) >= (20 if few_deals else 62)


@every_env
def test_returned_values_never_change(env_id, options):
    env = gymnasium.make(env_id, **options)
    early = seeded_play(env)
    kept = copy.deepcopy(early)
    seeded_play(env, seed=4)
    np.testing.assert_equal(early, kept)
    assert len({result[0].tobytes() for result in early}) > 5


def test_a_tables_returned_values_never_change():
    env = steal_the_pile_v0.env()
    env.reset(seed=0)
    early = play_table(env, 0, turns=10)
    kept = copy.deepcopy(early)
    play_table(env, 0)
    np.testing.assert_equal(early, kept)


@every_env
def test_changing_returned_values_does_not_reach_the_game(env_id, options):
    env = gymnasium.make(env_id, **options)
    expected = seeded_play(env)
    observation, info = env.reset(seed=3)
    mask = info["action_mask"].copy()
    observation[:] = info["action_mask"][:] = 1
    assert np.array_equal(env.unwrapped.action_masks(), mask)
    np.testing.assert_equal(play_on(env, mask, 3), expected[1:])


@every_env
@every_copy
def test_a_copy_in_mid_game_goes_on_identically(env_id, options, clone):
    env = gymnasium.make(env_id, **options)
    mask = seeded_play(env)[-1][-1]["action_mask"]
    twin = clone(env)
    np.testing.assert_equal(play_on(env, mask, 0), play_on(twin, mask, 0))


@some_tables
@every_copy
def test_a_copy_of_a_table_goes_on_identically(players, clone):
    env = steal_the_pile_v0.env(players=players)
    env.reset(seed=0)
    play_table(env, 0, turns=9)
    twin = clone(env)
    np.testing.assert_equal(play_table(env, 1), play_table(twin, 1))
    env.reset(), twin.reset()
    assert np.array_equal(env.state(), twin.state())


@some_tables
@pytest.mark.parametrize("forfeit", [False, True])
def test_every_seat_collects_its_reward_once(players, forfeit):
    env = steal_the_pile_v0.env(players=players, reward="cards")
    env.reset(seed=0)
    by_last, by_rewards = (dict.fromkeys(env.agents, 0.0) for _ in range(2))
    for agent in env.agent_iter():
        seen, reward, terminated, *_ = env.last()
        by_last[agent] += reward
        mask = seen["action_mask"]
        env.step(None if terminated else mask.argmin() if forfeit else mask.argmax())
        for each, paid in env.rewards.items():
            by_rewards[each] += paid
    assert by_last == by_rewards
    assert any(by_last.values())
    assert sum(by_last.values()) == pytest.approx(0)


@pytest.mark.parametrize("name", ["random", "greedy", "counting", "ismcts"])
@pytest.mark.parametrize("players", [2, 4])
def test_hidden_cards_change_nothing_that_a_seat_gets(name, players):
    generator = np.random.default_rng(0)
    deck = np.array(shuffled_deck(generator))
    hidden = [i for i in range(52) if (i % players and i < 4 * players) or i >= 4 * players + 4]
    views, states = [], set()
    for _ in range(4):
        deck[hidden] = generator.permutation(deck[hidden])
        env = steal_the_pile_v0.env(players=players)
        env.reset(options={"deck": deck})
        seen = env.observe("player_0")
        one_seat = gymnasium.make("StealThePile-v0", players=players)
        move = agents.load("steal-the-pile", name, seed=0).act(*seen.values())
        views.append((env.last(), one_seat.reset(options={"deck": deck, "seat": 0}), move))
        states.add(env.state().tobytes())
    assert len(states) == 4
    np.testing.assert_equal(views[1:], views[:-1])


@some_tables
def test_observe_has_no_side_effect_and_is_always_valid(players):
    watched, unwatched = (steal_the_pile_v0.env(players=players) for _ in range(2))
    watched.reset(seed=0), unwatched.reset(seed=0)
    while watched.agents:
        np.testing.assert_equal(play_table(watched, 0, turns=1), play_table(unwatched, 0, turns=1))
        for agent in watched.possible_agents:
            assert watched.observation_space(agent).contains(watched.observe(agent))


@every_env
def test_unmasked_random_actions_never_crash(env_id, options):
    env = gymnasium.make(env_id, **options)
    env.reset(seed=0)
    env.action_space.seed(0)
    for step in range(300):  # also past the end of a game
        assert env.observation_space.contains(env.step(env.action_space.sample())[0])
        if step % 50 == 0:
            env.reset()


@every_env
def test_an_action_outside_the_space_raises_and_changes_nothing(env_id, options):
    env = gymnasium.make(env_id, **options, disable_env_checker=True)
    expected = seeded_play(env)
    _, info = env.reset(seed=3)
    for action in (-1, 10_000, 2**70, 0.0, None, "0", True, [0]):
        with pytest.raises(ValueError, match="action must be"):
            env.step(action)
    np.testing.assert_equal(play_on(env, info["action_mask"], 3), expected[1:])


@pytest.mark.parametrize("start_method", ["spawn", "fork"])
def test_ids_and_masks_work_in_the_workers_of_stable_baselines(start_method):
    from sb3_contrib.common.maskable.utils import get_action_masks
    from stable_baselines3.common.vec_env import SubprocVecEnv

    make = functools.partial(gymnasium.make, "pilegym:PileOn-v0")
    env = SubprocVecEnv([make], start_method)
    try:
        env.seed(0)
        env.reset()
        assert np.array_equal(get_action_masks(env), [make().reset(seed=0)[1]["action_mask"]])
    finally:
        env.close()
