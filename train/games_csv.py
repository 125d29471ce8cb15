"""The per-game CSV of an evaluation. A row holds all that is needed to watch its game again."""

import csv
import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .evaluation import Evaluation
from .files import write_atomically

FORMAT_VERSION = 1
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "'")


def write_games(evaluation: Evaluation, path: Path) -> None:
    rows = _rows(evaluation)
    first = next(rows)
    text = io.StringIO()
    writer = csv.DictWriter(text, list(first), lineterminator="\n")
    writer.writeheader()
    writer.writerow(first)
    writer.writerows(rows)
    write_atomically(path, text.getvalue())


def _rows(evaluation: Evaluation) -> Iterator[dict[str, Any]]:
    summary = evaluation.summary
    shared = {key: summary[key] for key in ("game", "env", "set", "seed")} | summary["options"]
    number = 0
    for (agent, opponent), columns in evaluation.games.items():
        names = {"agent": _as_text(agent)} | ({"opponent": _as_text(opponent)} if opponent else {})
        for values in zip(*(column.tolist() for column in columns.values()), strict=True):
            number += 1
            cells = dict(zip(columns, map(_cell, values), strict=True))
            yield {"row": number, "format": FORMAT_VERSION} | shared | names | cells


def _cell(value: Any) -> Any:
    if isinstance(value, int):
        return int(value) if value >= 0 else ""
    return value


def _as_text(name: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running a name as a formula."""
    return f"'{name}" if name.startswith(_FORMULA_STARTS) else name
