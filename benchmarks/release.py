"""Today's batch envs beside those of an earlier commit: python benchmarks/release.py [REVISION]"""

import argparse
import functools
import time

import gymnasium
import numpy as np
import revisions
from timing import print_table, ratios, with_spread

CASES = [
    ("PileOn-v0", 4096, {}),
    ("PileOn-v0", 4096, {"mask": "useful"}),
    ("PileOn-v0", 40_000, {}),
    ("StealThePile-v0", 4096, {"opponents": "random"}),
    ("StealThePile-v0", 4096, {"opponents": "counting"}),
    ("StealThePile-v0", 4096, {"players": 5}),
]


def _timed_steps(env_id, games, **options):
    """Plays at random, and yields the processor time of each step."""
    from pilegym.agents.uniform import choose_uniformly

    env, generator = gymnasium.make_vec(env_id, games, **options), np.random.default_rng(0)
    results = env.reset(seed=0)
    while True:
        actions = choose_uniformly(
            results[-1]["action_mask"], generator.integers(2**63, size=games)
        )
        started = time.process_time()
        results = env.step(actions)
        yield time.process_time() - started


@functools.lru_cache(maxsize=1)
def _warm(env_id, games, **options):
    steps = _timed_steps(env_id, games, **options)
    for _ in range(5):
        next(steps)
    return steps


def _rate(env_id, games, options, seconds):
    steps, count, spent = _warm(env_id, games, **options), 0, 0.0
    while spent < seconds:
        count, spent = count + games, spent + next(steps)
    return count / spent


def compare(ours, other, case, rounds=61, seconds=0.02):
    """Table cells for one case, run by turns in two executors: both rates, and their ratio."""
    rates = [
        [each.submit(_rate, *case, seconds).result() for each in (ours, other)]
        for _ in range(rounds)
    ]
    first, second = zip(*rates, strict=True)
    return [with_spread(first), with_spread(second), with_spread(ratios(first, second))]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("revision", nargs="?", default=revisions.RELEASE)
    revision = parser.parse_args().revision
    revisions.keep_to_one_core()
    rows = []
    with revisions.process() as today, revisions.process(revision) as then:
        for case in CASES:
            env_id, games, options = case
            name = ", ".join([env_id, *(f"{key}={value}" for key, value in options.items())])
            rows.append([name, f"{games:,}", *compare(today, then, case)])
    print_table(["env", "games", "steps a second", f"at {revision}", "ratio"], rows)


if __name__ == "__main__":
    main()
