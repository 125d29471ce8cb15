"""The tables and the pictures of docs/results.md: python benchmarks/results.py [PART]"""

import argparse
import tempfile
from pathlib import Path

from timing import print_table

from pilegym import agents
from pilegym.agents.tracks import TRACKS
from pilegym.train import evaluate, exploit, make_config, train
from pilegym.train.io.tables import show
from pilegym.train.suite import baselines, compare
from pilegym.train.suite.tables import paper_tables

STEAL = "steal-the-pile"
ORDER = ("relational", "pqn", "mlp", "sb3", "beam", "rollout", "tips", "random")
IMAGES = Path(__file__).parents[1] / "docs" / "images"


def by_track(game):
    """The name and the track of each shipped agent."""
    shipped = [(name, agents.load(game, name).track) for name in agents.names(game)]
    return sorted(shipped, key=lambda each: [*TRACKS].index(each[1]))


def suite():
    for protocol, picture in {"frontier-v1": "frontier.png", "suite-v1": "suite.png"}.items():
        comparison = compare(*sorted(baselines(protocol), key=ORDER.index), protocol=protocol)
        print(comparison.headline, end="\n\n")
        by_task = next(table for table in comparison.tables if table.header[0] == "task")
        for _, header, rows in (paper_tables(comparison.summary)[0], by_task):
            print_table(header, [[f"`{name}`", *cells] for name, *cells in rows])
        comparison.write_report(IMAGES / picture, overwrite=True)


def pile_on():
    rows = []
    for name, track in by_track("pile-on"):
        results = (evaluate("pile-on", name, set=each) for each in (None, "pile-on-hard-v1"))
        rates = [show(result.summary["results"][0]["win_rate"], ".1%") for result in results]
        rows.append([f"`{name}`", track, *rates])
    print_table(["agent", "track", "main set", "hard set"], rows)


def steal_the_pile():
    def share(agent, opponent, players):
        if agent == "ismcts" and (opponent, players) != ("counting", 2):  # each takes minutes
            return ""
        summary = evaluate(STEAL, agent, opponents=opponent, players=players).summary
        return show(summary["results"][0]["win_share"], ".3f")

    tables = {
        "against `counting`": ("counting", 2),
        "against `ppo`": ("ppo", 2),
        "against three `counting`": ("counting", 4),
    }
    rows = [
        [f"`{name}`", track, *(share(name, *table) for table in tables.values())]
        for name, track in by_track(STEAL)
    ]
    print_table(["agent", "track", *tables], rows)


def exploitability():
    def share(agent, size):
        return f"{exploit(f'StealThePile{size}-v0', agent).win_share:.4f}"

    rows = [
        [f"`{name}`", track, share(name, "Tiny"), share(name, "Small")]
        for name, track in by_track(STEAL)
        if name != "ismcts"  # its probabilities are only estimates
    ]
    with tempfile.TemporaryDirectory() as folder:
        run = train(make_config(STEAL, "selfplay-tiny"), folder)
        rows.append(["a run of `--config selfplay-tiny`", "reward", share(run, "Tiny"), ""])
    print_table(["agent", "track", "Tiny", "Small"], rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (suite, pile_on, steal_the_pile, exploitability)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=parts, help="The default is all of them.")
    for name in [chosen] if (chosen := parser.parse_args().part) else parts:
        parts[name]()
