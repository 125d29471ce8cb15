"""The size of a table of Pile-On, and the record that holds one game on it."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np
from gymnasium import spaces as gym_spaces

from ..core import checks
from ..core.arrays import Array, State
from ..core.cards import RANKS, SUITS

MIN_RANKS, MAX_RANKS = 2, 64
MIN_CAPACITY, MAX_CAPACITY = 2, 8
MAX_SPACES = 8
MAX_PLACES = MAX_RANKS + MAX_SPACES

# A *classic* table has one deck or a part of it, and at most four spaces.
CLASSIC_SPACES = 4
CLASSIC_PLACES = RANKS + CLASSIC_SPACES
CLASSIC_LANES = 20  # room for its places in whole SIMD vectors
_MEDIUM_PLACES = 32


def _record(slots: int, places: int, count: type, action: type) -> np.dtype[np.void]:
    """One game. A field is a single number unless it has a shape."""
    fields: list[Any] = [
        ("key", np.int64),  # decides the next deal
        ("reward", np.float64),  # of the last step
        ("steps", np.int32),  # since the deal, illegal ones too
        ("deal", np.int32),  # its number, or 0 for a shuffle or a given position
        ("last_action", action),  # the last move carried out, or -1
        ("ranks", count),
        ("places", count),  # the ranks and the spaces
        ("capacity", count),  # the most cards in a pile, and the number of cards of a rank
        ("breaks", count),  # in all piles
        ("dealt_breaks", count),  # when the game began
        ("won", np.bool_),
        ("lost", np.bool_),
        ("illegal", np.bool_),  # whether the last action was
        ("ended", np.bool_),  # won, lost or out of steps
        ("cards", np.int8, (slots,)),  # `place * capacity + level`; level 0 is the bottom
        # What follows from the cards, by place. Past the last place it is 0.
        ("height", np.int8, (places,)),  # the cards in the pile
        ("top", np.int8, (places,)),  # the rank of its top card, or 0
        ("run", np.int8, (places,)),  # the cards in its run
    ]
    return np.dtype(fields, align=True)


# A kernel is compiled for each record that it meets, so all tables share these three.
STATE = _record(CLASSIC_PLACES * SUITS, CLASSIC_LANES, np.int8, np.int16)
_MEDIUM_STATE = _record(_MEDIUM_PLACES * MAX_CAPACITY, _MEDIUM_PLACES, np.int32, np.int32)
_LARGE_STATE = _record(MAX_PLACES * MAX_CAPACITY, MAX_PLACES, np.int32, np.int32)


class Table(NamedTuple):
    """The options that size a game."""

    ranks: int = RANKS
    spaces: int = 2
    capacity: int = SUITS

    @classmethod
    def checked(cls, ranks: Any = RANKS, spaces: Any = 2, capacity: Any = SUITS) -> Self:
        return cls(
            checks.whole_number("ranks", ranks, MIN_RANKS, MAX_RANKS),
            checks.whole_number("spaces", spaces, 1, MAX_SPACES),
            checks.whole_number("capacity", capacity, MIN_CAPACITY, MAX_CAPACITY),
        )

    @classmethod
    def of_options(cls, options: Mapping[str, Any]) -> Self:
        """The checked table of an env's options, which may leave sizes out."""
        return cls.checked(**{name: options[name] for name in cls._fields if name in options})

    @classmethod
    def of_game(cls, game: State) -> Self:
        ranks = int(game["ranks"])
        return cls(ranks, int(game["places"]) - ranks, int(game["capacity"]))

    @classmethod
    def of_piles(cls, piles: list[list[int]]) -> Self:
        """The table of checked piles."""
        cards = [rank for pile in piles for rank in pile]
        return cls(len(set(cards)), len(piles) - len(set(cards)), cards.count(cards[0]))

    @classmethod
    def of_observation(cls, observation: Array) -> Self:
        """The table of a checked observation."""
        capacity = int(np.count_nonzero(observation == observation.max()))
        ranks = int(np.count_nonzero(observation)) // capacity
        return cls(ranks, len(observation) // capacity - ranks, capacity)

    @classmethod
    def of_spaces(cls, observations: gym_spaces.Space[Any], actions: int) -> Self | None:
        """The table of an env with this observation space and number of actions, if any."""
        if not isinstance(observations, gym_spaces.MultiDiscrete) or observations.nvec.ndim != 1:
            return None
        ranks = int(observations.nvec.max()) - 1
        compact = observations.dtype == np.int8
        for form in (compact, not compact):  # the shapes of two tiny tables fit either format
            for spaces in range(1, MAX_SPACES + 1):
                table = cls(ranks, spaces, len(observations.nvec) // (ranks + spaces))
                if (table.slots, table.actions(form)) == (len(observations.nvec), actions):
                    return table if MIN_CAPACITY <= table.capacity <= MAX_CAPACITY else None
        return None

    @property
    def places(self) -> int:
        return self.ranks + self.spaces

    @property
    def cards(self) -> int:
        return self.ranks * self.capacity

    @property
    def slots(self) -> int:
        """The length of an observation."""
        return self.places * self.capacity

    def actions(self, compact: bool) -> int:
        return self.places**2 * (1 if compact else self.capacity)

    @property
    def step_limit(self) -> int:
        """The default one. A move removes at most one break, so it grows with the cards."""
        return 200 if self.cards <= RANKS * SUITS else 4 * self.cards

    @property
    def classic(self) -> bool:
        return self.ranks <= RANKS and self.spaces <= CLASSIC_SPACES and self.capacity == SUITS

    def require_classic(self, user: str) -> None:
        if not self.classic:
            raise ValueError(
                f"{user} is made for at most {RANKS} ranks, {CLASSIC_SPACES} spaces and a capacity "
                f"of {SUITS}, not for {self.ranks} ranks, {self.spaces} spaces and a capacity of "
                f"{self.capacity}"
            )

    @property
    def sizes(self) -> dict[str, Any]:
        """The options as stored data names a table: without the usual capacity."""
        usual = self.capacity == SUITS
        return {key: size for key, size in self._asdict().items() if key != "capacity" or not usual}

    @property
    def dtype(self) -> np.dtype[np.void]:
        if self.classic:
            return STATE
        return _MEDIUM_STATE if self.places <= _MEDIUM_PLACES else _LARGE_STATE

    def new_games(self, count: int) -> Array:
        """Games on this table, with no cards yet."""
        games = np.zeros(count, self.dtype)
        games["ranks"], games["places"], games["capacity"] = self.ranks, self.places, self.capacity
        return games
