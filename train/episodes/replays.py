"""Watching a game again: playing it as an evaluation does, and finding its positions."""

from ...envs.core import checks
from ..sets import MAX_DEAL
from ..tasks import find_task
from .matches import MAX_SEED, Match
from .recordings import Recording, Replay


def record(match: Match, deal: int, seat: int, agent: str, opponent: str | None) -> Recording:
    """Play one game exactly as an evaluation plays it."""
    task = find_task(match.game)
    # Checked here, or the match would blame the agent for them
    deal = checks.whole_number("deal", deal, 1, MAX_DEAL)
    checks.whole_number("seed", match.seed, 0, MAX_SEED)
    options = task.options(match.options)
    seat = checks.whole_number("seat", seat, 0, task.seats(options) - 1)
    played = {name: column[seat] for name, column in match.play(range(deal, deal + 1)).items()}
    offender = int(played.get("offender", 0 if played["illegal"] else -1))
    actions = tuple(map(int, played["actions"].split()))
    return Recording(
        match.game,
        options,
        deal,
        actions,
        agent,
        opponent,
        seat,
        offender if offender >= 0 else None,
    )


def replay(recording: Recording, layout: str = "fans", open_hands: bool = False) -> Replay:
    """Every position of a recorded game, with what went wrong and where."""
    return find_task(recording.game).replay(recording, layout=layout, open_hands=open_hands)
