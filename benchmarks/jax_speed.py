"""The JAX envs beside Pgx's 2048, with resets included: python benchmarks/jax_speed.py

Each env plays a batch of games with random legal actions, in one loop over `auto_reset`. The
actions are recorded first and then played again, so that choosing them is not timed.
"""

import argparse
import time

import numpy as np
from timing import keep_to_one_core, print_table, ratios, with_spread

PEER = "Pgx 2048"
IDS = [
    "PileOn-v0",
    "PileOnCompact-v0",
    "PileOn13x2-v0",
    "PileOn26x3-v0",
    "StealThePile-v0",
    "StealThePile2p-v0",
    "StealThePile4p-v0",
]


def replay(env, step, games, steps):
    """A function that plays `steps` recorded steps in each of the games."""
    import jax

    @jax.jit
    def play(state, actions, keys, first, last):
        def one_step(index, state):
            return jax.vmap(step)(state, actions[index], keys[index])

        # The loop carries the whole state, so each observation and mask is really written.
        return jax.lax.fori_loop(first, last, one_step, state)

    state = start = jax.jit(jax.vmap(env.init))(jax.random.split(jax.random.key(0), games))
    keys = jax.random.split(jax.random.key(1), (steps, games))
    actions, random = np.zeros((steps, games), np.int32), np.random.default_rng(0)
    for index in range(steps):
        mask = np.asarray(state.legal_action_mask)
        actions[index] = (mask * random.integers(1, 2**16, mask.shape, np.uint16)).argmax(1)
        state = play(state, actions, keys, index, index + 1)
    return lambda: jax.block_until_ready(play(start, actions, keys, 0, steps))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ids", nargs="*", default=IDS)
    parser.add_argument("--games", type=int, default=1024)
    parser.add_argument("--steps", type=int, default=48)
    parser.add_argument("--rounds", type=int, default=7)
    given = parser.parse_args()
    keep_to_one_core()  # before JAX starts its threads
    import jax
    import pgx
    from pgx.experimental import auto_reset

    import pilegym.envs.jax as pj

    peer = pgx.make("2048")
    cases = {name: (env := pj.make(name), pj.auto_reset(env)) for name in given.ids}
    cases[PEER] = peer, auto_reset(peer.step, peer.init)
    plays = {name: replay(*case, given.games, given.steps) for name, case in cases.items()}
    # On the CPU, the process's own time leaves out whatever else the machine is doing.
    clock = time.process_time if jax.default_backend() == "cpu" else time.perf_counter
    rates = {name: [] for name in plays}
    for _ in range(given.rounds):
        for name, play in plays.items():
            started = clock()
            play()
            rates[name].append(given.games * given.steps / (clock() - started))
    rows = [
        [name, with_spread(rate), with_spread(ratios(rate, rates[PEER]))]
        for name, rate in rates.items()
    ]
    print_table([f"env, on {jax.default_backend()}", "steps a second", f"times {PEER}"], rows)


if __name__ == "__main__":
    main()
