"""From one seat's observation to a whole game that fits it."""

from typing import Any

import numpy as np

from ..core import checks
from ..core.arrays import Array, Record
from ..core.cards import RANKS, SUITS
from ..kernels.jit import inline, kernel
from ..kernels.prng import keys_from_seed, shuffle
from . import observation as layout
from . import rules
from .rules import DECK, GAME
from .validity import check_observations


@inline
def unseen_copies(game: Record, seat: int, rank: int) -> int:
    """Cards of `rank` that are in the deck or in hands other than that of `seat`."""
    copies: int = game.decks * SUITS - game.played[rank] - rules.copies_held(game, seat, rank)
    return copies


@inline
def redeal_hidden(game: Record, key: int) -> None:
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
    redeal_hidden(games[0], key)


def complete(observation: Any, seed: int, seat: int) -> Array:
    """An array of one random game in which `seat` has this observation."""
    if isinstance(observation, dict):
        observation = observation["observation"]
    if np.ndim(observation) != 1:
        raise ValueError(f"expected one flat observation, not shape {np.shape(observation)}")
    checked = check_observations(np.asarray(observation)[None])[0][0]
    games = np.zeros(1, GAME)
    _complete(games, checked, int(keys_from_seed(checks.whole_number("seed", seed, 0), 1)[0]))
    game, players = games[0], int(games["players"][0])
    seat = checks.whole_number("seat", seat, 0, players - 1)
    for field in ("top", "pile", "hand_size", "hand"):
        game[field][:players] = np.roll(game[field][:players], seat, axis=0)
    for field in ("dealer", "turn"):
        game[field] = (game[field] + seat) % players
    game["deck"][: game["dealt"]] = 0  # how the game got here is not known
    return games
