"""How the `States` of Pile-On are stored, and checked when they are opened."""

from collections.abc import Mapping

import numpy as np

from ..core import checks
from ..core.arrays import Array
from ..core.engine import NO_STEP_LIMIT
from ..core.states import Sizes, States
from . import deals, validity
from .rules import PILE, RANK_BITS, STATE

# All other fields follow from these.
_STORED = ("cards", "key", "reward", "steps", "deal", "last_action", "dealt_breaks", "illegal")


class PileOnStates(States):
    game = "pile-on"
    dtype = STATE
    stored_fields = _STORED

    @classmethod
    def unpack(cls, sizes: Sizes, stored: Mapping[str, Array]) -> Array:
        checks.known_keys("table option", sizes, ("ranks", "spaces"))
        ranks, spaces = deals.check_size(sizes["ranks"], sizes["spaces"])
        places, cards = ranks + spaces, super().unpack(sizes, stored)["cards"]
        games = validity.games_from(cards[:, : places * PILE] & RANK_BITS, ranks, spaces)
        # Each card once: a game from an observation has its suits in some order too.
        if not np.array_equal(np.sort(cards), np.sort(games["cards"])) or np.any(
            (cards != 0) != (games["cards"] != 0)
        ):
            raise ValueError("the cards are not those of one deck")
        for name in _STORED:
            games[name] = stored[name]
        last, dealt_breaks = games["last_action"], games["dealt_breaks"]
        moved = games["run"][np.arange(len(games)), last // PILE % places] > last % PILE
        possible = {
            "reward": (games["reward"] >= 0) & (games["reward"] <= 2),
            "steps": (games["steps"] >= 0) & (games["steps"] < NO_STEP_LIMIT),
            "deal": games["deal"] >= 0,
            "last_action": (last == -1) | (last >= 0) & (last < places**2 * PILE) & moved,
            "dealt_breaks": (dealt_breaks >= games["breaks"]) & (dealt_breaks < ranks * PILE),
        }
        for name in (name for name, fits in possible.items() if not fits.all()):
            raise ValueError(f"no game can have such a value of {name}")
        return games
