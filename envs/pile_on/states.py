"""How the `States` of Pile-On are stored."""

import numpy as np

from ..core import checks
from ..core.arrays import Array
from ..core.engine import NO_STEP_LIMIT
from ..core.states import States, Table
from . import deals, validity
from .rules import PILE, RANK_BITS, STATE

# Beside the cards. All other fields follow from these.
_STORED = ("key", "reward", "steps", "deal", "last_action", "dealt_breaks", "illegal")


class PileOnStates(States):
    """Pickles name this class by its module, so it must stay importable from here."""

    game = "pile-on"
    version = 1

    @staticmethod
    def _pack(games: Array) -> dict[str, Array]:
        return {name: np.array(games[name]) for name in ("cards", *_STORED)}

    @staticmethod
    def _unpack(version: int, table: Table, stored: dict[str, Array]) -> Array:
        checks.known_keys("table option", table, ("ranks", "spaces"))
        ranks, spaces = deals.check_size(table["ranks"], table["spaces"])
        places, cards = ranks + spaces, stored["cards"]
        for name in ("cards", *_STORED):
            kind, values = STATE[name], np.asarray(stored[name])
            if (values.dtype, values.shape) != (kind.base, (len(cards), *kind.shape)):
                raise ValueError(f"{name} has the wrong type or shape")
        games = validity.games_from(cards[:, : places * PILE] & RANK_BITS, ranks, spaces)
        # Each card once: a game from an observation has its suits in some order too.
        if not np.array_equal(np.sort(cards), np.sort(games["cards"])) or np.any(
            (cards != 0) != (games["cards"] != 0)
        ):
            raise ValueError("the cards are not those of one deck")
        for name in ("cards", *_STORED):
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
