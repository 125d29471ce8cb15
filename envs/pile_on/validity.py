"""Whether observations and options from outside show a real table of Pile-On."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.cards import RANKS
from ..kernels.jit import kernel
from . import rules
from .deals import MIN_RANKS, check_piles, check_size
from .rules import MAX_PLACES, MAX_SPACES, PILE


@kernel
def _first_impossible(observations: Array) -> int:
    places = observations.shape[1] // PILE
    for row in range(len(observations)):
        counts = cards = 0
        for slot in range(places * PILE):
            rank = observations[row, slot]
            if rank == 0:
                continue
            floating = slot % PILE > 0 and observations[row, slot - 1] == 0
            if floating or not 0 < rank <= RANKS or rules.count_of(counts, rank) == PILE:
                return row
            counts += rules.counted(rank, 1)
            cards += 1
        for rank in range(1, RANKS + 1):
            if rules.count_of(counts, rank) % PILE:
                return row
        if cards < MIN_RANKS * PILE or not 1 <= places - cards // PILE <= MAX_SPACES:
            return row
    return -1


def check_observations(observations: Array) -> tuple[Array, int]:
    places, rest = divmod(observations.shape[1], PILE)
    if rest or not MIN_RANKS < places <= MAX_PLACES:
        raise ValueError(f"no table of Pile-On has observations of {observations.shape[1]} entries")
    if observations.dtype.kind not in "iu" and not np.isin(observations, range(RANKS + 1)).all():
        raise ValueError(f"an observation of Pile-On holds only whole numbers from 0 to {RANKS}")
    checked = np.array(observations, np.int64, order="C")
    if (row := _first_impossible(checked)) >= 0:
        try:
            check_piles(checked[row].reshape(places, PILE))
        except ValueError as error:
            raise ValueError(f"this is no observation of Pile-On: {error}") from None
    return checked, places * places * PILE


def check_table(options: Mapping[str, Any]) -> None:
    check_size(options.get("ranks", RANKS), options.get("spaces", 2))
