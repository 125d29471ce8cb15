"""The charts of a comparison over the suite."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter

from ..io import plots

Row = Mapping[str, Any]


def charts(summary: Row) -> Iterator[tuple[str, Figure]]:
    """Each chart with its caption."""
    agents = summary["agents"]
    names = [plots.label(each["agent"]) for each in agents]
    labels = [f"{name} ({each['track']})" for name, each in zip(names, agents, strict=True)]

    figure, panels = _panels(1, 2, 0.8 + 0.35 * len(agents))
    for axes, key in zip(panels, ("IQM", "optimality gap"), strict=True):
        _intervals(axes, labels, [each[key.lower().replace(" ", "_")] for each in agents])
        axes.set_xlabel(key)
    yield "Over all tasks and seeds, with 95% intervals. A smaller gap is better.", figure

    if pairs := summary["improvement"]:
        figure, axes = plots.new_figure(0.8 + 0.35 * len(pairs))
        versus = [
            f"{plots.label(pair['agent'])} over {plots.label(pair['over'])}" for pair in pairs
        ]
        _intervals(axes, versus, pairs, "0.3")
        axes.axvline(0.5, color="0.35", linestyle="--", linewidth=1)
        axes.set(xlim=(-0.02, 1.02), xlabel="probability of improvement")
        yield "How likely a run of the first is to beat a run of the second on a task.", figure

    figure, axes = plots.new_figure()
    for each in agents:
        _band(axes, summary["thresholds"], each["profile"])
    axes.set(xlabel="normalised score", ylabel="share of runs above it")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    yield "Performance profiles, with pointwise 95% bands.", _with_legend(figure, labels)

    if any(len(each["curve"]) > 1 for each in agents):
        figure, axes = plots.new_figure()
        by_task, panels = _panels(-(-len(summary["tasks"]) // 3), min(3, len(summary["tasks"])), 2)
        for each in agents:
            curve = {key: [point[key] for point in each["curve"]] for key in each["curve"][0]}
            _band(axes, curve["steps"], curve, marker=".")
            for panel, scores in zip(panels, np.transpose(curve["by_task"]), strict=False):
                panel.plot(curve["steps"], scores, marker=".")
        for panel, task in zip(panels, summary["tasks"], strict=False):
            panel.set_title(task, size="medium")
        for panel in panels[len(summary["tasks"]) :]:
            panel.remove()
        for panel in (axes, *by_task.axes):
            panel.set(xlim=(0, None), xlabel="steps")
            panel.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.set_ylabel("IQM of the normalised score")
        yield "Learning curves on the test sets, with 95% bands.", _with_legend(figure, labels)
        yield "The mean normalised score on each task.", _with_legend(by_task, labels)


def _panels(rows: int, columns: int, height: float) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(7, rows * height), layout="constrained")
    for axes in figure.subplots(rows, columns, sharey=True, squeeze=False).flat:
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(color="0.92")
    return figure, figure.axes


def _intervals(axes: Axes, labels: Sequence[str], estimates: Sequence[Row], ink: str = "") -> None:
    for row, each in enumerate(estimates):
        axes.plot(each["value"], row, "|", color=ink or f"C{row}", markersize=15, mew=1.5)
        if each["low"] is not None:
            axes.hlines(row, each["low"], each["high"], ink or f"C{row}", linewidth=11, alpha=0.4)
    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(len(labels) - 0.5, -0.5)


def _band(axes: Axes, x: Sequence[float], estimate: Row, marker: str = "") -> None:
    (line,) = axes.plot(x, estimate["value"], marker=marker)
    low, high = (np.array(estimate[end], float) for end in ("low", "high"))  # None draws nothing
    axes.fill_between(x, low, high, color=line.get_color(), alpha=0.15, linewidth=0)
    axes.grid(color="0.92")


def _with_legend(figure: Figure, labels: Sequence[str]) -> Figure:
    figure.legend(figure.axes[0].lines, labels, loc="outside upper center", ncols=2, frameon=False)
    return figure
