"""Batch size, threads, memory and start-up: python benchmarks/scaling.py (Linux)"""

import functools
import multiprocessing
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import players
from timing import Stopwatch, print_table, ratios, short, steps_per_second, with_spread

IDS = ("PileOn-v0", "StealThePile-v0")
SIZES = (4096, 40_000, 400_000)
# The action is a legal one: after a forfeit no opponent moves, and its kernels stay uncompiled.
FIRST_STEP = """
import gymnasium
env = gymnasium.make("pilegym:{}")
env.step(env.reset(seed=0)[1]["action_mask"].argmax())
"""


def speed(env_id):
    cases = {
        (player, games, threads): (functools.partial(player, threads=threads), env_id, games)
        for games in SIZES
        for player in (players.batch, players.limit)
        for threads in (1, 2)
    }
    rates = {key: each[0] for key, each in steps_per_second(cases, 15, 0.4).items()}

    def cells(player, games):
        one, two = rates[player, games, 1], rates[player, games, 2]
        return with_spread([1e9 / rate for rate in one]), with_spread(ratios(two, one))

    return [
        [env_id, f"{games:,}", *cells(players.batch, games), *cells(players.limit, games)]
        for games in SIZES
    ]


def resident_bytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()


def memory(env_id, games):
    """Bytes a game after warming up, and the growth over ten million more steps."""
    next(players.batch(Stopwatch(), env_id, 2))
    before = resident_bytes()
    moves = players.batch(Stopwatch(), env_id, games)
    for _ in range(6):
        next(moves)
    warm = resident_bytes()
    for _ in range(10_000_000 // games):
        next(moves)
    growth = resident_bytes() - warm
    return [env_id, f"{games:,}", f"{(warm - before) / games:,.0f}", f"{growth / 1024:,.0f}"]


def seconds_for(*arguments, copies=1, cache):
    environment = os.environ | {"NUMBA_CACHE_DIR": cache}
    started = time.perf_counter()
    command = [sys.executable, *arguments]
    for process in [
        subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL) for _ in range(copies)
    ]:
        assert process.wait() == 0
    return time.perf_counter() - started


def start_up():
    with tempfile.TemporaryDirectory() as cache:
        run = functools.partial(seconds_for, cache=cache)
        yield ["`pilegym --help`", with_spread([run("-m", "pilegym", "--help") for _ in range(5)])]
        for env_id in IDS:
            code = "-c", FIRST_STEP.format(env_id)
            yield [f"{env_id}: first step ever, compiling", short(run(*code))]
            yield [f"{env_id}: first step later on", with_spread([run(*code) for _ in range(5)])]
            yield [f"{env_id}: 8 processes at once, all done", short(run(*code, copies=8))]


def main():
    header = ["env", "games", "ns a step", "speed-up on two threads", "limit, ns", "its speed-up"]
    print_table(header, [row for env_id in IDS for row in speed(env_id)])
    # A new process for each, so that no case inherits another's heap
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        rows = pool.starmap(memory, [(env_id, games) for env_id in IDS for games in SIZES], 1)
    print_table(["env", "games", "bytes a game", "growth over 10M steps, KiB"], rows)
    print_table(["start-up", "seconds"], list(start_up()))


if __name__ == "__main__":
    main()
