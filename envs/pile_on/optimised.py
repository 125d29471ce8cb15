"""Fast forms of the functions of the same names in `rules.py`, for loops over many games.

They avoid branches and divisions, handle a pile as one word and all places as one SIMD vector.
A `specialised` one does so on classic tables, and on others it is the plain rule.
"""

import numpy as np

from ..core.arrays import Array, State
from ..kernels.jit import inline, specialised
from ..kernels.simd import (
    bit_count,
    bit_length,
    bit_set,
    convert,
    load,
    load_word,
    lowest_bit,
    reinterpret,
    store,
    total,
    where,
)
from . import rules
from .rules import PILE, RANK_BITS
from .table import CLASSIC_LANES, STATE

EACH_CARD = 0x01010101  # in a pile as one word, with a byte for each card
_PADDED_SLOTS = CLASSIC_LANES * PILE
_PLACES = np.arange(CLASSIC_LANES, dtype=np.int32)
_RECIPROCALS = (0, *(2**16 // places + 1 for places in range(1, 32)))  # in 16 bits
_EIGHTS, _SEVENS = 0x88888888888888, 0x77777777777777  # in the four bits of each rank


@specialised(rules.first_space, STATE)
def first_space(game: State) -> int:
    place = lowest_bit(bit_set(load(game.height, 0, CLASSIC_LANES) == 0))
    return place if place < game.places else -1


@specialised(rules.begin, STATE)
def begin(game: State) -> None:
    piles = reinterpret(load(game.cards, 0, _PADDED_SLOTS), np.int32)
    piles = where(load(_PLACES, 0, CLASSIC_LANES) < game.places, piles, 0)
    top = piles & RANK_BITS
    height = run = convert(top != 0, np.int32)
    breaks = 0
    for level in range(1, PILE):
        rank = piles >> (8 * level) & RANK_BITS
        breaks += bit_count(bit_set((rank != 0) & (rank != top)))
        height = height + convert(rank != 0, np.int32)
        run = where(rank != 0, where(rank == top, run + 1, 1), run)
        top = where(rank != 0, rank, top)
    store(game.height, 0, convert(height, np.int8))
    store(game.top, 0, convert(top, np.int8))
    store(game.run, 0, convert(run, np.int8))
    game.breaks = breaks
    rules.clear_history(game)
    judge(game)


@inline
def read(game: State, observation: Array) -> None:
    rules.lay_out(game, observation)
    begin(game)


@specialised(rules.move_of, STATE)
def move_of(game: State, action: int) -> tuple[int, int, int]:
    # The masks show the compiler that no index is negative.
    pair, places = action // PILE, game.places
    source = pair * _RECIPROCALS[places & 31] >> 16
    return source & 31, (pair - source * places) & 31, action % PILE + 1


@inline
def _put_pile(game: State, place: int, pile: int) -> None:
    store(game.cards, place * PILE, np.int32(pile))
    ranks = pile & RANK_BITS * EACH_CARD
    height = (bit_length(ranks) + 7) >> 3
    top = ranks << 8 >> (8 * height)
    unlike_top = (ranks ^ top * EACH_CARD) & ((1 << (8 * height)) - 1)
    game.height[place] = height
    game.top[place] = top
    game.run[place] = height - ((bit_length(unlike_top) + 7) >> 3)


@specialised(rules.shift, STATE)
def shift(game: State, source: int, target: int, count: int) -> bool:
    dug = (count == game.run[source]) & (count < game.height[source])
    pile = load_word(game.cards, source * PILE)
    kept_bits = 8 * (game.height[source] - count)
    arriving = pile >> kept_bits << (8 * game.height[target])
    _put_pile(game, target, load_word(game.cards, target * PILE) | arriving)
    _put_pile(game, source, pile & ((1 << kept_bits) - 1))
    game.breaks -= dug
    return bool(dug)


@inline
def move(game: State, source: int, target: int, count: int) -> bool:
    dug = shift(game, source, target, count)
    judge(game)
    return dug


@inline
def judge(game: State) -> None:
    game.won, game.lost = is_won(game), is_lost(game)


@specialised(rules.is_won, STATE)
def is_won(game: State) -> bool:
    finished = bit_count(bit_set(load(game.run, 0, CLASSIC_LANES) == PILE))
    return bool(finished == game.ranks)


@specialised(rules.is_lost, STATE)
def is_lost(game: State) -> bool:
    run = load(game.run, 0, CLASSIC_LANES)
    below = load(game.height, 0, CLASSIC_LANES) - run
    mixed = below > 0
    room = where(mixed, PILE - below, 0)
    shifts = convert(load(game.top, 0, CLASSIC_LANES) << 2, np.int64)
    # By rank, free cards less room. That lies in -8 to 4, so with 8 added it fits four bits.
    surpluses = total(convert(run - room, np.int64) << shifts) + _EIGHTS
    needing = bit_count(surpluses & ((surpluses & _SEVENS) + _SEVENS) & _EIGHTS)
    slack = game.places - bit_count(bit_set(mixed)) - needing
    surplus = (convert(surpluses >> shifts, np.int8) & 15) - 8
    diggable = bit_set(mixed & ((surplus > 0) | (surplus + room <= 0)))
    return bool((game.breaks > 0) & (slack == 0) & (diggable == 0))
