"""The planning agents' wins at each budget: python benchmarks/planning.py

It prints a table and draws docs/images/planning.png, from the first deals of each set.
"""

from pathlib import Path

from matplotlib.figure import Figure
from timing import print_table

from pilegym.train import evaluate
from pilegym.train.io.tables import show

SETS = {"pile-on-v1": 500, "pile-on-hard-v1": 250}
BUDGETS = (1, 4, 16, 64, 256)
PICTURE = Path(__file__).parents[1] / "docs" / "images" / "planning.png"


def main():
    figure, rows = Figure(figsize=(8, 3.4), dpi=130, layout="constrained"), []
    panels = figure.subplots(1, 2, sharey=True)
    for axes, (name, deals) in zip(panels, SETS.items(), strict=True):
        for agent in ("rollout", "beam"):
            percents = []
            for budget in BUDGETS:
                summary = evaluate("pile-on", agent, set=name, deals=deals, budget=budget).summary
                (result,) = summary["results"]
                won, steps = result["share_of_solvable"], result["simulated_steps"]
                percents.append(100 * won["mean"])
                rows.append([name, agent, str(budget), show(won, ".1%"), f"{steps:,.0f}"])
            axes.semilogx(BUDGETS, percents, "o-", markersize=4, label=agent)
        axes.set(title=f"{name}, first {deals} deals", xlabel="budget", ylim=(0, 104))
        axes.set_xticks(BUDGETS, map(str, BUDGETS))
        axes.minorticks_off()
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(axis="y", color="0.92")
    panels[0].set_ylabel("% of solvable deals won")
    panels[0].legend(frameon=False, loc="lower right")
    figure.savefig(PICTURE)
    print_table(["set", "agent", "budget", "solvable won", "simulated steps a game"], rows)


if __name__ == "__main__":
    main()
