"""Checks that observations show a real table of Pile-On, and converts between their formats."""

from collections.abc import Callable

import numpy as np

from ..core import checks
from ..core.arrays import Array, Ints, Masks
from ..core.cards import RANKS, SUITS, rank_names
from ..kernels.jit import kernel
from ..kernels.simd import scratch
from . import optimised, rules
from .deals import check_piles, games_at
from .rules import BY_RANK
from .table import CLASSIC_SPACES, MAX_CAPACITY, MAX_RANKS, MIN_CAPACITY, MIN_RANKS, Table


@kernel
def _first_impossible(observations: Array, capacity: int, fewest: int, most: int) -> int:
    """The first row that is no position with this capacity and `fewest` to `most` ranks, or -1."""
    highest = RANKS if most <= RANKS else MAX_RANKS
    for row in range(len(observations)):
        counts, cards = scratch(BY_RANK), 0
        for bottom in range(0, observations.shape[1], capacity):
            for slot in range(bottom, bottom + capacity):
                rank = observations[row, slot]
                if rank == 0:
                    continue
                floating = slot > bottom and observations[row, slot - 1] == 0
                if floating or not 0 < rank <= highest or counts[rank] == capacity:
                    return row
                counts[rank] += 1
                cards += 1
        for rank in range(1, highest + 1):
            if 0 < counts[rank] < capacity:
                return row
        if not fewest * capacity <= cards <= most * capacity:
            return row
    return -1


def table_of(observations: Array) -> Table:
    """The table of a checked batch. Its rows may differ only in being other classic tables."""
    if len(observations):
        return Table.of_observation(observations[0])
    return Table(observations.shape[1] // SUITS - 1, 1)


def check_observations(observations: Array, width: int | None = None) -> tuple[Array, int]:
    """A checked copy, and the number of actions. The masks' `width` tells the formats apart."""
    checked = _whole_numbers(observations)
    try:
        table = Table.checked(*table_of(checked))
    except (ValueError, ZeroDivisionError):
        raise _refusal(checked, 0) from None
    _check(checked, table)
    compact = width == table.actions(True)
    return checked.astype(np.int8) if compact else checked, table.actions(compact)


def _whole_numbers(observations: Array) -> Ints:
    if observations.dtype.kind not in "iu" and not np.isin(observations, range(BY_RANK)).all():
        raise ValueError(
            f"an observation of Pile-On holds only whole numbers from 0 to {MAX_RANKS}"
        )
    return np.array(observations, np.int64, order="C")


def _check(observations: Ints, table: Table) -> None:
    if observations.shape[1] != table.slots:
        raise _refusal(observations, 0)
    fewest = most = table.ranks
    if table.classic:
        fewest, most = max(table.places - CLASSIC_SPACES, MIN_RANKS), min(table.places - 1, RANKS)
    if (row := _first_impossible(observations, table.capacity, fewest, most)) >= 0:
        raise _refusal(observations, row)


def _refusal(observations: Ints, row: int) -> ValueError:
    """Says why a row is no position, read with the capacity that most of its ranks have."""
    size, cards = observations.shape[1], observations[row : row + 1]
    copies = np.unique(cards[cards != 0], return_counts=True)[1]
    capacity = round(np.median(copies)) if len(copies) else SUITS
    if not MIN_CAPACITY <= capacity <= MAX_CAPACITY:
        capacity = SUITS
    if size % capacity or size <= MIN_RANKS * capacity:
        return ValueError(
            f"no table of Pile-On has observations of {size} entries with {capacity} cards a rank"
        )
    try:
        table = Table.of_piles(check_piles(cards.reshape(-1, capacity)))
    except ValueError as error:
        return ValueError(f"this is no observation of Pile-On: {error}")
    return ValueError(
        f"observation {row} is of another table than the others or the env: it has {table.ranks} "
        f"ranks and a capacity of {table.capacity}"
    )


def games_from(observations: Array, table: Table) -> Array:
    """New games at unchecked observations, which must show this table."""
    if observations.shape[1:] != (table.slots,):
        raise ValueError(
            f"expected observations of {table.slots} entries, one row per game, "
            f"not shape {observations.shape}"
        )
    checked = _whole_numbers(observations)
    _check(checked, table)
    games = games_at(checked, table)
    if (highest := checked.max(initial=0)) > table.ranks:
        name = rank_names(highest)[highest]
        raise ValueError(f"the piles hold rank {name}, but this env has {table.ranks} ranks")
    for fewer in games["ranks"][games["ranks"] != table.ranks][:1]:
        raise ValueError(f"this env has {table.ranks} ranks, but the piles have {fewer}")
    return games


@kernel
def _convert(
    games: Array, observations: Ints, masks: Masks, converted: Masks, counts: Array
) -> None:
    """Write masks in the other format into zeros, and for each pair of places its count less 1."""
    game, to_plain = games[0], converted.shape[1] > masks.shape[1]
    for row in range(len(observations)):
        optimised.read(game, observations[row])
        for target in range(game.places):
            for source in range(game.places if game.height[target] < rules.capacity(game) else 0):
                most = rules.most_cards(game, source, target)
                if most:
                    pair = source * game.places + target
                    action = rules.action_of(game, source, target, most)
                    counts[row, pair] = most - 1
                    if to_plain:
                        converted[row, action] = masks[row, pair] & 1
                    else:
                        converted[row, pair] = masks[row, action] & 1


def to_form(
    observations: Array, masks: Masks, form: str
) -> tuple[Array, Masks, Callable[[Ints], Ints]]:
    """A checked batch in the observation format `form`, and how to map its actions back."""
    table = table_of(observations)
    pairs, capacity = table.actions(True), table.capacity
    compact = checks.one_of("the form of Pile-On", form, ("plain", "compact")) == "compact"
    shown = np.ascontiguousarray(observations, np.int8 if compact else np.int64)
    if masks.shape[1] == table.actions(compact):
        return shown, masks, lambda actions: actions
    converted = np.zeros((len(masks), table.actions(compact)), np.int8)
    counts, rows = np.zeros((len(masks), pairs), np.int8), np.arange(len(masks))
    given = np.ascontiguousarray(observations, np.int64), np.ascontiguousarray(masks, np.int8)
    _convert(table.new_games(1), *given, converted, counts)
    if compact:
        return shown, converted, lambda actions: actions * capacity + counts[rows, actions % pairs]
    return shown, converted, lambda actions: actions // capacity
