"""Remake the data that the suite ships.

python benchmarks/suite_data.py references        the scores that count as 0 and as 1
python benchmarks/suite_data.py ship NAME FOLDER  a finished results folder, as a baseline
"""

import argparse
import csv
import gzip
import shutil

import numpy as np
from scipy import stats

from pilegym import agents
from pilegym.train import evaluate, suite
from pilegym.train.suite.folders import BASELINES, CURVES, locate, read_folder


def mean_score(task, name, seeds):
    """The mean on the test set over the players' random choices, with its standard error."""
    agent = agents.load(task, name)
    runs = [evaluate(task, agent, seed=seed, batch_size=8000).games for seed in range(seeds)]
    means = [games["score"].mean() for run in runs for games in run.values()]
    return f"{name} {np.mean(means):.4f} ± {stats.sem(means):.4f} ({seeds} seeds)"


def references(_):
    for task in suite.TASKS:
        if task.startswith("PileOn"):
            print(task, mean_score(task, "random", 100), flush=True)
        else:
            print(task, mean_score(task, "random", 50), mean_score(task, "ppo", 10), flush=True)


def ship(args):
    """Keep the final results with every move, and only the scores of the earlier points."""
    results = read_folder(args.folder, suite.TASKS)
    for steps in suite.CURVE:
        results.scores(suite.TASKS, steps)  # refuses holes
    shutil.rmtree(BASELINES / args.name, ignore_errors=True)
    (BASELINES / args.name).mkdir(parents=True)
    stored = list(csv.reader(CURVES.read_text().splitlines()))[1:] if CURVES.exists() else []
    rows = [row for row in stored if row[0] != args.name]
    for point, result in sorted(results.points.items()):
        if point.steps == suite.STEPS:
            text = (locate(args.folder) / point.file_name).read_bytes()
            (BASELINES / args.name / f"{point.file_name}.gz").write_bytes(
                gzip.compress(text, mtime=0)
            )
        elif point.steps in suite.CURVE:
            rows.append([args.name, *point, round(result.score, 6)])
    with CURVES.open("w", newline="") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(["baseline", "task", "seed", "steps", "score"])
        table.writerows(sorted(rows, key=lambda row: row[0]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    commands.add_parser("references").set_defaults(run=references)
    shipping = commands.add_parser("ship")
    shipping.add_argument("name", choices=["mlp", "relational", "sb3"])
    shipping.add_argument("folder")
    shipping.set_defaults(run=ship)
    arguments = parser.parse_args()
    arguments.run(arguments)
