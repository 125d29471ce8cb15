"""Batch size, threads and memory: python benchmarks/scaling.py (Linux)"""

import functools
import resource
from pathlib import Path

import players
from timing import Stopwatch, fresh_process, print_table, ratios, steps_per_second, with_spread

PLAIN, COMPACT = "PileOn-v0", "PileOnCompact-v0"
IDS = (PLAIN, COMPACT, "PileOn26x3-v0", "StealThePile-v0")
SIZES = (4096, 40_000, 400_000)


def speed(games):
    """By id: the time of a step, the gain from a second thread, and that over the plain form."""
    cases = {
        (env_id, threads): (functools.partial(players.batch, threads=threads), env_id, games)
        for env_id in IDS
        for threads in (1, 2)
    }
    rates = {key: each[0] for key, each in steps_per_second(cases, 11, 0.2).items()}
    return {
        env_id: [
            with_spread([1e9 / rate for rate in rates[env_id, 1]]),
            with_spread(ratios(rates[env_id, 2], rates[env_id, 1])),
            with_spread(ratios(rates[COMPACT, 1], rates[PLAIN, 1])) if env_id == COMPACT else "",
        ]
        for env_id in IDS
    }


def dealing():
    """The time of a solvable deal, and the gain from a second thread."""
    cases = {threads: (players.dealer, "PileOn13x2-v0", threads) for threads in (1, 2)}
    one, two = (rates[0] for rates in steps_per_second(cases, 11, 0.2).values())
    return [with_spread([1e6 / rate for rate in one]), with_spread(ratios(two, one))]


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
    return [f"{(warm - before) / games:,.0f}", f"{growth / 1024:,.0f}"]


def main():
    rows = []
    for games in SIZES:
        for env_id, cells in speed(games).items():
            with fresh_process() as fresh:  # so that no case inherits another's heap
                held = fresh.submit(memory, env_id, games).result()
            rows.append([env_id, f"{games:,}", *cells, *held])
    header = ["env", "games", "ns a step", "gain from 2 threads", "gain over PileOn-v0"]
    print_table([*header, "bytes a game", "growth, KiB"], rows)
    print_table(["µs a deal of PileOn13x2-v0", "gain from 2 threads"], [dealing()])


if __name__ == "__main__":
    main()
