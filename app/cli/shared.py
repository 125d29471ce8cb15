"""Flags and printing that several commands share."""

import contextlib
import ctypes
import json
import os
import re
import sys
from collections.abc import Iterator
from typing import Annotated, Any

import typer

from pilegym.envs.core.paths import user_path
from pilegym.envs.games import GAMES
from pilegym.train.jobs import Workers

_NUMBER = r"([0-9]{1,3}(?:[,_][0-9]{3}){1,4}|[0-9]{1,15})"
_RANGE = rf"\s*(?:{_NUMBER}\s*-\s*)?{_NUMBER}\s*"


def path_option(text: str) -> Any:
    """A flag that takes a path. The shell leaves the `~` of `--out=~/x` to us."""
    return typer.Option(help=text, callback=lambda path: path and user_path(path))


GameArgument = Annotated[
    str, typer.Argument(metavar="GAME", help=f"Choose the game: {', '.join(GAMES)} or an env id.")
]
JsonFlag = Annotated[bool, typer.Option("--json", help="Print JSON instead of text.")]
OverwriteFlag = Annotated[bool, typer.Option("--overwrite", help="Replace what is there.")]
TrackOption = Annotated[str | None, typer.Option(help="Declare this track where none is named.")]
HistoryFlag = Annotated[
    bool, typer.Option("--history", help="Show your policy the history in Steal the Pile.")
]
TrustFlag = Annotated[
    bool,
    typer.Option(
        "--trust",
        help="Open SB3 .zip models and the weights of users' networks, which can run code.",
    ),
]
RanksOption = Annotated[
    int | None, typer.Option(help="Play with 2 to 13 ranks, or in Pile-On up to 64.  [default: 13]")
]
SpacesOption = Annotated[int | None, typer.Option(help="Give Pile-On 1 to 8 spaces.  [default: 2]")]
CapacityOption = Annotated[
    int | None, typer.Option(help="Give Pile-On 2 to 8 cards a rank and a pile.  [default: 4]")
]
MaskOption = Annotated[
    str | None, typer.Option(help="Show Pile-On's legal or useful moves.  [default: legal]")
]
PlayersOption = Annotated[
    int | None, typer.Option(help="Seat 2 to 12 players at Steal the Pile.  [default: 2]")
]
DecksOption = Annotated[
    int | None, typer.Option(help="Play Steal the Pile with 1 or 2 decks.  [default: by its rules]")
]
HandOption = Annotated[
    int | None,
    typer.Option(help="Deal Steal the Pile in hands of 1 to 4.  [default: by its rules]"),
]
BudgetOption = Annotated[
    int | None, typer.Option(help="Give the planning agents this budget for a move.")
]
DeterministicFlag = Annotated[
    bool | None,
    typer.Option(
        "--deterministic/--sample",
        help="Make a network play its best move, or sample.  [default: its best, until a position "
        "repeats]",
    ),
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
    sys.stdout.flush()
    kept = os.dup(1)  # a policy's own libraries and workers write to the descriptor itself
    os.dup2(2, 1)
    try:
        with contextlib.redirect_stdout(sys.stderr):
            try:
                yield workers
            finally:
                workers.disconnect()
    finally:
        sys.stdout.flush()
        if os.name == "posix":
            ctypes.CDLL(None).fflush(None)  # what C code has printed
        os.dup2(kept, 1)
        os.close(kept)


def chosen_deals(text: str) -> int | range | list[int]:
    """A count, a range `A-B`, or a list such as `5, 17, 99`. `1,000` is a count."""
    if "," in text and not re.fullmatch(_RANGE, text):
        if not re.fullmatch(r"\s*[0-9]{1,15}\s*(,\s*[0-9]{1,15}\s*)*,?\s*", text):
            raise ValueError(f"--deals takes a list of numbers such as 5,17,99; not {text!r}")
        return [int(number) for number in re.findall("[0-9]+", text)]
    return deal_range(text) if "-" in text else len(deal_range(text))


def deal_range(text: str) -> range:
    """`A-B`, or `N` for 1 to N."""
    match = re.fullmatch(_RANGE, text)
    if match:
        first, last = (int(re.sub("[,_]", "", part or "1")) for part in match.groups())
        if 1 <= first <= last:
            return range(first, last + 1)
    raise ValueError(
        f"--deals takes a count, or a rising range from 1 on such as 1-500; not {text!r}"
    )


def print_json(data: Any) -> None:
    print(json.dumps(data, indent=2))
