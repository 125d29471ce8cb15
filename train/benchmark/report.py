"""An evaluation as one self-contained HTML page."""

import base64
import html
import json
from pathlib import Path
from string import Template
from typing import TYPE_CHECKING

from matplotlib.figure import Figure

from ..io import plots
from ..io.files import write_atomically
from ..tasks import find_task
from .charts import charts
from .tables import Table, headline, tables, track_notes

if TYPE_CHECKING:
    from .evaluation import Evaluation


def write_report(evaluation: "Evaluation", path: Path) -> None:
    summary = evaluation.summary
    first, *others = map(_table, tables(summary))
    scores, *spreads = (_picture(*each) for each in charts(evaluation))
    warnings = [f'<p class="warning">{html.escape(each)}</p>' for each in summary["warnings"]]
    page = Template(Path(__file__).with_name("report.html").read_text(encoding="utf-8"))
    filled = page.substitute(
        title=find_task(summary["game"]).title,
        headline=html.escape(headline(summary)),
        body="\n".join([*warnings, first, scores, *others, *spreads]),
        tracks="".join(f"<li>{html.escape(note)}</li>" for note in track_notes(summary)),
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
