"""How long a process takes to its first step: python benchmarks/startup.py"""

import functools
import os
import subprocess
import sys
import tempfile
import time

from timing import print_table, short, with_spread

# The action is a legal one: after a forfeit no opponent moves, and its kernels stay uncompiled.
FIRST_STEP = """
import gymnasium
env = gymnasium.make("pilegym:{}")
env.step(env.reset(seed=0)[1]["action_mask"].argmax())
"""


def seconds_for(*arguments, copies=1, cache):
    environment = os.environ | {"NUMBA_CACHE_DIR": cache}
    started = time.perf_counter()
    command = [sys.executable, *arguments]
    for process in [
        subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL) for _ in range(copies)
    ]:
        assert process.wait() == 0
    return time.perf_counter() - started


def starts(env_id):
    run = functools.partial(seconds_for, "-c", FIRST_STEP.format(env_id))
    with tempfile.TemporaryDirectory() as cache, tempfile.TemporaryDirectory() as other:
        cold = [run(cache=cache), run(cache=other, copies=8)]
        warm = with_spread([run(cache=cache) for _ in range(5)])
        return [env_id, *map(short, cold), warm, short(run(cache=cache, copies=8))]


def main():
    header = ["seconds", "empty cache", "8 at once", "full cache", "8 at once"]
    print_table(header, [starts("PileOn-v0"), starts("StealThePile-v0")])
    helps = [seconds_for("-m", "pilegym", "--help", cache="") for _ in range(5)]
    print(f"`pilegym --help` takes {with_spread(helps)} seconds.")


if __name__ == "__main__":
    main()
