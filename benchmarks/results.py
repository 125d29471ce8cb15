"""The tables and the picture of docs/results.md: python benchmarks/results.py PART"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from timing import print_table

from pilegym import agents
from pilegym.agents.tracks import TRACKS
from pilegym.train import evaluate, exploit, make_config, train
from pilegym.train.io.tables import show
from pilegym.train.suite import compare

STEAL = "steal-the-pile"
BASELINES = ("relational", "mlp", "sb3")
PICTURE = Path(__file__).parents[1] / "docs" / "images" / "suite.png"


def by_track(game):
    """The name and the track of each shipped agent."""
    shipped = [(name, agents.load(game, name).track) for name in agents.names(game)]
    return sorted(shipped, key=lambda each: [*TRACKS].index(each[1]))


def suite():
    comparison = compare(*BASELINES)
    for table in comparison.tables[:3]:
        print_table(table.header, table.rows)
    summary = comparison.summary
    figure = Figure(figsize=(9, 3.8), dpi=130, layout="constrained")
    tasks = summary["tasks"]
    mosaic = [["IQM", "IQM", *row] for row in (tasks[:3], tasks[3:])]
    panels = figure.subplot_mosaic(mosaic, sharex=True, sharey=True)
    for agent in summary["agents"]:
        curve = {key: [point[key] for point in agent["curve"]] for key in agent["curve"][0]}
        panels["IQM"].plot(curve["steps"], curve["value"], ".-", label=agent["agent"])
        panels["IQM"].fill_between(curve["steps"], curve["low"], curve["high"], alpha=0.2, lw=0)
        for task, scores in zip(tasks, np.transpose(curve["by_task"]), strict=True):
            panels[task].plot(curve["steps"], scores, ".-")
    for name, axes in panels.items():
        axes.set_title("IQM over tasks and seeds" if name == "IQM" else name, size="medium")
        axes.set_xticks([0, 500_000, 1_000_000], ["0", "500k", "1M"])
        axes.set_yticks([0, 0.5, 1])
        axes.tick_params(labelleft=True)
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(color="0.92")
    panels["IQM"].set(xlabel="steps", ylabel="normalised score")
    panels["IQM"].legend(frameon=False, loc=(0.55, 0.48))
    figure.savefig(PICTURE)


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
    parser.add_argument("part", choices=parts)
    parts[parser.parse_args().part]()
