"""The planning agents' wins against their work: python benchmarks/planning.py

It prints a table and draws docs/images/planning.png, from the first deals of each set.
"""

from pathlib import Path

from matplotlib.figure import Figure
from timing import print_table

from pilegym.train import evaluate

SETS = {"pile-on-v1": 500, "pile-on-hard-v1": 250}
BUDGETS = {"rollout": (1, 4, 16, 64, 256, 1024), "beam": (1, 4, 16, 64, 256)}
PICTURE = Path(__file__).parents[1] / "docs" / "images" / "planning.png"
HEADER = ["set", "deals", "agent", "budget", "solvable won", "steps", "evaluations"]


def measure(name, deals, agent, budget):
    """A row of the table, and its point in the picture."""
    (result,) = evaluate("pile-on", agent, set=name, deals=deals, budget=budget).summary["results"]
    won, steps = result["share_of_solvable"], result["simulated_steps"]
    row = [
        name,
        f"{result['games']:,}",
        agent,
        str(budget),
        "{mean:.2%} ({low:.1%} to {high:.1%})".format(**won),
        f"{steps:,.0f}",
        f"{result['network_evaluations'] or 0:,.0f}",
    ]
    return row, (steps, 100 * won["mean"])


def main():
    figure, rows = Figure(figsize=(8, 3.6), dpi=130, layout="constrained"), []
    panels = figure.subplots(1, 2, sharex=True, sharey=True)
    for axes, (name, deals) in zip(panels, SETS.items(), strict=True):
        for agent, budgets in BUDGETS.items():
            found, points = zip(*(measure(name, deals, agent, n) for n in budgets), strict=True)
            rows += found
            axes.plot(*zip(*points, strict=True), "o-", markersize=4, label=agent)
            # Of the budgets that win the same deals, only the lowest is named.
            lowest = {at[1]: (at, n) for at, n in zip(points[::-1], budgets[::-1], strict=True)}
            for point, budget in lowest.values():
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
