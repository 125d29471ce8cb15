"""Figures for run folders and reports. They use no pyplot state and need no screen."""

import io
from collections.abc import Mapping, Sequence

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .tables import printable


def new_figure(height: float = 3.6) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(7, height), dpi=130, layout="constrained")
    axes = figure.add_subplot()
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_axisbelow(True)
    return figure, axes


def label(name: str) -> str:
    """The end of a user's name for an agent, which Matplotlib will not read as a formula."""
    return printable(name if len(name) <= 24 else f"…{name[-23:]}").replace("$", r"\$")


def as_bytes(figure: Figure, kind: str) -> bytes:
    stream = io.BytesIO()
    with matplotlib.rc_context({"svg.hashsalt": "pilegym"}):
        figure.savefig(stream, format=kind, metadata={"Date": None} if kind == "svg" else None)
    return stream.getvalue()


def learning_curve(
    history: Sequence[Mapping[str, float]], baselines: Mapping[str, float]
) -> Figure:
    figure, axes = new_figure()
    steps = [row["steps"] / 1e6 for row in history]
    axes.plot(steps, [row["validation"] for row in history], marker=".", label="this run")
    for (name, score), style in zip(baselines.items(), ("--", ":", "-."), strict=False):
        axes.axhline(score, color="0.35", linestyle=style, linewidth=1, label=label(name))
    axes.set(xlabel="million steps", ylabel="share of validation games won")
    axes.set_xlim(left=0)
    axes.grid(axis="y", color="0.92")
    figure.legend(loc="outside right upper", frameon=False)
    return figure
