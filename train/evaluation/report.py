"""Reports as self-contained HTML pages, and an evaluation's charts."""

import base64
import html
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from string import Template
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from ...agents.tracks import TRACKS
from ...envs.core.arrays import Array
from ..games.registry import find_task
from ..io import plots
from ..io.files import write_atomically
from ..io.tables import Summary, TextTable, main_results, printable
from .printout import headline, tables
from .summary import Games

Part = str | TextTable | tuple[str, Figure]  # a paragraph, a table, or a caption and its chart


def write_report(summary: Summary, games: Games, path: Path) -> None:
    first, *others = tables(summary)
    scores, *spreads = _charts(summary, games)
    used = {row["track"] for row in (*summary["results"], *summary["ratings"])}
    notes = [
        "Compare an agent with those of its own track. A user's policy has the track that its "
        "author declared.",
        *(f"{track}: {meaning}" for track, meaning in TRACKS.items() if track in used),
    ]
    warnings = [f"Warning: {each}" for each in summary["warnings"]]
    write_page(
        path,
        f"{find_task(summary['game']).title} benchmark",
        f"{headline(summary)}. Measured with pilegym {summary['pilegym']}.",
        [*warnings, first, scores, *others, *spreads, *notes],
        summary,
    )


def write_page(
    path: Path, title: str, headline: str, parts: Iterable[Part], data: Any = None
) -> None:
    """`data` is shown at the end as JSON. All text is escaped."""
    body = list(map(_element, parts))
    if data is not None:
        text = html.escape(json.dumps(data, indent=2))
        body.append(f"<details><summary>All metrics as JSON</summary><pre>{text}</pre></details>")
    page = Template(Path(__file__).with_name("page.html").read_text(encoding="utf-8"))
    texts = {"title": _escaped(title), "headline": _escaped(headline)}
    write_atomically(path, page.substitute(texts, body="\n".join(body)))


def _escaped(text: str) -> str:
    return html.escape(printable(text))


def _element(part: Part) -> str:
    if isinstance(part, str):
        kind = ' class="warning"' if part.startswith("Warning:") else ""
        return f"<p{kind}>{_escaped(part)}</p>"
    if isinstance(part, TextTable):
        rows = "\n".join([_row("th", part.header), *(_row("td", cells) for cells in part.rows)])
        return f'<h2>{_escaped(part.title)}</h2>\n<div class="wide"><table>{rows}</table></div>'
    caption, data = _escaped(part[0]), base64.b64encode(plots.as_bytes(part[1], "svg")).decode()
    image = f'<img alt="{caption}" src="data:image/svg+xml;base64,{data}">'
    return f"<figure>{image}<figcaption>{caption}</figcaption></figure>"


def _row(tag: str, cells: list[str]) -> str:
    return "<tr>" + "".join(f"<{tag}>{_escaped(cell)}</{tag}>" for cell in cells) + "</tr>"


def _charts(summary: Summary, games: Games) -> Iterator[tuple[str, Figure]]:
    """Each with its caption. The chart of the scores comes first."""
    task, opponent = find_task(summary["game"]), summary["results"][0]["opponent"]
    meaning, reference = task.reference(summary) or (None, None)
    caption = f"{task.score.replace('_', ' ').capitalize()}s"
    caption += f" against {opponent}." if opponent else "."
    caption += f" The dashed line is {meaning}." if meaning else ""
    yield caption, _bars(main_results(summary), task.score, reference)
    if len({row["opponent"] for row in summary["results"]}) > 1:
        caption = "Cross-play: blue where the row does better than an even share, red where worse."
        yield caption, _heat_map(summary, task.score, 1 / task.seats(summary["options"]))
    main = {agent: columns for (agent, other), columns in games.items() if other == opponent}
    for key, (label, caption) in task.spreads.items():
        if values := {agent: columns[key] for agent, columns in main.items() if key in columns}:
            yield caption, _spreads(values, label)


def _bars(rows: list[dict[str, Any]], score: str, reference: float | None) -> Figure:
    means, lows, highs = (
        np.array([row[score][key] for row in rows], float) for key in ("mean", "low", "high")
    )
    figure, axes = plots.new_figure(0.8 + 0.36 * len(rows))
    errors = np.abs([means - lows, highs - means])
    colours = [f"C{index}" for index in range(len(rows))]
    axes.barh(range(len(rows)), means, 0.6, xerr=errors, color=colours, capsize=3)
    axes.set_yticks(range(len(rows)), [_with_track(row) for row in rows])
    axes.invert_yaxis()
    if reference is not None:
        axes.axvline(reference, color="0.35", linestyle="--", linewidth=1)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(axis="x", color="0.92")
    return figure


def _heat_map(summary: Summary, score: str, even: float) -> Figure:
    results = summary["results"]
    agents = {row["agent"]: _with_track(row) for row in results}
    opponents = list(dict.fromkeys(row["opponent"] for row in results))
    shares = np.array([row[score]["mean"] for row in results]).reshape(len(agents), -1)
    reach = max(np.abs(shares - even).max(), 0.01)
    figure, axes = plots.new_figure(1.3 + 0.42 * len(agents))
    axes.pcolormesh(shares, cmap="RdBu", vmin=even - reach, vmax=even + reach, ec="white")
    for (row, column), share in np.ndenumerate(shares):
        ink = "white" if abs(share - even) > 0.6 * reach else "black"
        axes.text(column + 0.5, row + 0.5, f"{share:.3f}", color=ink, ha="center", va="center")
    axes.set_xticks(
        np.arange(len(opponents)) + 0.5, map(plots.label, opponents), rotation=20, ha="right"
    )
    axes.set_yticks(np.arange(len(agents)) + 0.5, agents.values())
    axes.set_xlabel("at a table of")
    axes.invert_yaxis()
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0)
    return figure


def _spreads(games: dict[str, Array], label: str) -> Figure:
    figure, axes = plots.new_figure(3.0)
    lines, names = [], []
    for index, (agent, values) in enumerate(games.items()):
        if (values >= 0).any():
            lines.append(axes.ecdf(values[values >= 0], color=f"C{index}"))
            names.append(plots.label(agent))
    axes.set(xlabel=label, ylabel="share of games up to here")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(color="0.92")
    if lines:
        figure.legend(lines, names, loc="outside right upper", frameon=False)
    return figure


def _with_track(row: dict[str, Any]) -> str:
    return f"{plots.label(row['agent'])} ({row['track']})"
