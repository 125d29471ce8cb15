"""What one seat of Steal the Pile sees, and how that is laid out in a flat array."""

import functools
import math
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array, Record
from ..cards import RANKS, SUITS
from ..jit import inline
from . import rules
from .rules import DECK, MAX_HAND, MAX_PLAYERS, MIN_PLAYERS


class Field(NamedTuple):
    name: str
    by_seat: bool  # one entry per seat, the observer's first and then to its left
    by_rank: bool  # one entry per rank, Ace first
    scale: int  # the stored value is the count divided by this,
    per_deck: bool = False  # and then by the number of decks

    def shape(self, players: int) -> tuple[int, ...]:
        return (players,) * self.by_seat + (RANKS,) * self.by_rank


# The order of the observation. Fields by seat come last.
FIELDS = (
    Field("hand", False, True, MAX_HAND),
    Field("open_piles", False, True, 4),
    Field("played", False, True, SUITS, per_deck=True),
    Field("deck_left", False, False, DECK, per_deck=True),
    Field("decks", False, False, 2),
    Field("players", False, False, MAX_PLAYERS),
    Field("pile_tops", True, True, 1),
    Field("pile_sizes", True, False, DECK, per_deck=True),
    Field("hand_sizes", True, False, MAX_HAND),
    Field("dealer", True, False, 1),
)


def _start(name: str) -> tuple[int, int]:
    """A field starts at the first number plus the second times the number of players."""
    before = FIELDS[: [field.name for field in FIELDS].index(name)]
    fixed = sum(math.prod(field.shape(1)) for field in before if not field.by_seat)
    return fixed, sum(math.prod(field.shape(1)) for field in before if field.by_seat)


HAND, OPEN_PILES, PLAYED, DECK_LEFT, DECKS, PLAYERS, PILE_TOPS = (
    _start(name)[0]
    for name in ("hand", "open_piles", "played", "deck_left", "decks", "players", "pile_tops")
)
PILE_SIZES, HAND_SIZES, DEALER = map(_start, ("pile_sizes", "hand_sizes", "dealer"))


@inline
def start_of(field: tuple[int, int], players: int) -> int:
    return field[0] + field[1] * players


@inline
def whole(stored: float, scale: int) -> int:
    """The count behind a stored value."""
    return int(stored * np.float32(scale) + np.float32(0.5))


def observation_size(players: int) -> int:
    return sum(math.prod(field.shape(players)) for field in FIELDS)


@functools.cache
def players_of(size: int) -> int:
    """The table size whose observations have `size` entries."""
    for players in range(MIN_PLAYERS, MAX_PLAYERS + 1):
        if observation_size(players) == size:
            return players
    raise ValueError(f"no table of Steal the Pile has observations of {size} entries")


def decode_observation(observation: Any) -> dict[str, Any]:
    """The fields of one observation, or of a batch, by name and as whole counts."""
    if isinstance(observation, dict):
        observation = observation["observation"]
    stored = np.atleast_1d(np.asarray(observation, np.float64))
    players = players_of(stored.shape[-1])
    decks = np.rint(stored[..., DECKS : DECKS + 1] * 2)
    fields = {}
    start = 0
    for field in FIELDS:
        shape = field.shape(players)
        stop = start + math.prod(shape)
        counts = stored[..., start:stop] * field.scale * (decks if field.per_deck else 1)
        fields[field.name] = np.rint(counts).astype(np.int64).reshape(stored.shape[:-1] + shape)[()]
        start = stop
    return fields


@inline
def write(game: Record, seat: int, observation: Array) -> None:
    """Write what `seat` sees. Entries past this table's size become 0."""
    players = game.players
    quarter = np.float32(0.25)
    per_copy = np.float32(1) / np.float32(SUITS * game.decks)
    per_card = np.float32(1) / np.float32(DECK * game.decks)
    for entry in range(len(observation)):
        observation[entry] = 0
    for slot in range(game.hand_size[seat]):
        observation[HAND + game.hand[seat, slot] - 1] += quarter
    for rank in range(RANKS):
        observation[OPEN_PILES + rank] = np.float32(game.open[rank + 1]) * quarter
        observation[PLAYED + rank] = np.float32(game.played[rank + 1]) * per_copy
    observation[DECK_LEFT] = np.float32(game.decks * DECK - game.dealt) * per_card
    observation[DECKS] = game.decks * 0.5
    observation[PLAYERS] = players * (1 / MAX_PLAYERS)
    for steps in range(players):
        other = rules.to_the_left(game, seat, steps)
        top = game.top[other]
        observation[PILE_TOPS + steps * RANKS + max(top - 1, 0)] = top > 0
        observation[start_of(PILE_SIZES, players) + steps] = np.float32(game.pile[other]) * per_card
        observation[start_of(HAND_SIZES, players) + steps] = game.hand_size[other] * quarter
        observation[start_of(DEALER, players) + steps] = other == game.dealer


@inline
def read(game: Record, observation: Array) -> None:
    """Set up the table that a checked observation shows, with the observer in seat 0.

    The other hands and the deck are left as they were: the observation does not tell them.
    """
    players = game.players = whole(observation[PLAYERS], MAX_PLAYERS)
    decks = game.decks = whole(observation[DECKS], 2)
    game.dealt = decks * DECK - whole(observation[DECK_LEFT], decks * DECK)
    hand = 0  # four bits a card
    for rank in range(1, RANKS + 1):
        game.open[rank] = whole(observation[OPEN_PILES + rank - 1], 4)
        game.played[rank] = whole(observation[PLAYED + rank - 1], decks * SUITS)
        bits = 4 * whole(observation[HAND + rank - 1], MAX_HAND)
        hand = hand << bits | (rank * 0x1111) >> (4 * MAX_HAND - bits)
    for slot in range(MAX_HAND):
        game.hand[0, slot] = (hand >> (4 * slot)) & 15
    game.in_hands = dealer = 0
    for seat in range(players):
        top = 0
        for rank in range(1, RANKS + 1):
            shown = observation[np.uint64(PILE_TOPS + seat * RANKS + rank - 1)] > 0.5
            top = rank if shown else top
        game.top[seat] = top
        game.pile[seat] = whole(observation[start_of(PILE_SIZES, players) + seat], decks * DECK)
        game.hand_size[seat] = whole(observation[start_of(HAND_SIZES, players) + seat], MAX_HAND)
        game.in_hands += game.hand_size[seat]
        dealer = seat if observation[start_of(DEALER, players) + seat] > 0.5 else dealer
    game.dealer = dealer
    game.moves = game.dealt - game.in_hands - rules.first_open_cards(players)
    # Every round but the last is a whole number of laps.
    game.turn = (game.dealer + 1 + game.moves) % players
    game.offender = rules.NOBODY
    game.over = game.in_hands == 0
