"""Tables, charts and text as one self-contained HTML page."""

import base64
import html
import json
from collections.abc import Iterable
from pathlib import Path
from string import Template
from typing import Any

from matplotlib.figure import Figure

from ..io import plots
from ..io.files import write_atomically
from ..tables import TextTable

Part = str | TextTable | tuple[str, Figure]  # a paragraph, a table, or a caption and its chart


def write_page(
    path: Path, title: str, headline: str, parts: Iterable[Part], data: Any = None
) -> None:
    """`data` is shown at the end as JSON. All text is escaped."""
    body = list(map(_element, parts))
    if data is not None:
        text = html.escape(json.dumps(data, indent=2))
        body.append(f"<details><summary>All metrics as JSON</summary><pre>{text}</pre></details>")
    page = Template(Path(__file__).with_name("page.html").read_text(encoding="utf-8"))
    texts = {"title": html.escape(title), "headline": html.escape(headline)}
    write_atomically(path, page.substitute(texts, body="\n".join(body)))


def _element(part: Part) -> str:
    if isinstance(part, str):
        kind = ' class="warning"' if part.startswith("Warning:") else ""
        return f"<p{kind}>{html.escape(part)}</p>"
    if isinstance(part, TextTable):
        rows = "\n".join([_row("th", part.header), *(_row("td", cells) for cells in part.rows)])
        return f'<h2>{html.escape(part.title)}</h2>\n<div class="wide"><table>{rows}</table></div>'
    caption, data = html.escape(part[0]), base64.b64encode(plots.as_bytes(part[1], "svg")).decode()
    image = f'<img alt="{caption}" src="data:image/svg+xml;base64,{data}">'
    return f"<figure>{image}<figcaption>{caption}</figcaption></figure>"


def _row(tag: str, cells: list[str]) -> str:
    return "<tr>" + "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in cells) + "</tr>"
