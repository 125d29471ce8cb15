"""Checks that observations show a real table of Pile-On, and converts between their formats."""

from collections.abc import Callable

import numpy as np

from ..core import checks
from ..core.arrays import Array, Ints, Masks
from ..core.cards import RANK_LETTERS, RANKS
from ..kernels.jit import kernel
from . import optimised, rules
from .deals import MIN_RANKS, check_piles, games_at
from .rules import MAX_PLACES, MAX_SPACES, PILE, STATE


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


def check_observations(observations: Array, width: int | None = None) -> tuple[Array, int]:
    """A checked copy, and the number of actions. The masks' `width` tells the formats apart."""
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
    if width == places**2:
        return checked.astype(np.int8), places**2
    return checked, places**2 * PILE


def games_from(observations: Array, ranks: int, spaces: int) -> Array:
    """New games at unchecked observations, which must show a table of this size."""
    size = (ranks + spaces) * PILE
    if observations.shape[1:] != (size,):
        raise ValueError(
            f"expected observations of {size} entries, one row per game, "
            f"not shape {observations.shape}"
        )
    checked, _ = check_observations(observations)
    games = games_at(checked)
    if (highest := checked.max(initial=0)) > ranks:
        raise ValueError(
            f"the piles hold rank {RANK_LETTERS[highest]}, but this env has {ranks} ranks"
        )
    for fewer in games["ranks"][games["ranks"] != ranks][:1]:
        raise ValueError(f"this env has {ranks} ranks, but the piles have {fewer}")
    return games


@kernel
def _most_cards(games: Array, observations: Ints, most: Array) -> None:
    game = games[0]
    for row in range(len(observations)):
        optimised.read(game, observations[row])
        for source in range(game.places):
            for target in range(game.places):
                most[row, source * game.places + target] = optimised.most_cards(
                    game, source, target
                )


def to_form(
    observations: Array, masks: Masks, form: str
) -> tuple[Array, Masks, Callable[[Ints], Ints]]:
    """A checked batch in the observation format `form`, and how to map its actions back."""
    pairs = (observations.shape[1] // PILE) ** 2
    given = "compact" if masks.shape[1] == pairs else "plain"
    form = checks.one_of("the form of Pile-On", form, ("plain", "compact"))
    shown = np.ascontiguousarray(observations, np.int8 if form == "compact" else np.int64)
    if form == given:
        return shown, masks, lambda actions: actions
    most = np.empty((len(masks), pairs), np.int8)
    _most_cards(np.zeros(1, STATE), np.ascontiguousarray(observations, np.int64), most)
    # A pair of places has a byte for each count in a plain mask, so one little-endian word.
    counts = np.maximum(most, 1) - 1
    if form == "plain":
        words = (masks & (most > 0)).astype("<i4") << 8 * counts
        return shown, words.view(np.int8), lambda actions: actions // PILE
    allowed = (np.ascontiguousarray(masks).view("<i4") >> 8 * counts & 1).astype(np.int8)
    rows = np.arange(len(masks))
    return shown, allowed, lambda actions: actions * PILE + counts[rows, actions % pairs]
