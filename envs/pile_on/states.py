"""How the `States` of Pile-On are stored, and checked when they are opened."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..core import checks
from ..core.arrays import Array
from ..core.cards import SUITS
from ..core.engine import NO_STEP_LIMIT
from ..core.states import Sizes, States
from . import deals, validity
from .table import STATE, Table

# All other fields follow from these.
_STORED = ("cards", "key", "reward", "steps", "deal", "last_action", "dealt_breaks", "illegal")


class PileOnStates(States):
    game = "pile-on"
    dtype = STATE
    stored_fields = _STORED

    @classmethod
    def record(cls, sizes: Sizes) -> np.dtype[Any]:
        return Table.of_options(sizes).dtype

    @classmethod
    def unpack(cls, sizes: Sizes, stored: Mapping[str, Array]) -> Array:
        checks.known_keys("table option", sizes, Table._fields)
        table = Table.checked(sizes["ranks"], sizes["spaces"], sizes.get("capacity", SUITS))
        cards = super().unpack(sizes, stored)["cards"]
        places, capacity = table.places, table.capacity
        games = validity.games_from(cards[:, : table.slots] & deals.rank_bits(table), table)
        # Each card once: a game from an observation has its suits in some order too.
        if not np.array_equal(np.sort(cards), np.sort(games["cards"])) or np.any(
            (cards != 0) != (games["cards"] != 0)
        ):
            raise ValueError("the cards are not those of this table's deck")
        for name in _STORED:
            games[name] = stored[name]
        last, dealt_breaks = games["last_action"], games["dealt_breaks"]
        moved = games["run"][np.arange(len(games)), last // capacity % places] > last % capacity
        possible = {
            "reward": (games["reward"] >= 0) & (games["reward"] <= 2),
            "steps": (games["steps"] >= 0) & (games["steps"] < NO_STEP_LIMIT),
            "deal": games["deal"] >= 0,
            "last_action": (last == -1) | (last >= 0) & (last < table.actions(False)) & moved,
            "dealt_breaks": (dealt_breaks >= games["breaks"]) & (dealt_breaks < table.cards),
        }
        for name in (name for name, fits in possible.items() if not fits.all()):
            raise ValueError(f"no game can have such a value of {name}")
        return games
