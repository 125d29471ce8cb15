"""The fixed deals that results are measured on. Each game's task makes and reads its own."""

from collections.abc import Iterator
from pathlib import Path

from .. import seeds
from ..envs.games import GAMES
from .jobs import Workers
from .tasks import find_task

FOLDER = Path(seeds.__file__).parent
MAX_DEAL = 2**31 - 1
_FIRST_VALIDATION_DEAL = 2_000_001


def validation_deals(count: int) -> range:
    """Deal numbers for choosing among checkpoints. None of them is in a benchmark."""
    return range(_FIRST_VALIDATION_DEAL, _FIRST_VALIDATION_DEAL + count)


def rebuild(folder: Path, workers: Workers) -> Iterator[Path]:
    """Compute the benchmark files anew, and yield each one's path once it is written."""
    for game in GAMES:
        yield from find_task(game).rebuild(folder, workers)
