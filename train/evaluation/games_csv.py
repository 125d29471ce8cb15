"""The per-game CSV of an evaluation. A row holds all that is needed to watch its game again."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from ...envs.games import find_game
from ..episodes.playback import Recording
from ..games.registry import find_setup
from ..io.files import decode_text
from ..io.spreadsheets import Row, read_rows
from ..io.tables import Summary, printable
from .selection import deal_sets, set_label
from .summary import Games

FORMAT_VERSION = 1
_FORMULA_STARTS = ("=", "+", "-", "@", "'")
_CLAIMS = ("moves", "cards", "offender")  # that a replay must bear out, beside the score


def as_csv(summary: Summary, games: Games) -> str:
    rows, text = _rows(summary, games), io.StringIO()
    first = next(rows)
    writer = csv.DictWriter(text, list(first), lineterminator="\n")
    writer.writeheader()
    writer.writerow(first)
    writer.writerows(rows)
    return text.getvalue()


def _rows(summary: Summary, games: Games) -> Iterator[dict[str, Any]]:
    shared = {key: summary[key] for key in ("game", "env", "set", "seed")} | summary["options"]
    number = 0
    for result in summary["results"]:
        agent, opponent = result["agent"], result["opponent"]
        columns = games[agent, opponent]
        names = {"agent": _as_text(agent), "track": result["track"], "mode": result.get("mode")}
        names |= {"opponent": _as_text(opponent)} if opponent else {}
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
    name = "\n".join(map(printable, re.split("\r\n?|\n", name)))  # `csv` quotes only this line end
    return f"'{name}" if name.lstrip().startswith(_FORMULA_STARTS) else name


def read_game(path: Path, number: int | None = None, text: str | None = None) -> Recording:
    """The game whose `row` cell is `number`. The default is the first that the agent lost."""
    try:
        text = text or decode_text(path.read_bytes())
        rows = read_rows(text, ("row", "format", "game", "actions"))
        # Titles, totals and repeated headers have no row number.
        games = [row for row in rows if re.search("[0-9]", row.text("row")) and row.text("format")]
        return _recording(_chosen(games, number))
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def _chosen(games: list[Row], number: int | None) -> Row:
    if not games:
        raise ValueError("it holds no games")
    if number is None:
        return next((row for row in games if row.number("score") == 0), games[0])
    numbers = [row.whole("row") for row in games]
    found = [row for row, each in zip(games, numbers, strict=True) if each == number]
    if not found:
        raise ValueError(f"it has no row {number}; its rows are {min(numbers)} to {max(numbers)}")
    for other in found[1:]:
        if other.cells != found[0].cells:
            raise ValueError(f"lines {found[0].line} and {other.line} are both row {number}")
    return found[0]


def _recording(row: Row) -> Recording:
    version = row.whole("format")
    if not 1 <= version <= FORMAT_VERSION:
        raise ValueError(f"it has format {version}, and this pilegym reads format {FORMAT_VERSION}")
    # The same actions make the same game only under the same rules, on the same deals.
    game = find_game(row.text("game").lower())
    setup = find_setup(row.text("env") or game, {})
    table = setup.task.table(setup.options)
    sizes = {key for key in setup.task.defaults if row.has(key) and key not in setup.options}
    readers: dict[type, Callable[[str], Any]] = {bool: row.flag, str: row.text}
    given = {key: readers.get(type(table.get(key)), row.whole)(key) for key in (*table, *sizes)}
    setup = find_setup(setup.env_id, given)
    sets = [(name, set_label(setup, each)) for name, each in deal_sets(setup).items()]
    if row.text("set") and not any(row.text("set").lower() in map(str.lower, s) for s in sets):
        raise ValueError(f"its set is {row.text('set')[:40]!r}, and not {sets[0][1]}")
    alone = setup.task.seats(setup.options) == 1
    return Recording(
        setup.task,
        setup.options,
        row.whole("deal"),
        0 if alone else row.whole("seat"),
        tuple(row.whole("actions", word) for word in row.text("actions").split()),
        row.flag("illegal") or row.has("offender"),
        row.text("agent").removeprefix("'"),
        None if alone else row.text("opponent").removeprefix("'"),
        row.whole("row"),
        {"score": row.number("score")} | {key: row.whole(key) for key in _CLAIMS if row.has(key)},
    )
