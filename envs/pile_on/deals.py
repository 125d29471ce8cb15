"""Ways to start a game of Pile-On: shuffled, by number, or from given piles."""

from collections import Counter
from typing import Any

import numpy as np

from ..core import checks
from ..core.arrays import Array, Ints, State
from ..core.cards import RANK_LETTERS, RANKS, SUITS
from ..kernels.jit import inline, kernel
from ..kernels.prng import derive, shuffle
from ..kernels.simd import load, store, where
from . import optimised, rules
from .rules import MAX_PLACES, MAX_SPACES, PILE, STATE

MAX_DEAL = 2**31 - 1
MIN_RANKS = 2
_SIZE = MAX_PLACES * PILE
_SLOTS = np.arange(_SIZE, dtype=np.int8)
_SORTED = _SLOTS // SUITS + 1 + 16 * (_SLOTS % SUITS)

Piles = list[list[int]]


@inline
def _sorted_deck(game: State) -> int:
    size: int = game.ranks * SUITS
    store(game.cards, 0, where(load(_SLOTS, 0, _SIZE) < size, load(_SORTED, 0, _SIZE), 0))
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
def deal_numbered(game: State, number: int, deck: Array) -> None:
    """Microsoft FreeCell's shuffle, dealt round the piles. `deck` is scratch space."""
    game.deal = number
    size = _sorted_deck(game)
    for slot in range(size):
        deck[slot] = game.cards[slot]
    left = size
    for level in range(PILE):
        for place in range(game.ranks):
            number = (214013 * number + 2531011) & MAX_DEAL
            pick = np.uint32(number >> 16) % np.uint32(left)  # unsigned, which divides faster
            left -= 1
            game.cards[place * PILE + level] = deck[pick]
            deck[pick] = deck[left]
    optimised.begin(game)


@kernel
def _deal_numbers(games: Array, numbers: Ints, deck: Array) -> None:
    for row in range(len(games)):
        deal_numbered(games[row], numbers[row], deck)


@kernel
def _read(games: Array, observations: Ints) -> None:
    for row in range(len(games)):
        game, seen = games[row], 0
        optimised.read(game, observations[row])
        for slot in range(observations.shape[1]):  # each rank's suits, in order
            rank = observations[row, slot]
            game.cards[slot] += 16 * rules.count_of(seen, rank)
            seen += rules.counted(rank, rank > 0)


def games_at(observations: Ints) -> Array:
    """New games at checked observations. They may be won or lost already."""
    games = np.zeros(len(observations), STATE)
    _read(games, observations)
    return games


def check_size(ranks: Any, spaces: Any) -> tuple[int, int]:
    return (
        checks.whole_number("ranks", ranks, MIN_RANKS, RANKS),
        checks.whole_number("spaces", spaces, 1, MAX_SPACES),
    )


def numbered_games(numbers: Any, ranks: int = RANKS, spaces: int = 2) -> Array:
    ranks, spaces = check_size(ranks, spaces)
    checked = checks.whole_numbers("deal", numbers, 1, MAX_DEAL)
    games = np.zeros(len(checked), STATE)
    games["ranks"], games["places"] = ranks, ranks + spaces
    _deal_numbers(games, checked, np.empty(RANKS * SUITS, np.int8))
    return games


def numbered_deal(number: int, ranks: int = RANKS, spaces: int = 2) -> Piles:
    """The piles of a numbered deal, each bottom first, with the spaces last."""
    return piles_of(numbered_games([number], ranks, spaces)[0])


def piles_of(game: State) -> Piles:
    slots = (game["cards"] & rules.RANK_BITS).reshape(-1, PILE)[: game["places"]]
    return [[rank for rank in pile if rank] for pile in slots.tolist()]


def game_from_piles(piles: Any) -> Array:
    """An array of one game in the given position, which may be won or lost already."""
    return games_at(observation_of(piles)[None])


def observation_of(piles: Any) -> Ints:
    padded = [pile + [0] * (PILE - len(pile)) for pile in check_piles(piles)]
    return np.array(padded, np.int64).ravel()


def check_piles(piles: Any) -> Piles:
    """Piles as plain lists. Zeros that pad a pile, as in an observation, are dropped."""
    if not checks.is_list(piles):
        raise ValueError(f"piles must be a list of lists of ranks, not {type(piles).__name__}")
    if len(piles) > MAX_PLACES:
        raise ValueError(f"a table has at most {MAX_PLACES} places, not {len(piles)}")
    checked = [_check_pile(place, pile) for place, pile in enumerate(piles)]
    counts = Counter(rank for pile in checked for rank in pile)
    wrong = [f"{n} of rank {RANK_LETTERS[rank]}" for rank, n in sorted(counts.items()) if n != PILE]
    if wrong:
        raise ValueError(f"each rank needs {PILE} cards, but the piles hold {', '.join(wrong)}")
    if len(counts) < MIN_RANKS:
        raise ValueError(f"a table needs at least {MIN_RANKS} ranks, not {len(counts)}")
    if not 1 <= len(checked) - len(counts) <= MAX_SPACES:
        raise ValueError(
            f"{len(counts)} ranks need {len(counts) + 1} to {len(counts) + MAX_SPACES} places, "
            f"spaces included, not {len(checked)}"
        )
    return checked


def _check_pile(place: int, pile: Any) -> list[int]:
    if not checks.is_list(pile):
        raise ValueError(f"pile {place} must be a list of ranks, not {type(pile).__name__}")
    if len(pile) > PILE:
        raise ValueError(f"pile {place} has {len(pile)} cards, but a pile holds at most {PILE}")
    cards = list(pile)
    while len(pile) == PILE and cards and isinstance(cards[-1], int | np.integer) and not cards[-1]:
        cards.pop()
    return [checks.whole_number(f"a rank in pile {place}", card, 1, RANKS) for card in cards]
