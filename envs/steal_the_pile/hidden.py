"""From one seat's observation to a whole game that fits it."""

from typing import Any

import numpy as np

from .. import checks
from ..arrays import Array, Record
from ..cards import RANKS, SUITS
from ..chance import keys_from_seed, shuffle
from ..jit import inline, kernel
from . import observation as layout
from . import rules
from .rules import DECK, GAME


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
    checked = check_observations(np.asarray(observation)[None])[0]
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


def check_observations(observations: Array) -> Array:
    """A float32 copy of a batch of observations, if a real table could show each of them."""
    if observations.dtype.kind not in "fiu" or not ((observations >= 0) & (observations <= 1)).all():
        raise ValueError("an observation of Steal the Pile holds only numbers from 0 to 1")
    checked = np.array(observations, np.float32, order="C")
    seen = layout.decode_observation(checked)
    players = layout.players_of(checked.shape[1])
    size, hands = seen["decks"] * DECK, seen["hand_sizes"]
    moves = seen["played"].sum(1) - rules.first_open_cards(players)
    a_round = players * rules.cards_a_hand(players)
    dealt_now = np.minimum(a_round, size - rules.first_open_cards(players) - moves // a_round * a_round)
    order = (np.arange(players) - seen["dealer"].argmax(1)[:, None] - 1) % players
    laps = [-((order - cards[:, None]) // players) for cards in (dealt_now, moves % a_round)]
    faults = {
        "number of players or decks": (seen["players"] != players) | (seen["decks"] < 1),
        "dealer": seen["dealer"].sum(1) != 1,
        "hand": seen["hand"].sum(1) != hands[:, 0],
        "count of a rank": (seen["hand"] + seen["played"] > seen["decks"][:, None] * SUITS).any(1),
        "count of cards": seen["played"].sum(1) + hands.sum(1) + seen["deck_left"] != size,
        "count of played cards": (moves < 0)
        | (seen["open_piles"].sum(1) + seen["pile_sizes"].sum(1) != seen["played"].sum(1)),
        "size of a hand": (hands != laps[0] - laps[1]).any(1),
        "scale": ~_on_the_grid(checked, seen),
    }
    for name, fault in faults.items():
        if fault.any():
            raise ValueError(f"this is no observation of Steal the Pile: its {name} is impossible")
    return checked


def _on_the_grid(observations: Array, seen: dict[str, Any]) -> Array:
    """A value halfway between two counts could round one way here and another in a kernel."""
    decks = np.maximum(seen["decks"], 1)[:, None]
    exact = [
        seen[field.name].reshape(len(observations), -1) / field.scale / decks**field.per_deck
        for field in layout.FIELDS
    ]
    close: Array = (np.abs(np.concatenate(exact, 1) - observations) < 2e-3).all(1)
    return close
