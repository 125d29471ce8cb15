"""The per-game CSV of an evaluation. A row holds all that is needed to watch its game again."""

import csv
import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...envs.core import checks
from ...envs.games import Game, find_game
from ..io.files import decode_text, write_atomically
from ..io.spreadsheets import Row, read_rows
from ..sets import MAX_DEAL
from ..tasks import find_task
from .recordings import Recording

if TYPE_CHECKING:
    from ..benchmark.evaluation import Evaluation

FORMAT_VERSION = 1
_FORMULA_STARTS = ("=", "+", "-", "@", "'")


def write_games(evaluation: "Evaluation", path: Path) -> None:
    rows = _rows(evaluation)
    first = next(rows)
    text = io.StringIO()
    writer = csv.DictWriter(text, list(first), lineterminator="\n")
    writer.writeheader()
    writer.writerow(first)
    writer.writerows(rows)
    write_atomically(path, text.getvalue())


def _rows(evaluation: "Evaluation") -> Iterator[dict[str, Any]]:
    summary = evaluation.summary
    shared = {key: summary[key] for key in ("game", "env", "set", "seed")} | summary["options"]
    number = 0
    for result in summary["results"]:
        agent, opponent = result["agent"], result["opponent"]
        columns = evaluation.games[agent, opponent]
        names = {"agent": _as_text(agent), "track": result["track"]}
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
    name = re.sub("\r\n?", "\n", name)  # which `csv` quotes, so that it starts no new row
    return f"'{name}" if name.lstrip().startswith(_FORMULA_STARTS) else name


def read_game(path: Path, number: int | None = None) -> Recording:
    """The game whose `row` cell is `number`. The default is the first that the agent lost."""
    try:
        rows = read_rows(decode_text(path.read_bytes()), ("row", "format", "game", "actions"))
        # Titles, totals and repeated headers have no row number.
        games = [row for row in rows if re.search("[0-9]", row.text("row")) and row.text("format")]
        return _recording(_chosen(games, number))
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def _chosen(games: list[Row], number: int | None) -> Row:
    if not games:
        raise ValueError("it holds no games")
    if number is None:
        return next((row for row in games if row.is_zero("score")), games[0])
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
    game = find_game(row.text("game").lower())
    _check_versions(row, game)
    return Recording(
        game,
        row=row.whole("row"),
        agent=row.text("agent").removeprefix("'"),
        deal=checks.whole_number("deal", row.whole("deal"), 1, MAX_DEAL),
        actions=row.wholes("actions"),
        **find_task(game).recorded(row),
    )


def _check_versions(row: Row, game: Game) -> None:
    """The same actions make the same game only under the same rules, on the same deals."""
    sets = [each.name for each in find_task(game).sets]
    for column, ours in (("env", [game.env_id]), ("set", sets)):
        if row.text(column).lower() not in ("", *map(str.lower, ours)):
            raise ValueError(
                f"its {column} is {row.text(column)[:40]!r}; this pilegym has {', '.join(ours)}"
            )
