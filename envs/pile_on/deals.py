"""Ways to start a game of Pile-On: shuffled, by number, or from given piles."""

from collections import Counter
from statistics import median
from typing import Any

import numpy as np

from ..core import checks
from ..core.arrays import Array, Ints, State
from ..core.cards import RANKS, SUITS, rank_names
from ..kernels.jit import inline, kernel, specialised
from ..kernels.prng import derive, shuffle
from ..kernels.simd import load, scratch, store, where
from . import optimised, rules
from .rules import ALL_BITS, BY_RANK, RANK_BITS
from .table import (
    MAX_CAPACITY,
    MAX_PLACES,
    MAX_RANKS,
    MAX_SPACES,
    MIN_CAPACITY,
    MIN_RANKS,
    STATE,
    Table,
)

MAX_DEAL = 2**31 - 1
MOST_CARDS = MAX_RANKS * MAX_CAPACITY
_CLASSIC_SLOTS = STATE["cards"].shape[0]
_SLOTS = np.arange(_CLASSIC_SLOTS, dtype=np.int8)
_SORTED = _SLOTS // SUITS + 1 + 16 * (_SLOTS % SUITS)
_EACH_SUIT = 16 * (_SLOTS[:MAX_CAPACITY] % SUITS)

Piles = list[list[int]]


@inline
def _lay_out_sorted(game: State) -> int:
    """Put each rank's cards into a pile, in the order of their suits. Returns how many in all."""
    size: int = game.ranks * game.capacity
    suits = load(_EACH_SUIT, 0, MAX_CAPACITY) & ~rules.rank_bits(game)
    for place in range(game.ranks):  # what hangs over is overwritten
        store(game.cards, place * game.capacity, suits + (place + 1))
    for slot in range(size, len(game.cards)):
        game.cards[slot] = 0
    return size


@specialised(_lay_out_sorted, STATE)
def _sorted_deck(game: State) -> int:
    size: int = game.ranks * SUITS
    dealt = load(_SLOTS, 0, _CLASSIC_SLOTS) < size
    store(game.cards, 0, where(dealt, load(_SORTED, 0, _CLASSIC_SLOTS), 0))
    return size


@inline
def deal_shuffled(game: State) -> None:
    game.deal = 0
    while True:
        shuffle(game.cards, 0, _sorted_deck(game), derive(game.key, 0))
        game.key = derive(game.key, 1)
        optimised.begin(game)
        if not (game.won or game.lost):
            return


@inline
def deal_numbered(game: State, number: int) -> None:
    """Microsoft FreeCell's shuffle, dealt round the piles."""
    game.deal = number
    size, deck = _sorted_deck(game), scratch(MOST_CARDS)
    for slot in range(size):
        deck[slot] = game.cards[slot]
    left = size
    for level in range(rules.capacity(game)):
        for place in range(game.ranks):
            number = (214013 * number + 2531011) & MAX_DEAL
            pick = np.uint32(number >> 16) % np.uint32(left)  # unsigned, which divides faster
            left -= 1
            game.cards[place * rules.capacity(game) + level] = deck[pick]
            deck[pick] = deck[left]
    optimised.begin(game)


@kernel
def _deal_numbers(games: Array, numbers: Ints) -> None:
    for row in range(len(games)):
        deal_numbered(games[row], numbers[row])


@kernel
def _read(games: Array, observations: Ints) -> None:
    for row in range(len(games)):
        game, seen = games[row], scratch(BY_RANK)
        optimised.read(game, observations[row])
        for slot in range(observations.shape[1] if game.ranks <= RANKS else 0):
            rank = observations[row, slot]
            if rank:  # each rank's suits, in order
                game.cards[slot] += _EACH_SUIT[seen[rank]]
                seen[rank] += 1


def games_at(observations: Ints, table: Table | None = None) -> Array:
    """New games at checked observations, by default on their own table. They may have ended."""
    games = (table or Table.of_observation(observations[0])).new_games(len(observations))
    _read(games, observations)
    return games


def numbered_games(
    numbers: Any, ranks: int = RANKS, spaces: int = 2, capacity: int = SUITS
) -> Array:
    table = Table.checked(ranks, spaces, capacity)
    checked = checks.whole_numbers("deal", numbers, 1, MAX_DEAL)
    games = table.new_games(len(checked))
    _deal_numbers(games, checked)
    return games


def numbered_deal(number: int, ranks: int = RANKS, spaces: int = 2, capacity: int = SUITS) -> Piles:
    """The piles of a numbered deal, each bottom first, with the spaces last."""
    return piles_of(numbered_games([number], ranks, spaces, capacity)[0])


def rank_bits(table: Table) -> int:
    return RANK_BITS if table.ranks <= RANKS else ALL_BITS


def slots_of(games: Array) -> Array:
    """The ranks in games of one table, as int8 by game, place and level."""
    table = Table.of_game(games[0]) if len(games) else Table()
    ranks: Array = games["cards"][:, : table.slots] & rank_bits(table)
    return ranks.reshape(-1, table.places, table.capacity)


def observations_of(games: Array) -> Array:
    slots = slots_of(games)
    return slots.reshape(-1, slots.shape[1] * slots.shape[2])


def piles_of(game: State) -> Piles:
    return [[rank for rank in pile if rank] for pile in slots_of(np.atleast_1d(game))[0].tolist()]


def suits_of(game: State) -> Piles:
    """The suit of each card of `piles_of`. With more than 13 ranks it is always 0."""
    cards = iter(game["cards"][game["cards"] != 0].tolist())
    return [[(next(cards) - rank) >> 4 for rank in pile] for pile in piles_of(game)]


def game_from_piles(piles: Any) -> Array:
    """An array of one game in the given position, which may be won or lost already."""
    return games_at(observation_of(piles)[None])


def observation_of(piles: Any) -> Ints:
    checked = check_piles(piles)
    capacity = Table.of_piles(checked).capacity
    return np.array([pile + [0] * (capacity - len(pile)) for pile in checked], np.int64).ravel()


def check_piles(piles: Any) -> Piles:
    """Piles as plain lists. Zeros that pad a pile, as in an observation, are dropped.

    The capacity is the number of cards of each rank.
    """
    if not checks.is_list(piles):
        raise ValueError(f"piles must be a list of lists of ranks, not {type(piles).__name__}")
    if len(piles) > MAX_PLACES:
        raise ValueError(f"a table has at most {MAX_PLACES} places, not {len(piles)}")
    checked = [_check_pile(place, pile) for place, pile in enumerate(piles)]
    counts = Counter(rank for pile in checked for rank in pile)
    capacity = _capacity(counts)
    if len(counts) < MIN_RANKS:
        raise ValueError(f"a table needs at least {MIN_RANKS} ranks, not {len(counts)}")
    for place, pile in enumerate(piles):
        if len(counts) <= RANKS < (rank := max(checked[place], default=0)):
            raise ValueError(f"pile {place} has rank {rank}, but only {len(counts)} are in play")
        if (cards := len(checked[place])) > capacity:
            raise ValueError(f"pile {place} has {cards} cards, but a pile holds at most {capacity}")
        if len(pile) not in (capacity, cards):
            raise ValueError(f"pile {place} is padded with zeros, but not to {capacity} slots")
    if not 1 <= len(checked) - len(counts) <= MAX_SPACES:
        raise ValueError(
            f"{len(counts)} ranks need {len(counts) + 1} to {len(counts) + MAX_SPACES} places, "
            f"spaces included, not {len(checked)}"
        )
    return checked


def _capacity(counts: Counter[int]) -> int:
    """The number of cards that every rank has. The ranks that have another are named."""
    capacity, names = round(median(counts.values() or [SUITS])), rank_names(max(counts, default=0))
    possible = MIN_CAPACITY <= capacity <= MAX_CAPACITY
    wrong = [(rank, n) for rank, n in sorted(counts.items()) if n != capacity or not possible]
    if wrong:
        needed = capacity if possible else f"{MIN_CAPACITY} to {MAX_CAPACITY}"
        held = ", ".join(f"{n} of rank {names[rank]}" for rank, n in wrong)
        raise ValueError(f"each rank needs {needed} cards, but the piles hold {held}")
    return capacity


def _check_pile(place: int, pile: Any) -> list[int]:
    if not checks.is_list(pile):
        raise ValueError(f"pile {place} must be a list of ranks, not {type(pile).__name__}")
    if len(pile) > MAX_CAPACITY:
        raise ValueError(
            f"pile {place} has {len(pile)} cards, but no pile holds over {MAX_CAPACITY}"
        )
    cards = list(pile)
    while cards and isinstance(cards[-1], int | np.integer) and not cards[-1]:
        cards.pop()
    return [checks.whole_number(f"a rank in pile {place}", card, 1, MAX_RANKS) for card in cards]
