"""An evaluation as one self-contained HTML page."""

import base64
import html
import json
from collections.abc import Callable, Iterator
from pathlib import Path
from string import Template

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from ...envs.core.arrays import Array
from ...envs.games import PILE_ON
from ..episodes.matches import Columns
from ..io import plots
from ..io.files import write_atomically
from .evaluation import Evaluation
from .tables import Table, headline, tables


def write_report(evaluation: Evaluation, path: Path) -> None:
    summary = evaluation.summary
    first, *others = map(_table, tables(summary))
    scores, *spreads = (_picture(*each) for each in _figures(evaluation))
    page = Template(Path(__file__).with_name("report.html").read_text(encoding="utf-8"))
    filled = page.substitute(
        title="Pile-On" if summary["game"] == PILE_ON.name else "Steal the Pile",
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
    if opponent is None:
        ceiling = summary["solvable"]["mean"]
        yield "Win rates. The dashed line is the ceiling.", _bars(evaluation, "win_rate", ceiling)
        yield (
            "When solvable deals were thrown away: the first move after which no win was left.",
            _spreads(games, "losing move", lambda each: each["losing_move"]),
        )
        yield (
            "How much longer the wins were than the shortest ones.",
            _spreads(games, "moves above the shortest", lambda each: each["excess_moves"]),
        )
    else:
        even = 1 / summary["options"]["players"]
        yield "Win shares. The dashed line is an even share.", _bars(evaluation, "win_share", even)
        yield (
            f"Cards at the end of a game against {opponent}.",
            _spreads(games, "cards", lambda each: each["cards"]),
        )


def _bars(evaluation: Evaluation, figure_name: str, reference: float) -> Figure:
    results = evaluation.summary["results"]
    rows = [row for row in results if row["opponent"] == results[0]["opponent"]]
    means, lows, highs = (
        np.array([row[figure_name][key] for row in rows]) for key in ("mean", "low", "high")
    )
    figure, axes = plots.new_figure(0.8 + 0.36 * len(rows))
    errors = np.abs([means - lows, highs - means])
    colours = [f"C{index}" for index in range(len(rows))]
    axes.barh(range(len(rows)), means, 0.6, xerr=errors, color=colours, capsize=3)
    axes.set_yticks(range(len(rows)), [_short(row["agent"]) for row in rows])
    axes.invert_yaxis()
    axes.axvline(reference, color="0.35", linestyle="--", linewidth=1)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(axis="x", color="0.92")
    return figure


def _spreads(games: dict[str, Columns], label: str, pick: Callable[[Columns], Array]) -> Figure:
    figure, axes = plots.new_figure(3.0)
    lines, names = [], []
    for index, (agent, columns) in enumerate(games.items()):
        values = pick(columns)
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
