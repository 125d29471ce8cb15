"""Timing players by turns, so that a drift in the machine's speed reaches them all alike."""

import multiprocessing
import os
import statistics
import time
from concurrent.futures import ProcessPoolExecutor


class Stopwatch:
    seconds = 0.0

    def __enter__(self):
        self._started = time.perf_counter()

    def __exit__(self, *_):
        self.seconds += time.perf_counter() - self._started


def fresh_process():
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


def keep_to_one_core():
    """So that all that is compared, in later processes too, meets the same core's speed."""
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})


def steps_per_second(cases, rounds, seconds):
    """For each named `(player, *arguments)`, its rates in each round: without and with choosing."""
    running = {}
    for name, (player, *arguments) in cases.items():
        choosing = Stopwatch()
        running[name] = player(choosing, *arguments), choosing
        for _ in range(3):  # compiles and warms up
            next(running[name][0])
    rates = {name: ([], []) for name in cases}
    for _ in range(rounds):
        for name, (moves, choosing) in running.items():
            steps, choosing.seconds, started = 0, 0.0, time.perf_counter()
            while (elapsed := time.perf_counter() - started) < seconds:
                steps += next(moves)
            rates[name][0].append(steps / (elapsed - choosing.seconds))
            rates[name][1].append(steps / elapsed)
    return rates


def short(number):
    for size, letter in ((1e6, "M"), (1e3, "k"), (1, "")):
        if number >= size or size == 1:
            return f"{float(f'{number / size:.3g}'):g}{letter}"
    raise AssertionError


def with_spread(values):
    """The median, with the lowest and the highest."""
    return f"{short(statistics.median(values))} ({short(min(values))} to {short(max(values))})"


def ratios(ours, theirs):
    return [a / b for a, b in zip(ours, theirs, strict=True)]


def print_table(header, rows):
    for cells in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(cells), "|")
    print()
