"""What code that was written for Pgx expects of an env, and several devices."""

import numpy as np
import pytest
from support import python
from tables import random_actions

import pilegym.envs.jax as pj

each_env = pytest.mark.parametrize(
    "env_id", ["PileOnOneSpace-v0", "PileOn4x1-v0", "StealThePile-v0", "StealThePile2p-v0"]
)


def move(state):
    return random_actions(state.legal_action_mask, np.random.default_rng(0))


@each_env
def test_an_env_has_the_names_of_pgx(batch_of, env_id):
    batch, env = batch_of(env_id), pj.make(f"pilegym:{env_id}")
    assert (env.id, env.version) == (env_id, "v0")
    state = batch.init(batch.keys(0))
    state = batch.step(state.replace(_step_count=batch.repeat(7)), move(state))
    assert (state._step_count == 8).all()
    assert np.array_equal(batch.compile(env.observe)(state), state.observation)
    with pytest.raises(ValueError, match="seat must be a whole number"):
        env.observe(state, env.num_players)


@each_env
@pytest.mark.parametrize("flag", ["terminated", "truncated"])
def test_a_game_that_the_caller_has_ended_stays_so_until_a_reset(batch_of, env_id, flag):
    batch = batch_of(env_id)
    start, chosen = batch.init(batch.keys(0)), np.arange(batch.size) % 2 == 0
    stopped = start.replace(**{flag: chosen})
    after = batch.step(stopped, move(start))
    assert getattr(after, flag)[chosen].all()
    assert np.array_equal(after.step_count, ~chosen)
    assert np.array_equal((after.observation == start.observation).all(1), chosen)
    assert not after.rewards[chosen].any()

    resumed = batch.step(after.replace(**{flag: np.zeros_like(chosen)}), move(after))
    assert (resumed.step_count[chosen] == 1).all()
    dealt = batch.auto_reset(stopped, move(start), batch.keys(1))
    assert not dealt.step_count[chosen].any()
    dealt = dealt.replace(**{flag: getattr(dealt, flag)})  # the old game's flag ends no new one
    assert (batch.step(dealt, move(dealt)).step_count[chosen] == 1).all()


def test_either_of_two_players_can_move_twice_running(batch_of):
    batch = batch_of("StealThePile-v0")
    state, players = batch.init(batch.keys(0)), []
    for _ in range(17):
        players.append(state.current_player[0])
        state = batch.step(state, move(state))
    assert players == [0, 1] * 4 + [1, 0] * 4 + [0]


def test_every_env_runs_under_shard_map_in_a_loop_as_on_one_device():
    code = """
import jax, numpy as np
jax.config.update("jax_num_cpu_devices", 2)
import pilegym.envs.jax as pj

mesh, split = jax.sharding.Mesh(jax.devices(), "games"), jax.P("games")
keys = np.arange(8, dtype=np.uint32).reshape(4, 2)

def sharded(function):
    return jax.shard_map(jax.vmap(function), mesh=mesh, in_specs=split, out_specs=split)

def looping(start, step):
    def play(given, key):
        def one(state, _):
            return step(state, state.legal_action_mask.argmax(), key), None
        return jax.lax.scan(one, start(given), length=3)[0]
    return play

for env_id, options, cards in [
    ("PileOn-v0", {"ranks": 2, "spaces": 1}, (3, 4)),
    ("PileOn-v0", {"ranks": 14, "capacity": 8, "compact": True, "mask": "useful"}, (16, 8)),
    ("PileOn4x1-v0", {"table_size": 9}, (5, 4)),
    ("StealThePile-v0", {"history": True}, (52,)),
    ("StealThePile4p-v0", {}, (52,)),
]:
    env = pj.make(env_id, **options)
    jax.eval_shape(sharded(looping(env.init, env.step)), keys, keys)
    given = np.zeros((4, *cards), int)
    jax.eval_shape(sharded(looping(env.init_from, pj.auto_reset(env))), given, keys)

env = pj.make("PileOn-v0", ranks=2, spaces=1)
play = looping(env.init, pj.auto_reset(env))
states = [jax.jit(each(play))(keys, keys) for each in (sharded, jax.vmap)]
print(len(states[0].rewards.devices()), jax.tree.all(jax.tree.map(np.array_equal, *states)))
"""
    assert python(code).strip() == "2 True"
