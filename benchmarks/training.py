"""The trainer beside the release's, with the default settings, in processor time on one core.

`speed` takes about a minute. `target` trains until each game's target on validation, which takes
about a quarter of an hour for each seed, and keeps finished runs in --runs.
"""

import argparse
import contextlib
import csv
import statistics
import tempfile
import time
from pathlib import Path

import revisions
from timing import print_table, ratios, short, with_spread

TARGETS = {"pile-on": 0.78, "steal-the-pile": 0.59}
CODES = {revisions.RELEASE: revisions.RELEASE, "today": None}
STEPS, ROUNDS = 16_384, 3


def history(run):
    with (run / "progress.csv").open() as file:
        return [{name: float(cell) for name, cell in row.items()} for row in csv.DictReader(file)]


def steps_per_second(game):
    from pilegym.train import make_config, train

    with tempfile.TemporaryDirectory() as folder:
        (row,) = history(train(make_config(game, steps=STEPS, validation_deals=1), folder))
    return row["steps"] / row["cpu_seconds"]


def arithmetic_limit(game):
    """Steps a second if nothing but the matrix products took time, at the core's best rate."""
    import torch
    from torch.utils.flop_counter import FlopCounterMode

    with FlopCounterMode(display=False) as counter:
        steps_per_second(game)
    torch.set_num_threads(1)
    matrix, seconds = torch.randn(512, 512), []
    for _ in range(50):
        started = time.process_time()
        matrix @ matrix
        seconds.append(time.process_time() - started)
    return 2 * 512**3 / min(seconds) / (counter.get_total_flops() / STEPS)


def speed(given):
    rows = []
    with revisions.process(revisions.RELEASE) as old, revisions.process() as new:
        for game in TARGETS:
            limits = [code.submit(arithmetic_limit, game).result() for code in (old, new)]
            rounds = [
                [code.submit(steps_per_second, game).result() for code in (old, new)]
                for _ in range(ROUNDS)
            ]
            rates = list(zip(*rounds, strict=True))
            for name, own, limit in zip(CODES, rates, limits, strict=True):
                share, gain = statistics.median(own) / limit, ratios(own, rates[0])
                figures = with_spread(own), f"{statistics.median(gain):.2f}", short(limit)
                rows.append([game, name, *figures, f"{share:.0%}"])
    print_table(["game", "code", "steps a second", "ratio", "arithmetic limit", "share"], rows)


def reach_target(game, seed, run):
    """The first checkpoint at the game's target, or None if the run ends short of it."""
    from pilegym.train import make_config, resume, train
    from pilegym.train.run_folder import RunFolder

    def reached():
        rows = history(run) if (run / "progress.csv").exists() else []
        return next((row for row in rows if row["validation"] >= TARGETS[game]), None)

    def save_and_check(*arguments):  # the release has no callback
        save(*arguments)
        if reached():
            raise StopIteration

    if not reached():
        steps_per_second(game)  # compiles
        save, RunFolder.save = RunFolder.save, save_and_check
        with contextlib.suppress(StopIteration):
            resume(run) if run.exists() else train(make_config(game, seed=seed), run)
    return reached()


def target(given):
    rows = []
    for game in TARGETS:
        for name in given.code or CODES:
            for seed in range(given.seeds):
                with revisions.process(CODES[name]) as code:
                    run = given.runs / f"{name}-{game}-{seed}"
                    row = code.submit(reach_target, game, seed, run).result()
                figures = (f"{row[key]:,.0f}" if row else "-" for key in ("steps", "cpu_seconds"))
                rows.append([f"{game} to {TARGETS[game]}", name, str(seed), *figures])
    print_table(["target", "code", "seed", "steps", "processor seconds"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=("speed", "target"), nargs="?", default="speed")
    parser.add_argument("--runs", type=Path, default=Path("runs/training"))
    parser.add_argument("--seeds", type=int, default=1, help="Train this many seeds to the target.")
    parser.add_argument("--code", choices=CODES, action="append", help="Train only this code.")
    given = parser.parse_args()
    {"speed": speed, "target": target}[given.part](given)
