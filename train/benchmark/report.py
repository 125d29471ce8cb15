"""An evaluation as one self-contained HTML page."""

import base64
import html
import json
from collections.abc import Iterator
from pathlib import Path
from string import Template
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from ...envs.core.arrays import Array
from ..io import plots
from ..io.files import write_atomically
from ..tasks import find_task
from .evaluation import Evaluation
from .tables import Table, headline, main_results, tables


def write_report(evaluation: Evaluation, path: Path) -> None:
    summary = evaluation.summary
    first, *others = map(_table, tables(summary))
    scores, *spreads = (_picture(*each) for each in _figures(evaluation))
    page = Template(Path(__file__).with_name("report.html").read_text(encoding="utf-8"))
    filled = page.substitute(
        title=find_task(summary["game"]).title,
        headline=html.escape(headline(summary)),
        body="\n".join([first, scores, *others, *spreads]),
        version=html.escape(summary["pilegym"]),
        data=html.escape(json.dumps(summary, indent=2)),
    )
    write_atomically(path, filled)


def _table(table: Table) -> str:
    def row(tag: str, cells: list[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    rows = "\n".join([row("th", table.header), *(row("td", cells) for cells in table.rows)])
    return f'<h2>{html.escape(table.title)}</h2>\n<div class="wide"><table>{rows}</table></div>'


def _picture(caption: str, figure: Figure) -> str:
    data = base64.b64encode(plots.as_bytes(figure, "svg")).decode()
    caption = html.escape(caption)
    image = f'<img alt="{caption}" src="data:image/svg+xml;base64,{data}">'
    return f"<figure>{image}<figcaption>{caption}</figcaption></figure>"


def _figures(evaluation: Evaluation) -> Iterator[tuple[str, Figure]]:
    summary = evaluation.summary
    opponent = summary["results"][0]["opponent"]
    games = {agent: each for (agent, rival), each in evaluation.games.items() if rival == opponent}
    task = find_task(summary["game"])
    meaning, reference = task.reference(summary) or (None, None)
    caption = f"{task.score.replace('_', ' ').capitalize()}s"
    caption += f" against {opponent}." if opponent else "."
    caption += f" The dashed line is {meaning}." if meaning else ""
    yield caption, _bars(main_results(summary), task.score, reference)
    for column, label, caption in task.spreads:
        yield caption, _spreads({agent: each[column] for agent, each in games.items()}, label)


def _bars(rows: list[dict[str, Any]], score: str, reference: float | None) -> Figure:
    means, lows, highs = (
        np.array([row[score][key] for row in rows], float) for key in ("mean", "low", "high")
    )
    figure, axes = plots.new_figure(0.8 + 0.36 * len(rows))
    errors = np.abs([means - lows, highs - means])
    colours = [f"C{index}" for index in range(len(rows))]
    axes.barh(range(len(rows)), means, 0.6, xerr=errors, color=colours, capsize=3)
    axes.set_yticks(range(len(rows)), [_short(row["agent"]) for row in rows])
    axes.invert_yaxis()
    if reference is not None:
        axes.axvline(reference, color="0.35", linestyle="--", linewidth=1)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(axis="x", color="0.92")
    return figure


def _spreads(games: dict[str, Array], label: str) -> Figure:
    figure, axes = plots.new_figure(3.0)
    lines, names = [], []
    for index, (agent, values) in enumerate(games.items()):
        if (values >= 0).any():
            lines.append(axes.ecdf(values[values >= 0], color=f"C{index}"))
            names.append(_short(agent))
    axes.set(xlabel=label, ylabel="share of games up to here")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(color="0.92")
    if lines:
        figure.legend(lines, names, loc="outside right upper", frameon=False)
    return figure


def _short(name: str) -> str:
    return plots.literal(name if len(name) <= 28 else f"…{name[-27:]}")
