"""The fixed deals that results are measured on. Each game's task makes and reads its own."""

import reprlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from .. import seeds
from ..envs.core import checks
from ..envs.core.arrays import Ints
from ..envs.games import GAMES
from .jobs import Workers
from .tasks import find_task

FOLDER = Path(seeds.__file__).parent
MAX_DEAL = 2**31 - 1
MAX_DEALS = 1_000_000  # in one evaluation
_FIRST_VALIDATION_DEAL = 2_000_001


@dataclass(frozen=True)
class DealSet:
    """A benchmark's deals. It fixes the `options` that it was chosen for."""

    name: str
    numbers: Callable[[], Ints]
    options: Mapping[str, Any] = field(default_factory=dict)


def deal_numbers(deals: Any) -> Ints:
    """A range or a list of deal numbers, checked."""
    if not checks.is_list(deals) or not 1 <= len(deals) <= MAX_DEALS:
        raise ValueError(
            f"deals must be a range or a list of 1 to {MAX_DEALS:,} numbers, "
            f"not {reprlib.repr(deals)}"
        )
    numbers = checks.whole_numbers("a deal", deals, 1, MAX_DEAL)
    distinct, counts = np.unique(numbers, return_counts=True)
    if len(distinct) < len(numbers):
        raise ValueError(f"deal {distinct[counts.argmax()]} is listed twice, and would count twice")
    return numbers


def validation_deals(count: int) -> range:
    """Deal numbers for choosing among checkpoints. None of them is in a benchmark."""
    return range(_FIRST_VALIDATION_DEAL, _FIRST_VALIDATION_DEAL + count)


def rebuild(folder: Path, workers: Workers) -> Iterator[Path]:
    """Compute the benchmark files anew, and yield each one's path once it is written."""
    for game in GAMES:
        yield from find_task(game).rebuild(folder, workers)
