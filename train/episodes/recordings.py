"""A played game, in the least that is needed to show it again."""

import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ...envs.core import checks
from ...envs.games import PILE_ON, Game
from ...envs.pile_on.deals import MAX_DEAL
from .matches import Match


@dataclass(frozen=True)
class Recording:
    game: Game
    options: Mapping[str, Any]  # those that size the table
    deal: int
    actions: tuple[int, ...]  # the legal ones, of all seats
    agent: str
    opponent: str | None = None
    seat: int = 0  # the agent's
    offender: int | None = None  # the seat whose illegal action followed them
    row: int | None = None  # in the CSV that it was read from


def random_deal() -> int:
    """A deal number that is short enough to note down."""
    return 1 + secrets.randbelow(999_999)


def record(match: Match, deal: int, seat: int, agent: str, opponent: str | None) -> Recording:
    """Play one game exactly as an evaluation plays it."""
    deal = checks.whole_number("deal", deal, 1, MAX_DEAL)
    # Checked here, or the match would blame the agent for them
    checks.whole_number("seed", match.seed, 0, 2**28 - 1)
    checks.one_of("mask", match.options.get("mask", "legal"), ("legal", "useful"))
    seats = 1 if match.game == PILE_ON else match.options.get("players", 2)
    seat = checks.whole_number("seat", seat, 0, seats - 1)
    played = {name: column[seat] for name, column in match.play(range(deal, deal + 1)).items()}
    offender = int(played.get("offender", 0 if played["illegal"] else -1))
    return Recording(
        match.game,
        {name: value for name, value in match.options.items() if name != "mask"},
        deal,
        tuple(map(int, played["actions"].split())),
        agent,
        opponent,
        seat,
        offender if offender >= 0 else None,
    )
