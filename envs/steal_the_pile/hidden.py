"""The hidden cards: drawn to fit what one seat sees, or laid bare for a central critic."""

import numpy as np

from ..core.arrays import Array, Ints, State
from ..core.cards import RANKS, SUITS
from ..kernels.jit import inline, kernel
from ..kernels.prng import shuffle
from . import history, optimised, rules
from . import observation as layout
from .options import Table
from .rules import MAX_HAND, STATE


@inline
def unseen_copies(game: State, seat: int, rank: int) -> int:
    """Cards of `rank` that are in the deck or in hands other than that of `seat`."""
    copies = game.decks * SUITS * (rank <= rules.ranks_of(game))
    return int(copies - game.played[rank] - optimised.copies_held(game, seat, rank))


@inline
def determinize(game: State, key: int) -> None:
    """Share the cards that seat 0 cannot see at random among the other hands and the deck."""
    first = size = rules.deck_size(game)
    for rank in range(1, RANKS + 1):
        for _ in range(unseen_copies(game, 0, rank)):
            first -= 1
            game.deck[first] = rank
    shuffle(game.deck, first, size, key)
    for seat in range(1, game.players):
        for slot in range(game.hand_size[seat]):
            game.hand[seat, slot] = game.deck[first]
            first += 1


@inline
def _turn_table(game: State, steps: int, turned: State) -> None:
    for seat in range(game.players):
        new = rules.to_the_left(game, seat, steps)
        turned.top[new], turned.pile[new] = game.top[seat], game.pile[seat]
        turned.hand_size[new] = game.hand_size[seat]
        for slot in range(MAX_HAND):
            turned.hand[new, slot] = game.hand[seat, slot]
    turned.dealer = rules.to_the_left(game, game.dealer, steps)
    turned.turn = rules.to_the_left(game, game.turn, steps)


@kernel
def _complete(observations: Array, keys: Ints, seat: int, games: Array, spare: Array) -> None:
    for row in range(len(games)):
        game = games[row]
        layout.read(game, observations[row])
        determinize(game, keys[row])
        game.seat = history.seat_of_observer(game) if seat < 0 else seat
        if observations.shape[1] == history.starts(game)[-1]:
            history.relive(game, observations[row])
            continue
        spare[0] = game
        _turn_table(spare[0], game.seat, game)
        for card in range(game.dealt):  # how the game got here is not known
            game.deck[card] = 0


def complete(observations: Array, keys: Ints, seat: int | None = None) -> Array:
    """A random game for each checked observation, with the observer's seat in the field `seat`.

    That is the one which the deal implies. Only without a history may `seat` name another.
    """
    games = np.zeros(len(observations), STATE)
    _complete(observations, keys, -1 if seat is None else seat, games, np.zeros(1, STATE))
    return games


def require_past(games: Array) -> None:
    if not games["deck"][:, 0].all():
        raise ValueError(
            "a game that was drawn to fit an observation without its history has no history to "
            "show: draw it from an observation made with history=True"
        )


def state_size(table: Table) -> int:
    return table.players * (2 * RANKS + 3) + (2 + table.deck_size) * RANKS


@kernel
def _write_states(games: Array, states: Array) -> None:
    for row in range(len(games)):
        game, state = games[row], states[row]
        players, size = game.players, rules.deck_size(game)
        tops, piles = players * RANKS, 2 * players * RANKS
        open_piles = piles + 3 * players
        played, to_come = open_piles + RANKS, open_piles + 2 * RANKS
        for seat in range(players):
            for slot in range(game.hand_size[seat]):
                state[seat * RANKS + game.hand[seat, slot] - 1] += 1 / MAX_HAND
            if game.top[seat]:
                state[tops + seat * RANKS + game.top[seat] - 1] = 1
            state[piles + seat] = game.pile[seat] / size
        state[piles + players + game.dealer] = 1
        state[piles + 2 * players + game.turn] = not game.over
        for rank in range(1, RANKS + 1):
            state[open_piles + rank - 1] = game.open[rank] / 4
            state[played + rank - 1] = game.played[rank] / (game.decks * SUITS)
        for card in range(size - game.dealt):
            state[to_come + card * RANKS + game.deck[game.dealt + card] - 1] = 1


def full_states(games: Array, size: int) -> Array:
    """Hands, pile tops, pile sizes, dealer, turn, open piles, played cards and the deck to come."""
    states = np.zeros((len(games), size), np.float32)
    _write_states(games, states)
    return states
