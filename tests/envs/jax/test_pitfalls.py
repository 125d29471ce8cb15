"""Faults that other suites have shipped, and bad input."""

import copy
import pickle
import random as python_random

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from support import python
from tables import random_actions

import pilegym.envs.jax as pj

IDS = ["PileOnOneSpace-v0", "PileOn4x1-v0", "StealThePile-v0", "StealThePile2p-v0"]
each_env = pytest.mark.parametrize("env_id", IDS)
SHORT = {"ranks": 2, "spaces": 1, "max_episode_steps": 4}


def equal(one, other):
    return jax.tree.all(jax.tree.map(np.array_equal, one, other))


def play_out(batch, state, seed=0):
    random, states = np.random.default_rng(seed), [state]
    while not states[-1].ended.all():
        states.append(batch.step(states[-1], random_actions(states[-1].legal_action_mask, random)))
    return states


def deals(state):
    """The cards of each game, hidden ones too."""
    return getattr(getattr(state.game, "cards", state.game), "deck", state.observation)


@each_env
def test_no_key_is_used_twice(env_id):
    env = pj.make(env_id)

    def play(key):
        first, second = jax.random.split(key)
        return pj.auto_reset(env)(env.init(first), 0, second)

    with jax.debug_key_reuse(True):
        jax.jit(play).trace(jax.random.key(0))
        with pytest.raises(jax.errors.KeyReuseError):  # so the check does see into the env
            jax.jit(lambda key: (env.init(key), env.init(key)))(jax.random.key(0))


@each_env
def test_deals_differ_across_a_batch_and_after_a_reset_even_with_one_key(batch_of, env_id):
    batch, random = batch_of(env_id), np.random.default_rng(0)
    state, one_key = batch.init(batch.keys(0)), batch.keys(0)[np.zeros(batch.size, int)]
    dealt = list(deals(state))
    while len(dealt) < 3 * batch.size:
        state = batch.auto_reset(state, random_actions(state.legal_action_mask, random), one_key)
        dealt += list(deals(state)[state.terminated | state.truncated])
    assert len(np.unique(dealt, axis=0)) == len(dealt)


@pytest.mark.parametrize(
    ("env_id", "options"), [*((each, {}) for each in IDS), ("PileOn-v0", SHORT)]
)
def test_auto_reset_keeps_all_of_the_last_step_and_starts_a_normal_game(batch_of, env_id, options):
    batch, random = batch_of(env_id, **options), np.random.default_rng(0)
    state, terminated, truncated = batch.init(batch.keys(0)), 0, 0
    for seed in range(1, 60):
        stray = random.random((batch.size, 1)) < 0.02
        actions = random_actions(state.legal_action_mask | stray, random)
        last, state = batch.step(state, actions), batch.auto_reset(state, actions, batch.keys(seed))
        for field in ("rewards", "terminated", "truncated", "illegal"):
            assert np.array_equal(getattr(state, field), getattr(last, field))
        assert np.array_equal(state.final_observation, last.observation)
        assert equal(
            *(jax.tree.map(lambda x, on=~last.ended: x[on], each) for each in (state, last))
        )
        assert not state.ended.any()
        assert not state.step_count[last.ended].any()
        assert not state.legal_action_mask.all(1).any()
        terminated, truncated = terminated + last.terminated.sum(), truncated + last.truncated.sum()
    assert terminated
    assert truncated or not options
    assert not any(each.illegal.any() for each in play_out(batch, state)[1:])


@pytest.mark.parametrize(
    ("env_id", "options"), [*((each, {}) for each in IDS), ("PileOn-v0", SHORT)]
)
def test_an_ended_game_stays_ended_with_no_reward_and_a_mask_to_sample(batch_of, env_id, options):
    batch = batch_of(env_id, **options)
    states = play_out(batch, batch.init(batch.keys(0)))
    assert all(state.legal_action_mask.any(1).all() for state in states)
    assert any(state.rewards.any() for state in states)
    end = states[-1].replace(rewards=np.zeros_like(states[-1].rewards))
    for action in range(-1, min(batch.env.num_actions, 50)):
        assert equal(batch.step(states[-1], batch.repeat(action)), end)


@each_env
def test_a_traced_action_outside_the_space_is_illegal_and_never_clamped(batch_of, env_id):
    batch, random = batch_of(env_id), np.random.default_rng(0)
    size, pile_on = batch.env.num_actions, env_id.startswith("PileOn")
    for state in play_out(batch, batch.init(batch.keys(0)))[:4]:
        legal, live = random_actions(state.legal_action_mask, random), ~state.ended
        for actions in (legal - size, legal + size, legal + 2**16, *map(batch.repeat, (-1, size))):
            after = batch.step(state, actions)
            assert after.illegal[live].all()
            assert np.array_equal(after.observation, state.observation)
            assert (after.terminated[live] != pile_on).all()
            paid = after.rewards[np.arange(batch.size), state.current_player]
            assert (paid[live] == (0 if pile_on else -1)).all()


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.uint32, np.int64, np.uint64])
def test_an_action_of_any_integer_dtype_keeps_its_value(dtype):
    env, limits = pj.make("PileOn-v0"), np.iinfo(dtype)
    values = [each for each in (5, 2**32 + 5, limits.min, limits.max) if each <= limits.max]
    with jax.enable_x64():
        checked = jax.jit(jax.vmap(env._checked_action))(np.array(values, dtype))
    assert checked.tolist() == [each if 0 <= each < 900 else -1 for each in values]


@pytest.mark.parametrize("action", [-1, 25, 2**32 + 1, 1.0, True, None, np.array([1, 2])])
def test_a_concrete_action_outside_the_space_raises(action):
    env, key = pj.make("PileOn4x1-v0"), jax.random.key(0)
    state = jax.eval_shape(env.init, key)
    with pytest.raises(ValueError, match="action must be a whole number from 0 to 24"):
        env.step(state, action)
    with pytest.raises(ValueError, match="action must be a whole number from 0 to 24"):
        pj.auto_reset(env)(state, action, key)


@pytest.mark.parametrize("action", [np.float32(1), np.bool_(True), np.zeros(2, np.int32)])
def test_a_traced_action_must_be_one_integer(action):
    env = pj.make("PileOn4x1-v0")
    with pytest.raises(ValueError, match=r"action must have shape \(\) and an integer dtype"):
        jax.eval_shape(env.step, jax.eval_shape(env.init, jax.random.key(0)), action)


@pytest.mark.parametrize(
    ("env_id", "options", "cards"),
    [
        ("PileOn-v0", {"mask": "useful"}, (15, 4)),
        ("PileOn4x1-v0", {}, (5, 4)),
        ("PileOn-v0", {"ranks": 33, "capacity": 8, "mask": "useful"}, (35, 8)),
        ("StealThePile-v0", {"history": True, "reward": "cards"}, (52,)),
        ("StealThePile2p-v0", {}, (52,)),
    ],
)
def test_every_state_has_the_same_types_with_and_without_x64(env_id, options, cards):
    env, found = pj.make(env_id, **options), []
    for x64, make_key in ((False, jax.random.PRNGKey), (True, jax.random.key)):
        with jax.enable_x64(x64):
            key = make_key(0)
            state = jax.eval_shape(env.init, key)
            found += [state, jax.eval_shape(env.init_from, np.zeros(cards, int))]
            found += [jax.eval_shape(env.step, state, 0)]
            found += [jax.eval_shape(pj.auto_reset(env), state, 0, key)]
    types = [[(x.shape, x.dtype, x.weak_type) for x in jax.tree.leaves(each)] for each in found]
    assert all(each == types[0] for each in types)
    assert found[0].observation.shape == env.observation_shape
    assert (found[0].rewards.shape, found[0].rewards.dtype) == ((env.num_players,), np.float32)


@each_env
def test_a_step_calls_nothing_on_the_host(env_id):
    env, key = pj.make(env_id), jax.random.key(0)
    program = jax.make_jaxpr(pj.auto_reset(env))(jax.eval_shape(env.init, key), 0, key)
    assert "callback" not in str(program)


def test_nothing_compiles_twice_even_without_jit_or_for_an_env_made_again(caplog):
    def play(seed):
        env, key = pj.make("PileOn4x1-v0"), jax.random.key(seed)
        state = env.step(env.init(key), seed)
        state = pj.auto_reset(env)(state, np.int64(seed), key)
        return env.step(state, jnp.int32(seed))

    with jax.log_compiles():
        play(0)
        assert "Compiling" in caplog.text
        caplog.clear()
        play(1)
    assert "Compiling" not in caplog.text
    assert pj.auto_reset(pj.make("PileOn4x1-v0")) is pj.auto_reset(pj.make("PileOn4x1-v0"))


@each_env
def test_a_key_alone_decides_the_game_and_copies_go_on_alike(batch_of, env_id):
    generators = pickle.dumps((python_random.getstate(), np.random.get_state()))  # noqa: NPY002
    batch = batch_of(env_id)
    states = play_out(batch, batch.init(batch.keys(0)))
    assert equal(states, play_out(batch, batch.init(batch.keys(0))))
    for clone in (copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))):
        assert equal(play_out(batch, clone(states[2])), play_out(batch, states[2]))
        assert clone(batch.env) == batch.env
    assert generators == pickle.dumps((python_random.getstate(), np.random.get_state()))  # noqa: NPY002


GOOD = [[1, 2, 1, 2], [2, 1, 2, 1], [0, 0, 0, 0]]
BAD_CARDS = [
    [[1, 1, 1, 2], [2, 1, 2, 1], [0, 0, 0, 0]],
    [[1, 2, 1, 0], [2, 1, 2, 1], [0, 2, 0, 0]],
    [[1, 2, 1, 2], [2, 1, 2, 1], [3, 0, 0, 0]],
    [[1, 2, 1, 2], [2, 1, 2, 1], [-1, 0, 0, 0]],
    [[257, 2, 1, 2], [2, 1, 2, 1], [0, 0, 0, 0]],
]


def test_cards_that_are_no_deal_raise_or_else_end_the_game(batch_of):
    batch, steal = batch_of("PileOn-v0", **SHORT), batch_of("StealThePile-v0")
    assert not batch.env.init_from(GOOD).terminated
    for cards in BAD_CARDS:
        with pytest.raises(ValueError, match="each rank from 1 to 2, 4 times"):
            batch.env.init_from(cards)
        state = batch.init_from(batch.repeat(cards))
        assert (state.terminated & state.illegal).all()
    for cards in (GOOD[:2], np.array(GOOD, float)):
        with pytest.raises(ValueError, match=r"cards must have shape \(3, 4\) and an integer"):
            batch.env.init_from(cards)
    with pytest.raises(ValueError, match="each rank from 1 to 13, 4 times"):
        steal.env.init_from([1] * 52)
    assert steal.init_from(steal.repeat([1] * 52)).terminated.all()
    with pytest.raises(ValueError, match="seat must be a whole number from 0 to 1"):
        pj.make("StealThePile2p-v0").init_from([*range(1, 14)] * 4, seat=2)


@pytest.mark.parametrize(
    ("env_id", "options", "message"),
    [
        ("PileOn-v0", {"render_mode": "ansi"}, "render_mode='ansi' is not ported"),
        ("PileOn-v0", {"illegal": "raise"}, "illegal='raise' is not ported"),
        ("PileOn-v0", {"threads": 2}, "threads=2 is not ported"),
        ("StealThePile-v0", {"viewer": 0}, "viewer=0 is not ported"),
        ("StealThePile2p-v0", {"opponents": "greedy"}, "opponents='greedy' is not ported"),
        ("PileOn-v0", {"rank": 4}, "did you mean 'ranks'"),
        ("StealThePile-v0", {"table_size": 9}, "unknown option of steal-the-pile 'table_size'"),
        ("PileOn-v0", {"ranks": 65}, "ranks must be a whole number from 2 to 64"),
        ("PileOn-v0", {"capacity": 9}, "capacity must be a whole number from 2 to 8"),
        ("PileOn-v0", {"spaces": 9}, "spaces must be a whole number from 1 to 8"),
        ("PileOn-v0", {"ranks": 64, "table_size": 10**6}, "table_size must be a whole number"),
        ("PileOn20x2-v0", {"solvable_only": True}, "takes too long: pass table_size="),
        ("PileOn20x2-v0", {"solvable_only": True, "spaces": 1}, "would take too long"),
        ("StealThePile-v0", {"players": 13}, "players must be a whole number from 2 to 12"),
        ("PileOn-v0", {"max_episode_steps": 0}, "max_episode_steps must be a whole number"),
        ("PileOn4x1-v0", {"table_size": 10**9}, "table_size must be a whole number from 1 to"),
        ("PileOn-v0", {"deals": range(1, 100)}, "test deals"),
        ("PileOnOneSpace-v0", {"solvable_only": True}, "takes too long: pass table_size="),
        ("CartPole-v1", {}, "must be one of"),
    ],
)
def test_make_refuses_by_name(env_id, options, message):
    with pytest.raises(ValueError, match=message):
        pj.make(env_id, **options)


def test_jax_is_imported_only_when_asked_for_and_needs_no_torch():
    code = """
import sys
sys.modules["torch"] = None
import pilegym, pilegym.envs
assert "jax" not in sys.modules
sys.modules["jax"] = None
try:
    import pilegym.envs.jax
except ImportError as error:
    message = error
del sys.modules["jax"]
import pilegym.envs.jax as pj
print([pj.make(name).num_actions for name in ("PileOn-v0", "StealThePile2p-v0")], message)
"""
    assert python(code).startswith("[900, 39] the JAX envs need the jax extra: run pip install")
