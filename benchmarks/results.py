"""The tables and curves of docs/results.md: python benchmarks/results.py PART

The parts `seeds` and `exploit` train agents into --runs, or go on with those that are there.
"""

import argparse
from pathlib import Path

from timing import print_table

from pilegym import agents
from pilegym.train import evaluate, make_config, resume, train, train_seeds
from pilegym.train.benchmark.tables import show, tables
from pilegym.train.io import plots
from pilegym.train.runs.folder import RunFolder

STEAL = "steal-the-pile"
SEED_RUN_STEPS = {"pile-on": 24 * 8192, STEAL: 24 * 16384}
IMAGES = Path(__file__).parent.parent / "docs" / "images"


def pile_on(_runs):
    summary = evaluate("pile-on", agents.names("pile-on")).summary
    for table in tables(summary)[:2]:
        print_table(table.header, table.rows)


def presets(_runs):
    names, rows = ["greedy", "tips", "ppo"], []
    for env_id, options in {
        "PileOnThreeSpaces-v0": {"spaces": 3},
        "PileOnOneSpace-v0": {"spaces": 1},
        "PileOnSmall-v0": {"ranks": 9},
    }.items():
        summary = evaluate("pile-on", names, **options).summary
        rates = [result["win_rate"] for result in summary["results"]] + [summary["solvable"]]
        rows.append([f"`{env_id}`", *(show(rate, ".1%") for rate in rates)])
    print_table(["preset", *names, "ceiling"], rows)


def share(agent, opponent, players, deals=None):
    summary = evaluate(STEAL, agent, opponents=opponent, players=players, deals=deals).summary
    return show(summary["results"][0]["win_share"], ".3f")


def steal_the_pile(_runs):
    names = ["random", "greedy", "counting", "ppo"]
    rows = [[name, *(share(name, "counting", players) for players in (2, 4))] for name in names]
    print_table(["against `counting`", "2 players", "4 players"], rows)
    rows = [
        [str(players), f"{1 / players:.3f}", share("ppo", "counting", players, 10_000 // players)]
        for players in (3, *range(5, 13))
    ]
    print_table(["players", "even share", "ppo against `counting`"], rows)


def search(_runs):
    rows = [
        [agent, opponent, share(agent, opponent, 2, 2000), share(agent, opponent, 4, 500)]
        for agent, opponent in (("ismcts", "counting"), ("ppo", "ismcts"))
    ]
    print_table(["agent", "at a table of", "2 players", "4 players"], rows)


def exploit(runs):
    rows = []
    for target in ("counting", "ppo"):
        folder = runs / f"against-{target}"
        if folder.exists():
            resume(folder)
        else:
            against = {"opponents": [target], "validation_opponent": target}
            train(make_config(STEAL, f"{STEAL}-short", **against), folder, progress=True)
        rows.append([target, share(folder, target, 2)])
    print_table(["frozen agent", "win share of a fresh agent trained against it"], rows)


def seeds(runs):
    rows = []
    for game, figure, style in (("pile-on", "win_rate", ".1%"), (STEAL, "win_share", ".3f")):
        figure_runs = {}
        for policy in ("shared", "mlp"):
            steps = SEED_RUN_STEPS[game]
            sizes = {"steps": steps, "checkpoint_every": steps // 4, "validation_deals": 500}
            config = make_config(game, policy=policy, **sizes)
            folder = runs / f"{game}-{policy}"
            folders = train_seeds(config, range(3), folder, resuming=True, progress=True)
            opponents = "counting" if game == STEAL else None
            summary = evaluate(game, folder, opponents=opponents, deals=2000).summary
            each = ", ".join(format(r[figure]["mean"], style) for r in summary["results"])
            rows.append([game, policy, each, show(summary["across_runs"][0]["score"], style)])
            for run in folders:
                checkpoint = RunFolder(run).load()
                figure_runs[f"{policy}, {run.name}"] = checkpoint.history
        curves = plots.learning_curves(figure_runs, checkpoint.baselines)
        (IMAGES / f"{game}-seeds.png").write_bytes(plots.as_bytes(curves, "png"))
    print_table(["game", "policy", "seeds 0, 1, 2", "mean across runs"], rows)


PARTS = {part.__name__: part for part in (pile_on, presets, steal_the_pile, search, exploit, seeds)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=PARTS)
    parser.add_argument("--runs", type=Path, default=Path("runs/results"))
    given = parser.parse_args()
    PARTS[given.part](given.runs)
