"""Random legal play in our envs and in the peers.

Each player is a generator that makes some moves and yields how many. It makes every choice inside
`with choosing`, so that the env's own time can be told from the time spent choosing.
"""

import random

import gymnasium
import numba
import numpy as np

from pilegym.agents.uniform import choose_uniformly
from pilegym.envs import simulator, steal_the_pile_v0

GAMES = 4096


def _pick(mask):
    return int(random.choice(mask.nonzero()[0]))


def single(choosing, env_id):
    env = gymnasium.make(env_id)
    _, info = env.reset(seed=0)
    while True:
        for _ in range(200):
            with choosing:
                action = _pick(info["action_mask"])
            _, _, terminated, truncated, info = env.step(action)
            if terminated or truncated:
                _, info = env.reset()
        yield 200


def taxi(choosing):
    return single(choosing, max(name for name in gymnasium.registry if name.startswith("Taxi-")))


def _turns(choosing, env):
    env.reset(seed=0)
    while True:
        moves = 0
        for _ in env.agent_iter():
            observation, _, terminated, truncated, _ = env.last()
            action = None
            if not (terminated or truncated):
                with choosing:
                    action = _pick(observation["action_mask"])
                moves += 1
            env.step(action)
        env.reset()
        yield moves


def steal_the_pile(choosing):
    return _turns(choosing, steal_the_pile_v0.env())


def leduc(choosing):
    import pettingzoo

    return _turns(choosing, pettingzoo.make("aec", "classic/leduc_holdem-v4"))


def dealer(_choosing, env_id, threads):
    env = gymnasium.make_vec(env_id, GAMES, threads=threads)
    env.reset(seed=0)
    while True:
        env.reset()
        yield GAMES


def _random_batch(choosing, env):
    games, generator = env.num_envs, np.random.default_rng(0)
    _, infos = env.reset(seed=0)
    moving = games
    while True:
        with choosing:
            actions = choose_uniformly(infos["action_mask"], generator.integers(2**63, size=games))
        _, _, terminated, truncated, infos = env.step(actions)
        yield moving
        with choosing:  # a step that only deals a new game costs time, but is no move
            moving = games - np.count_nonzero(terminated | truncated)


def batch(choosing, env_id, games=GAMES, **options):
    return _random_batch(choosing, gymnasium.make_vec(env_id, games, **options))


def all_seats(choosing):
    return _random_batch(choosing, steal_the_pile_v0.vector_env(GAMES))


def weighted_pool(choosing, env_id):
    env = gymnasium.make_vec(env_id, GAMES)
    env.set_deals(range(100_001, 200_001), np.random.default_rng(0).random(100_000))
    return _random_batch(choosing, env)


def simulated(choosing, env_id):
    """The first eight moves of some games, again and again. Ended ones are not counted."""
    sim, generator = simulator(env_id), np.random.default_rng(0)
    dealt = sim.reset(GAMES, seed=0)
    first_masks = sim.observe(dealt)[1]
    while True:
        states, masks, moving = dealt, first_masks, GAMES
        for _ in range(8):
            with choosing:
                actions = choose_uniformly(masks, generator.integers(2**63, size=GAMES))
            states, _, ended = sim.step(states, actions)
            _, masks = sim.observe(states)
            yield moving
            moving = GAMES - np.count_nonzero(ended)


def restored(_choosing, env_id, **options):
    env = gymnasium.make_vec(env_id, GAMES, **options)
    env.reset(seed=0)
    states = env.get_state()
    while True:
        _shown = env.set_state(states)  # held until the next, as a loop holds a step's results
        yield GAMES


def cartpole(choosing):
    env = gymnasium.make_vec("CartPole-v1", GAMES, "vector_entry_point")
    generator = np.random.default_rng(0)
    env.reset(seed=0)
    moving = GAMES
    while True:
        with choosing:
            actions = generator.integers(2, size=GAMES)
        _, _, terminated, truncated, _ = env.step(actions)
        yield moving
        with choosing:
            moving = GAMES - np.count_nonzero(terminated | truncated)


@numba.njit(nogil=True)
def _fill(array, value):
    flat = array.reshape(-1)
    for index in range(len(flat)):
        flat[index] = value


def limit(_choosing, env_id):
    """No game at all: only writes arrays like those that a step returns, in two sets by turns."""
    engine = gymnasium.make_vec(env_id, GAMES).engine
    sets = [engine.reset(0), engine.observe()]
    while True:
        for *arrays, infos in sets:
            for array in (*arrays, *infos.values()):
                _fill(array, 0)
            yield GAMES


def open_spiel(choosing, name):
    import pyspiel

    game = pyspiel.load_game(name)
    while True:
        state, moves = game.new_initial_state(), 0
        while not state.is_terminal():
            if state.is_chance_node():  # dealing is the env's work
                state.apply_action(random.choice(state.chance_outcomes())[0])
                continue
            state.observation_tensor()
            legal = state.legal_actions()
            with choosing:
                action = random.choice(legal)
            state.apply_action(action)
            moves += 1
        yield moves


def uno(choosing):
    import rlcard

    env = rlcard.make("uno", {"seed": 0})
    while True:
        (state, _), moves = env.reset(), 0
        while not env.is_over():
            with choosing:
                action = random.choice(list(state["legal_actions"]))
            state, _ = env.step(action)
            moves += 1
        yield moves


def pgx_leduc(choosing):
    import jax
    import pgx
    from pgx.experimental import auto_reset

    env = pgx.make("leduc_holdem")
    step = jax.jit(jax.vmap(auto_reset(env.step, env.init)))

    @jax.jit
    def choose(key, masks):
        key, for_actions, for_deals = jax.random.split(key, 3)
        actions = jax.random.categorical(for_actions, jax.numpy.log(masks.astype(float)))
        return key, actions, jax.random.split(for_deals, GAMES)

    key = jax.random.PRNGKey(0)
    state = jax.jit(jax.vmap(env.init))(jax.random.split(key, GAMES))
    while True:
        with choosing:
            key, actions, keys = jax.block_until_ready(choose(key, state.legal_action_mask))
        state = jax.block_until_ready(step(state, actions, keys))
        yield GAMES
