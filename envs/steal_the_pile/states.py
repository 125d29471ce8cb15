"""How the `States` of Steal the Pile are stored, and checked when they are opened."""

from collections.abc import Mapping

import numpy as np

from ..core.arrays import Array, copy_games
from ..core.cards import RANKS, SUITS
from ..core.states import Sizes, States
from ..kernels.jit import kernel
from . import history, rules, stepping, validity
from .opponents import MAX_OPPONENTS
from .options import Table
from .rules import DECK, MAX_HAND, NOBODY, STATE

_NUMBERS = ("key", "dealt", "moves", "dealer", "turn", "offender", "steps", "seat")
_BY_SEAT = ("lineup", "top", "pile", "hand_size", "hand")
_BY_RANK = ("open", "played")
_STORED = (*_NUMBERS, *_BY_SEAT, *_BY_RANK, "history", "deck")


class StealThePileStates(States):
    game = "steal-the-pile"
    dtype = STATE
    stored_fields = _STORED

    @classmethod
    def pack(cls, games: Array) -> dict[str, Array]:
        stored = super().pack(games)
        # What earlier games left in unused slots is no part of these.
        size = games["decks"] * SUITS * (RANKS - games["missing_ranks"])
        stored["hand"] *= np.arange(MAX_HAND) < games["hand_size"][..., None]
        stored["history"] *= np.arange(2 * DECK) < games["moves"][:, None]
        stored["deck"] *= np.arange(2 * DECK) < size[:, None]
        return stored

    @classmethod
    def unpack(cls, sizes: Sizes, stored: Mapping[str, Array]) -> Array:
        checked = Table.checked(**sizes)
        if checked.sizes != sizes:
            raise ValueError("the table's size is incomplete")
        games = super().unpack(sizes, stored)
        checked.lay(games)
        _check_bounds(games, checked)
        games["in_hands"] = games["hand_size"].sum(1)
        games["over"] = (games["in_hands"] == 0) | (games["offender"] != NOBODY)
        _check_table(games, checked)
        _check_past(games[games["deck"][:, 0] != 0], checked)
        return games


def _check_bounds(games: Array, table: Table) -> None:
    size, last = table.deck_size, table.players - 1
    highest = dict.fromkeys(("dealer", "turn", "offender", "seat"), last)
    highest |= dict.fromkeys(("dealt", "moves", "steps", "pile", *_BY_RANK), size)
    highest |= dict.fromkeys(("top", "hand", "deck"), table.ranks)
    for name, high in (highest | {"hand_size": table.hand, "lineup": MAX_OPPONENTS - 1}).items():
        values = games[name]
        unused = values[:, table.players :] if name in _BY_SEAT else np.zeros(0)
        if name in _BY_RANK:
            unused = np.delete(values, np.s_[1 : table.ranks + 1], 1)
        if unused.any() or ((values < -(name == "offender")) | (values > high)).any():
            raise ValueError(f"no game can have such a value of {name}")


def _check_table(games: Array, table: Table) -> None:
    """The table must be one that an observation can show, with every hidden card somewhere."""
    held = games["hand"] * (np.arange(MAX_HAND) < games["hand_size"][..., None])
    places = np.arange(2 * DECK)
    to_come = games["deck"] * ((places >= games["dealt"][:, None]) & (places < table.deck_size))
    for rank in range(1, table.ranks + 1):
        copies = games["played"][:, rank] + (held == rank).sum((1, 2)) + (to_come == rank).sum(1)
        if (copies != table.decks * SUITS).any():
            raise ValueError("the cards are not those of the deck")
    observations = np.empty((len(games), table.observation_size()), np.float32)
    masks = np.empty((len(games), table.num_actions), np.int8)
    rows = np.arange(len(games))
    stepping.observe(games, rows, 0 * rows, False, observations, masks)
    validity.check_observations(observations)
    moves, turn = games["moves"].astype(np.int64), games["turn"]
    fits = moves == games["dealt"] - games["in_hands"] - rules.first_open_cards(table.players)
    fits &= (turn == (games["dealer"] + 1 + moves) % table.players) | (games["in_hands"] == 0)
    fits &= (games["offender"] == turn) | (games["offender"] == NOBODY)
    if not (fits & (games["steps"] <= moves + 1)).all():
        raise ValueError("the turn or the number of moves does not fit the cards")


@kernel
def _replay(games: Array) -> None:
    for row in range(len(games)):
        history.replay(games[row])


def _check_past(games: Array, table: Table) -> None:
    """A game that knows its deck must be what its moves make of that."""
    in_order = np.arange(table.deck_size) // (table.decks * SUITS) + 1
    if (np.sort(games["deck"][:, : table.deck_size]) != in_order).any():
        raise ValueError("the cards are not those of the deck")
    replayed = copy_games(games)
    _replay(replayed)
    ours, theirs = (StealThePileStates.pack(each) for each in (games, replayed))
    for side in (ours, theirs):
        side["hand"].sort()
    if not all(
        np.array_equal(ours[n], theirs[n]) for n in _STORED if n not in ("offender", "steps")
    ):
        raise ValueError("the moves do not lead to the table")
