"""A played game, in the least that is needed to show it again, and as it is shown."""

import secrets
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from ...envs.core.arrays import Array, Record
from ...envs.games import Game


@dataclass(frozen=True)
class Recording:
    game: Game
    options: Mapping[str, Any]  # of the env
    deal: int
    actions: tuple[int, ...]  # the legal ones, of all seats
    agent: str
    opponent: str | None = None
    seat: int = 0  # the agent's
    offender: int | None = None  # the seat whose illegal action followed them
    row: int | None = None  # in the CSV that it was read from

    def title(self, players: str) -> str:
        title = f"Deal {self.deal}" if self.row is None else f"Row {self.row}, deal {self.deal}"
        # A name from a file must not bring control codes to the terminal.
        return "".join(each if each.isprintable() else "?" for each in f"{title}: {players}")

    def misfit(self, move: int, fault: str) -> ValueError:
        return ValueError(f"row {self.row} is damaged: move {move} of deal {self.deal} {fault}")


@dataclass(frozen=True)
class Replay:
    title: str
    positions: Array  # game records: the deal, and then one after each move
    render: Callable[[Record, str], str | Array]  # a position in a render mode
    notes: dict[int, str]  # on the moves that decided the game, by position
    verdict: str


def random_deal() -> int:
    """A deal number that is short enough to note down."""
    return 1 + secrets.randbelow(999_999)
