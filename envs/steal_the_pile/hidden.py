"""The hidden cards: drawn to fit what one seat sees, or laid bare for a central critic."""

from typing import Any

import numpy as np

from ..core import checks
from ..core.arrays import Array, State
from ..core.cards import RANKS, SUITS
from ..kernels.jit import inline, kernel
from ..kernels.prng import keys_from_seed, shuffle
from . import observation as layout
from . import tuned
from .options import Table
from .rules import DECK, MAX_HAND, STATE
from .validity import check_observations

_ONE_HOT = np.eye(RANKS + 1, dtype=np.float32)[:, 1:]  # rank 0 is all zeros


@inline
def unseen_copies(game: State, seat: int, rank: int) -> int:
    """Cards of `rank` that are in the deck or in hands other than that of `seat`."""
    return int(game.decks * SUITS - game.played[rank] - tuned.copies_held(game, seat, rank))


@inline
def determinize(game: State, key: int) -> None:
    """Share the cards that seat 0 cannot see at random among the other hands and the deck."""
    size = game.decks * DECK
    first = size
    for rank in range(1, RANKS + 1):
        for _ in range(unseen_copies(game, 0, rank)):
            first -= 1
            game.deck[first] = rank
    shuffle(game.deck, first, size, key)
    for seat in range(1, game.players):
        for slot in range(game.hand_size[seat]):
            game.hand[seat, slot] = game.deck[first]
            first += 1


@kernel
def _complete(games: Array, observation: Array, key: int) -> None:
    layout.read(games[0], observation)
    determinize(games[0], key)


def complete(observation: Any, seed: int, seat: int) -> Array:
    """An array of one random game in which `seat` has this observation."""
    if isinstance(observation, dict):
        observation = observation["observation"]
    if np.ndim(observation) != 1:
        raise ValueError(f"expected one flat observation, not shape {np.shape(observation)}")
    checked = check_observations(np.asarray(observation)[None])[0][0]
    games = np.zeros(1, STATE)
    _complete(games, checked, int(keys_from_seed(checks.whole_number("seed", seed, 0), 1)[0]))
    game, players = games[0], int(games["players"][0])
    seat = checks.whole_number("seat", seat, 0, players - 1)
    for field in ("top", "pile", "hand_size", "hand"):
        game[field][:players] = np.roll(game[field][:players], seat, axis=0)
    for field in ("dealer", "turn"):
        game[field] = (game[field] + seat) % players
    game["deck"][: game["dealt"]] = 0  # how the game got here is not known
    return games


def state_size(table: Table) -> int:
    return table.players * (2 * RANKS + 3) + 2 * RANKS + table.decks * DECK * RANKS


def full_state(game: State) -> Array:
    """Hands, pile tops, pile sizes, dealer, turn, open piles, played cards and the deck to come."""
    players, size = int(game["players"]), int(game["decks"]) * DECK
    seats = np.arange(players)
    held = np.arange(MAX_HAND) < game["hand_size"][:players, None]
    to_come = np.zeros(size, np.int8)
    to_come[: size - game["dealt"]] = game["deck"][game["dealt"] : size]
    parts = [
        _ONE_HOT[game["hand"][:players] * held].sum(1) / MAX_HAND,
        _ONE_HOT[game["top"][:players]],
        game["pile"][:players] / size,
        seats == game["dealer"],
        (seats == game["turn"]) & ~game["over"],
        game["open"][1 : RANKS + 1] / 4,
        game["played"][1 : RANKS + 1] / (game["decks"] * SUITS),
        _ONE_HOT[to_come],
    ]
    return np.concatenate([part.ravel() for part in parts], dtype=np.float32)
