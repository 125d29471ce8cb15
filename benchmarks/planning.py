"""The planning agents' wins against their work: python benchmarks/planning.py

It prints a table and draws docs/images/planning.png, from the first deals of each set.
"""

import time
from pathlib import Path

from matplotlib.figure import Figure
from timing import print_table

from pilegym.train import evaluate

SETS = {"pile-on-v1": 500, "pile-on-hard-v1": 250}
BUDGETS = {"rollout": (1, 4, 16, 64, 256, 1024), "beam": (1, 4, 16, 64, 256)}
PICTURE = Path(__file__).parents[1] / "docs" / "images" / "planning.png"
HEADER = ["set", "deals", "agent", "budget", "solvable won", "steps", "evaluations", "ms"]


def measure(name, deals, agent, budget):
    """A row of the table, and its point in the picture."""
    started = time.process_time()
    (result,) = evaluate("pile-on", agent, set=name, deals=deals, budget=budget).summary["results"]
    milliseconds = 1000 * (time.process_time() - started) / result["games"]
    won, steps = result["share_of_solvable"], result["simulated_steps"]
    row = [
        name,
        f"{result['games']:,}",
        agent,
        str(budget),
        "{mean:.2%} ({low:.1%} to {high:.1%})".format(**won),
        f"{steps:,.0f}",
        f"{result['network_evaluations'] or 0:,.0f}",
        f"{milliseconds:.1f}",
    ]
    return row, (steps, 100 * won["mean"])


def main():
    evaluate("pile-on", list(BUDGETS), deals=2)  # compiles
    figure, rows = Figure(figsize=(8, 3.6), dpi=130, layout="constrained"), []
    for axes, (name, deals) in zip(figure.subplots(1, 2, sharey=True), SETS.items(), strict=True):
        for agent, budgets in BUDGETS.items():
            found, points = zip(*(measure(name, deals, agent, n) for n in budgets), strict=True)
            rows += found
            axes.plot(*zip(*points, strict=True), "o-", markersize=4, label=agent)
            # Budgets that change nothing share a point, which gets the lowest.
            for point, budget in dict(zip(points[::-1], budgets[::-1], strict=True)).items():
                shift = {"xytext": (4, -10), "textcoords": "offset points"}
                axes.annotate(budget, point, fontsize=8, color="0.35", **shift)
        axes.set(title=f"{name}, first {deals} deals", xscale="log")
        axes.set_xlabel("simulated steps a game")
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(axis="y", color="0.92")
    figure.axes[0].set_ylabel("% of solvable deals won")
    figure.axes[0].legend(title="points show the budget", frameon=False, loc="lower right")
    figure.savefig(PICTURE)
    print_table(HEADER, rows)


if __name__ == "__main__":
    main()
