"""Remake the data that the suite ships. `record` and `ship` go on from where they stopped.

python benchmarks/suite_data.py references                    the scores that count as 0 and 1
python benchmarks/suite_data.py record tips results/tips      or random, or rollout
python benchmarks/suite_data.py record beam results/beam --guides results/relational
python benchmarks/suite_data.py ship NAME FOLDER              a folder's finished tasks

The default protocol is frontier-v1.
"""

import argparse
import csv
import gzip
import io
import json
import tempfile
from pathlib import Path

import numpy as np
from scipy import stats

from pilegym import agents
from pilegym.train import Evaluation, evaluate, suite
from pilegym.train.io.files import write_atomically
from pilegym.train.suite.folders import OMITTED, read_file, read_folder, save
from pilegym.train.suite.protocol import Point, check_tasks
from pilegym.train.suite.sources import BASELINES, read_curves, result_files

BEAM_BUDGET = 16
SEEDS = {"random": 3, "tips": 3, "rollout": 1}  # these do not learn, so their scores hardly vary
LARGEST_WHOLE = 48_000  # bytes of a shipped Pile-On file that keeps its lost games


def mean_score(task, name, seeds):
    """The mean on the test set over the players' random choices, with its standard error."""
    agent = agents.load(task, name)
    runs = [evaluate(task, agent, seed=seed, batch_size=8000).games for seed in range(seeds)]
    means = [games["score"].mean() for run in runs for games in run.values()]
    return f"{name} {np.mean(means):.4f} ± {stats.sem(means):.4f} ({seeds} seeds)"


def references(_, task):
    if task.startswith("PileOn"):
        print(task, mean_score(task, "random", 100), flush=True)
    else:
        print(task, mean_score(task, "random", 50), mean_score(task, "ppo", 10), flush=True)


def record(args, task):
    """An agent that does not learn, or `beam` with the final weights of each seed's run."""
    for seed in args.seed or range(SEEDS.get(args.name, suite.SEEDS)):
        point, agent = Point(task, seed, suite.STEPS if args.name == "beam" else 0), args.name
        if (args.folder / point.file_name).exists():
            continue
        if args.name == "beam":
            if not (args.guides / point.file_name).exists():
                print(f"{point}: its guide has not finished")
                continue
            weights = (
                args.guides / "runs" / task / f"seed-{seed}" / f"steps-{point.steps}.safetensors"
            )
            agent = agents.beam(weights, BEAM_BUDGET)
        score = suite.record(args.folder, task, agent, seed=seed, steps=point.steps)
        print(f"{point}: normalised score {score:.3f}", flush=True)


def without_losses(path):
    """A file's wins, which alone need a proof, and its first game, so that it is never empty."""
    header, entry = map(json.loads, path.read_text().splitlines())
    whole, point = read_file(path)
    ((_, games),) = whole.games.items()
    kept = np.union1d(np.flatnonzero(games["score"]), [0])
    header["deals"] = entry["games"] = ",".join(map(str, games["deal"][kept]))
    entry |= {key: [entry[key][row] for row in kept] for key in ("moves", "scores")}
    share = len(kept) / len(games["deal"])  # so that the means a game stay those of all games
    entry["effort"] = {key: round(total * share) for key, total in entry["effort"].items()}
    with tempfile.TemporaryDirectory() as folder:
        part = Path(folder, "part.jsonl")
        part.write_text(f"{json.dumps(header)}\n{json.dumps(entry)}\n")
        omitted = {OMITTED: len(games["deal"]) - len(kept)}
        save(Evaluation.load(part), point, part, whole.extra["settings"], True, **omitted)
        return part.read_bytes()


def ship(args, task):
    """Keep the final results with every move, and only the scores of the earlier points."""
    target = BASELINES / args.name
    results = read_folder(args.folder, [task]) if result_files(args.folder, [task]) else None
    ends = {point.steps for point in results.points} if results else {suite.STEPS}
    curve = sorted(ends) if ends in ({0}, {suite.STEPS}) else suite.CURVE
    seeds = range(SEEDS.get(args.name, suite.SEEDS))
    points = [Point(task, seed, steps) for seed in seeds for steps in curve]
    if missing := [point for point in points if not results or point not in results.points]:
        return print(f"{task}: not shipped, since it lacks {missing[0]}")
    finals = [point for point in points if point.steps == curve[-1]]
    if len(result_files(target, [task])) == len(finals) and not args.overwrite:
        return print(f"{task}: shipped already")
    rows = [row for row in read_curves() if row[:2] != [args.name, task]]
    rows += [[args.name, *p, round(results.points[p].score, 6)] for p in points if p not in finals]
    table = io.StringIO()
    header = ["baseline", "task", "seed", "steps", "score"]
    csv.writer(table, lineterminator="\n").writerows([header, *sorted(rows, key=lambda r: r[:2])])
    write_atomically(BASELINES / "curves.csv", table.getvalue())
    for point in finals:
        packed = gzip.compress((args.folder / point.file_name).read_bytes(), mtime=0)
        if len(packed) > LARGEST_WHOLE and task.startswith("PileOn"):
            packed = gzip.compress(without_losses(args.folder / point.file_name), mtime=0)
        write_atomically(target / f"{point.file_name}.gz", packed)
    size = sum(path.stat().st_size for path in result_files(target, [task]))
    return print(f"{task}: shipped {size:,} bytes")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    commands = parser.add_subparsers(required=True)
    for run in (references, record, ship):
        command = commands.add_parser(run.__name__)
        command.set_defaults(run=run)
        command.add_argument("--protocol", choices=suite.PROTOCOLS, default="frontier-v1")
        command.add_argument("--task", action="append", help="Take only this task.")
        if run is not references:
            command.add_argument("name")
            command.add_argument("folder", type=Path)
        if run is record:
            command.add_argument("--seed", type=int, action="append", help="Take only this seed.")
            command.add_argument("--guides", type=Path, default=Path("results/relational"))
        if run is ship:
            command.add_argument("--overwrite", action="store_true")
    arguments = parser.parse_args()
    for each in check_tasks(arguments.task, arguments.protocol):
        arguments.run(arguments, each)
