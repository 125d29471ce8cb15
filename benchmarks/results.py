"""The tables and curves of docs/results.md: python benchmarks/results.py PART

The part `seeds` trains agents into --runs, or goes on with those that are there.
"""

import argparse
from pathlib import Path

from timing import print_table

from pilegym import agents
from pilegym.agents.tracks import TRACKS
from pilegym.train import evaluate, make_config, train_seeds
from pilegym.train.benchmark.printout import tables
from pilegym.train.io import plots
from pilegym.train.runs.folder import RunFolder
from pilegym.train.tables import show

STEAL = "steal-the-pile"
SEED_RUN_STEPS = {"pile-on": 16 * 8192, STEAL: 24 * 16384}
IMAGES = Path(__file__).parent.parent / "docs" / "images"


def by_track(game):
    return sorted(agents.names(game), key=lambda name: [*TRACKS].index(who(game, name)[1]))


def who(game, name):
    return [name, agents.load(game, name).track]


def pile_on(_runs):
    names = by_track("pile-on")
    main, hard = (evaluate("pile-on", names, set=s).summary for s in (None, "pile-on-hard-v1"))
    rows = [
        [
            *who("pile-on", one["agent"]),
            *(show(rate, ".1%") for rate in (one["win_rate"], one["share_of_solvable"])),
            show(other["win_rate"], ".1%"),
        ]
        for one, other in zip(main["results"], hard["results"], strict=True)
    ]
    print_table(["agent", "track", "main set", "its solvable deals", "hard set"], rows)
    for table in [*tables(main)[1:3], tables(main)[-1], tables(hard)[-1]]:
        print_table(table.header, table.rows)


def presets(_runs):
    names = ["greedy", "tips", "ppo-reward", "ppo", "student"]
    tried = {"`PileOnThreeSpaces-v0`": {"spaces": 3}, "`PileOnSmall-v0`": {"ranks": 9}}
    results = [
        evaluate("pile-on", names, deals=range(1, 2501), **options).summary["results"]
        for options in tried.values()
    ]
    rows = [
        [*who("pile-on", name), *(show(row["win_rate"], ".1%") for row in own)]
        for name, *own in zip(names, *results, strict=True)
    ]
    print_table(["agent", "track", *tried], rows)


def share(agent, opponent, players, deals=None):
    summary = evaluate(STEAL, agent, opponents=opponent, players=players, deals=deals).summary
    return show(summary["results"][0]["win_share"], ".3f")


def steal_the_pile(_runs):
    names = [name for name in by_track(STEAL) if name != "ismcts"]
    summary = evaluate(STEAL, names).summary
    two = {(row["agent"], row["opponent"]): row["win_share"] for row in summary["results"]}
    rated = {row["agent"]: row["rating"] for row in summary["ratings"]}
    rows = [
        [
            *who(STEAL, name),
            *(show(two[name, opponent], ".3f") for opponent in ("counting", "ppo")),
            share(name, "counting", 4),
            show(rated[name], ".0f"),
        ]
        for name in names
    ]
    header = ["against `counting`", "against `ppo`", "against three `counting`", "rating"]
    print_table(["agent", "track", *header], rows)
    networks = ["ppo", "selfplay"]
    rows = [
        [str(n), f"{1 / n:.3f}", *(share(name, "counting", n, 10_000 // n) for name in networks)]
        for n in (3, *range(5, 13))
    ]
    print_table(
        ["players", "even share", *("{} ({})".format(*who(STEAL, n)) for n in networks)], rows
    )


def search(_runs):
    rows = [
        [*who(STEAL, agent), opponent, share(agent, opponent, 2), share(agent, opponent, 4, 500)]
        for agent, opponent in (("ismcts", "counting"), ("ppo", "ismcts"), ("selfplay", "ismcts"))
    ]
    print_table(["agent", "track", "at a table of", "2 players", "4 players"], rows)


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
            track = summary["results"][0]["track"]
            rows.append(
                [game, policy, track, each, show(summary["across_runs"][0]["score"], style)]
            )
            for run in folders:
                checkpoint = RunFolder(run).load()
                figure_runs[f"{policy}, {run.name}"] = checkpoint.history
        curves = plots.learning_curves(figure_runs, checkpoint.baselines)
        (IMAGES / f"{game}-seeds.png").write_bytes(plots.as_bytes(curves, "png"))
    print_table(["game", "policy", "track", "seeds 0, 1, 2", "mean across runs"], rows)


PARTS = {part.__name__: part for part in (pile_on, presets, steal_the_pile, search, seeds)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=PARTS)
    parser.add_argument("--runs", type=Path, default=Path("runs/results"))
    given = parser.parse_args()
    PARTS[given.part](given.runs)
