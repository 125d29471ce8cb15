"""The charts of a comparison. They are made and saved under `STYLE`."""

import itertools
import textwrap
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator, PercentFormatter

from ..io.tables import Summary
from .tables import STATISTICS, Row, described, short_name

STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a label is never a formula
    "text.usetex": False,
    "pdf.fonttype": 42,  # journals refuse the default, Type 3
    "svg.fonttype": "none",
    "font.size": 8,
    "savefig.dpi": 300,
    "figure.constrained_layout.use": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.titlesize": "medium",
    "grid.color": "0.92",
    "lines.linewidth": 1.2,
    "lines.markersize": 3.5,
}
_WIDTH = 7  # inches, of a page's text
_MARKERS = "os^Dvp*"  # for print without colour


def overview(summary: Summary, note: str = "") -> Figure:
    """The headline and each task's score: as learning curves if any agent has one."""
    agents = summary["agents"]
    labels = [textwrap.fill(described(each), 45) for each in agents]
    if "tasks" not in summary:  # two results files
        scores = [each["score"] | {"value": each["score"]["mean"]} for each in agents]
        return _interval_chart(labels, {"share of games won": scores})
    tasks, statistic = summary["tasks"], STATISTICS[summary["headline"]]
    rows = [list(row) for row in np.array_split(range(len(tasks)), 1 + (len(tasks) > 3))]
    mosaic: Any = [[-1, -1, *row, *"." * (len(rows[0]) - len(row))] for row in rows]
    figure = Figure((_WIDTH, 2.9 + 0.17 * -(-len(agents) // 3)))
    panels = figure.subplot_mosaic(mosaic, sharex=True)
    has_curves = any(each["steps"] and len(each["curve"]) > 1 for each in agents)
    for column, axes in panels.items():
        for index, each in enumerate(agents):
            steps = [point["steps"] for point in each["curve"]]
            points = [p if column < 0 else p["tasks"][column] for p in each["curve"]]
            if not has_curves:
                _band(axes, index, [index], points[-1:])
            elif each["steps"]:
                _band(axes, index, steps, points)
            else:  # it does not learn
                _band(axes, index, [0, summary["steps"]], points * 2, marker="", linestyle="--")
        title = f"{summary['protocol']}: {statistic}" if column < 0 else short_name(tasks[column])
        axes.set_title(title)
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.xaxis.set_major_locator(MaxNLocator(3, steps=[1, 5, 10]))
        axes.yaxis.set_major_locator(MaxNLocator(6 if column < 0 else 4, steps=[1, 2, 5, 10]))
        axes.set_ylim(top=max(axes.get_ylim()[1], 0.02))  # or a task that nobody wins looks noisy
        if not has_curves:
            axes.set(xticks=[], xlim=(-0.7, len(agents) - 0.3))
    label = "steps" if has_curves else f"at {summary['steps']:,} steps"
    panels[-1].set(xlabel=label, ylabel="normalised score")
    if note:
        figure.supxlabel(textwrap.fill(note, 135), size="small", color="0.35")
    return _with_legend(figure, labels)


def charts(summary: Summary) -> Iterator[tuple[str, Figure]]:
    """Each chart of the HTML page, with its caption."""
    yield "Scores on the test sets, with 95% intervals.", overview(summary)
    if "tasks" not in summary:
        return
    agents = summary["agents"]
    labels = [textwrap.fill(described(each), 45) for each in agents]
    estimates = {name: [each[key] for each in agents] for key, name in STATISTICS.items()}
    caption = "Over all tasks and seeds, with 95% intervals. A smaller gap is better."
    yield caption, _interval_chart(labels, estimates)
    if pairs := summary["improvement"]:
        versus = [textwrap.fill(f"{pair['agent']} over {pair['over']}", 45) for pair in pairs]
        figure = _interval_chart(versus, {"probability of improvement": pairs}, "0.3")
        figure.axes[0].axvline(0.5, color="0.35", linestyle="--", linewidth=1)
        yield "How likely a run of the first is to beat a run of the second on a task.", figure
    figure = Figure((_WIDTH, 3.2))
    axes = figure.add_subplot(xlabel="normalised score", ylabel="share of runs above it")
    for index, each in enumerate(agents):
        profile = {key: ends or itertools.repeat(None) for key, ends in each["profile"].items()}
        points = [
            dict(zip(profile, at, strict=True)) for at in zip(*profile.values(), strict=False)
        ]
        _band(axes, index, summary["thresholds"], points, marker="")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    yield "Performance profiles, with pointwise 95% bands.", _with_legend(figure, labels)


def _interval_chart(labels: Sequence[str], columns: Row, ink: str = "") -> Figure:
    figure = Figure((_WIDTH, 0.7 + 0.3 * len(labels)))
    panels = figure.subplots(1, len(columns), sharey=True, squeeze=False)[0]
    for axes, (name, estimates) in zip(panels, columns.items(), strict=True):
        for row, each in enumerate(estimates):
            axes.plot(each["value"], row, "|", color=ink or f"C{row}", markersize=13, mew=1.5)
            if each["low"] is not None:
                axes.hlines(row, each["low"], each["high"], ink or f"C{row}", lw=9, alpha=0.4)
        axes.set_yticks(range(len(labels)), labels)
        axes.set(xlabel=name, ylim=(len(labels) - 0.5, -0.5))
    return figure


def _band(axes: Axes, index: int, x: Sequence[float], points: Sequence[Row], **style: Any) -> None:
    """An agent's line in its band. A single point gets a bar."""
    value, low, high = (
        np.array([p[key] for p in points], float) for key in ("value", "low", "high")
    )
    style.setdefault("marker", _MARKERS[index % len(_MARKERS)])
    axes.plot(x, value, color=(ink := f"C{index}"), **style)
    if len(x) == 1:
        axes.vlines(x, low, high, ink, linewidth=4, alpha=0.35)
    else:
        axes.fill_between(x, low, high, color=ink, alpha=0.18, linewidth=0)


def _with_legend(figure: Figure, labels: Sequence[str]) -> Figure:
    columns = 3 if max(map(len, labels)) < 36 else 2
    lines, blank = figure.axes[0].lines, [""] * len(labels)
    legend = figure.legend(lines, blank, loc="outside upper center", ncols=columns, frameon=False)
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set_text(label)  # only now, since Matplotlib 3.9 drops a label that begins with _
    return figure
