"""Flags and printing that several commands share."""

import contextlib
import json
import re
import sys
from collections.abc import Iterable, Iterator
from typing import Annotated, Any

import rich.table
import typer
from rich import box
from rich.console import Console
from rich.text import Text

from pilegym.envs.games import GAMES
from pilegym.train.benchmark.tables import Summary, Table, headline, tables
from pilegym.train.jobs import Workers

GameArgument = Annotated[
    str, typer.Argument(metavar="GAME", help=f"Choose the game: {' or '.join(GAMES)}.")
]
JsonFlag = Annotated[bool, typer.Option("--json", help="Print JSON instead of text.")]
OverwriteFlag = Annotated[bool, typer.Option("--overwrite", help="Replace what is there.")]
TrustFlag = Annotated[
    bool, typer.Option("--trust", help="Open SB3 .zip models, which can run any code.")
]
RanksOption = Annotated[int | None, typer.Option(help="Play with 2 to 13 ranks.  [default: 13]")]
SpacesOption = Annotated[int | None, typer.Option(help="Give Pile-On 1 to 4 spaces.  [default: 2]")]
MaskOption = Annotated[
    str | None, typer.Option(help="Show Pile-On's legal or useful moves.  [default: legal]")
]
PlayersOption = Annotated[
    int | None, typer.Option(help="Seat 2 to 12 players at Steal the Pile.  [default: 2]")
]
DecksOption = Annotated[
    int | None, typer.Option(help="Play Steal the Pile with 1 or 2 decks.  [default: by its rules]")
]
BudgetOption = Annotated[
    int | None, typer.Option(help="Let ismcts simulate this many games for a move.")
]
WorkersOption = Annotated[int, typer.Option(help="Use this many processes on this machine.")]
RayOption = Annotated[
    str | None,
    typer.Option(
        metavar="ADDRESS", help="Use this Ray cluster: HOST:PORT, ray://HOST:PORT or auto."
    ),
]


def given(**options: Any) -> dict[str, Any]:
    """The options that the user set."""
    return {name: value for name, value in options.items() if value is not None}


@contextlib.contextmanager
def working_on(count: int, ray: str | None) -> Iterator[Workers]:
    """The workers of `--workers` and `--ray`. Meanwhile stdout is kept clean for the results."""
    workers = Workers(count, ray)
    with contextlib.redirect_stdout(sys.stderr):  # Ray prints the news of a dead node to stdout
        try:
            yield workers
        finally:
            workers.disconnect()


def deal_range(text: str) -> range:
    """`A-B`, or `N` for 1 to N."""
    number = r"([0-9]{1,3}(?:[,_][0-9]{3}){1,4}|[0-9]{1,15})"
    match = re.fullmatch(rf"\s*(?:{number}\s*-\s*)?{number}\s*", text)
    if match:
        first, last = (int(re.sub("[,_]", "", part or "1")) for part in match.groups())
        if 1 <= first <= last:
            return range(first, last + 1)
    raise ValueError(
        f"--deals takes a count, or a rising range from 1 on such as 1-500; not {text!r}"
    )


def print_json(data: Any) -> None:
    print(json.dumps(data, indent=2))


def print_summary(summary: Summary) -> None:
    print(headline(summary))
    print_tables(tables(summary))


def print_tables(found: Iterable[Table]) -> None:
    console = Console()
    if not console.is_terminal:
        console.width = 500  # a file or a pipe gets whole lines
    for table in found:
        shown = rich.table.Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for index, name in enumerate(table.header):
            shown.add_column(Text(name), justify="right" if index else "left", overflow="fold")
        for row in table.rows:
            shown.add_row(*map(Text, row))  # as Text, a name is never read as markup
        console.print(Text(f"\n{table.title}", "bold"))
        console.print(shown)
