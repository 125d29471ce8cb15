"""What one seat of Steal the Pile sees, and how that is laid out in a flat array.

Every observation begins with `FIELDS`. That of a small game goes on with `_SIZES`, and one with
the history with `_SIZES` and `history_fields`.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ..core.arrays import Array, Masks, State
from ..core.cards import RANKS, SUITS
from ..kernels.jit import inline
from ..kernels.simd import Simd, bit_length, bit_set, convert, load, load_word, store, where
from . import optimised, rules
from .rules import CENTRE, DECK, LANES, MAX_HAND, MAX_PLAYERS, MIN_PLAYERS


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
_SIZES = (Field("ranks", False, False, RANKS), Field("cards_a_hand", False, False, MAX_HAND))
SIZES = len(_SIZES)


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

_INDICES = np.arange(LANES + 1, dtype=np.int32)
_ONE_HOT = np.eye(LANES, k=-1, dtype=np.float32).ravel()  # by rank; all zeros for rank 0
_RANK_SET = (1 << (RANKS + 1)) - 2  # bit r stands for rank r
_USUAL_ACTIONS = RANKS * (MIN_PLAYERS + 1)
_USUAL_SIZE = sum(math.prod(field.shape(MIN_PLAYERS)) for field in FIELDS)
_CLEARED = 32  # actions at once
_ZEROS = np.zeros(_CLEARED, np.int8)


@inline
def start_of(field: tuple[int, int], players: int) -> int:
    return field[0] + field[1] * players


@inline
def whole(stored: float, scale: int) -> int:
    """The count behind a stored value."""
    return int(stored * np.float32(scale) + np.float32(0.5))


@inline
def end_of_fields(players: int) -> int:
    return start_of(DEALER, players) + players


@inline
def length_of_game(players: int, deck_size: int, hand: int) -> tuple[int, int]:
    """The rounds and the moves of a whole game."""
    moves = deck_size - rules.first_open_cards(players)
    return -(-moves // (players * hand)), moves


def history_fields(
    players: int, decks: int, ranks: int, hand: int
) -> list[tuple[str, tuple[int, ...], int]]:
    """The name, shape and scale of each. Rounds and moves that are still to come are zeros."""
    rounds, moves = length_of_game(players, decks * SUITS * ranks, hand)
    return [
        ("first_open", (ranks,), 4),
        ("dealt_hands", (rounds, ranks), MAX_HAND),
        ("move_ranks", (moves, ranks), 1),
        ("move_targets", (moves, players + 1), 1),
    ]


def decode_observation(observation: Any) -> dict[str, Any]:
    """The fields, by name and as whole counts, of one observation, a batch, or an AEC dict."""
    if isinstance(observation, dict):
        observation = observation["observation"]
    stored = np.atleast_1d(np.asarray(observation, np.float64))
    size, start = stored.shape[-1], 0
    fields: dict[str, Any] = {}
    misfit = ValueError(f"no table of Steal the Pile has these observations of {size} entries")

    def take(name: str, shape: tuple[int, ...], scale: Any) -> None:
        nonlocal start
        part = stored[..., start : start + math.prod(shape)]
        start += math.prod(shape)
        if start > size:
            raise misfit
        fields[name] = np.rint(part * scale).astype(np.int64).reshape(stored.shape[:-1] + shape)[()]

    def common(counts: Any) -> int:
        if len(found := np.unique(counts)) != 1 or not found[0] > 0:
            raise misfit
        return int(found[0])

    players = {end_of_fields(each): each for each in range(MIN_PLAYERS, MAX_PLAYERS + 1)}.get(size)
    shown = np.rint(stored[..., PLAYERS : PLAYERS + 1] * MAX_PLAYERS)
    players = players if players and not shown.any() else common(shown)
    decks = np.rint(stored[..., DECKS : DECKS + 1] * 2)
    for field in FIELDS + _SIZES * (size > end_of_fields(players)):
        take(field.name, field.shape(players), field.scale * (decks if field.per_deck else 1))
    if start < size:
        table = (common(fields[name]) for name in ("decks", "ranks", "cards_a_hand"))
        for entry in history_fields(players, *table):
            take(*entry)
    if start < size:
        raise misfit
    return fields


@inline
def is_small(game: State) -> bool:
    return bool(game.missing_ranks or game.other_hand)


@inline
def write_sizes(game: State, observation: Array) -> None:
    observation[end_of_fields(game.players)] = rules.ranks_of(game) / RANKS
    observation[end_of_fields(game.players) + 1] = rules.full_hand(game) / MAX_HAND


@inline
def write(game: State, seat: int, observation: Array, mask: Masks) -> None:
    """Write what `seat` sees and may do, but for the history. All further entries become 0."""
    # The same twice: given a constant, the compiler unrolls the loops for the usual table.
    if len(observation) == _USUAL_SIZE:
        _write_table(game, MIN_PLAYERS, seat & 1, observation)
        _write_mask(game, MIN_PLAYERS, seat & 1, mask, _USUAL_ACTIONS)
    else:
        _write_table(game, game.players & 15, seat & 15, observation)
        _write_mask(game, game.players & 15, seat & 15, mask, len(mask))
        padding = observation[end_of_fields(game.players) :]
        for entry in range(len(padding)):
            padding[entry] = 0
        if is_small(game):
            write_sizes(game, observation)


@inline
def _hand_of(game: State, seat: int) -> int:
    """A hand as one word, with a byte for each slot and 0 in the empty ones."""
    return int(load_word(game.hand, seat * MAX_HAND) & ((1 << (8 * game.hand_size[seat])) - 1))


@inline
def _write_table(game: State, players: int, seat: int, observation: Array) -> None:
    # A vector is longer than a field by rank, so the fields go in order: each covers an overhang.
    quarter = np.float32(0.25)
    per_deck = np.float32(1 if game.decks == 1 else 0.5)
    per_card = per_deck * (np.float32(1) / np.float32(DECK))
    hand = _hand_of(game, seat)
    held = load(_ONE_HOT, LANES * (hand & 15), LANES)
    for slot in range(1, MAX_HAND):
        held = held + load(_ONE_HOT, LANES * (hand >> (8 * slot) & 15), LANES)
    store(observation, HAND, held * quarter)
    store(observation, OPEN_PILES, convert(load(game.open, 1, LANES), np.float32) * quarter)
    played = convert(load(game.played, 1, LANES), np.float32)
    store(observation, PLAYED, played * (per_deck / np.float32(SUITS)))
    observation[DECK_LEFT] = np.float32(rules.deck_size(game) - game.dealt) * per_card
    observation[DECKS] = 0.5 if game.decks == 1 else 1.0
    observation[PLAYERS] = players * (1 / MAX_PLAYERS)
    for steps in range(players):
        top = game.top[optimised.seat_after(players, seat, steps)]
        store(observation, PILE_TOPS + steps * RANKS, load(_ONE_HOT, LANES * top, LANES))
    for steps in range(players):
        other = optimised.seat_after(players, seat, steps)
        observation[start_of(PILE_SIZES, players) + steps] = np.float32(game.pile[other]) * per_card
        observation[start_of(HAND_SIZES, players) + steps] = game.hand_size[other] * quarter
        # Looked up, since the compiler turns a bool into a float with a branch
        observation[start_of(DEALER, players) + steps] = _ONE_HOT[LANES * (other == game.dealer)]


@inline
def _write_mask(game: State, players: int, seat: int, mask: Masks, actions: int) -> None:
    if actions < _CLEARED:
        for action in range(actions):
            mask[action] = 0
    else:
        for start in range(0, actions, _CLEARED):
            store(mask, min(start, actions - _CLEARED), load(_ZEROS, 0, _CLEARED))
    if game.over or seat != game.turn:
        return
    # Sets of ranks. An empty slot or pile stands in for an Ace, and writes what is true of that.
    hand, held, on_piles = _hand_of(game, seat), 0, 0
    for slot in range(MAX_HAND):
        held |= 1 << (hand >> (8 * slot) & 15) & _RANK_SET
    for steps in range(players):
        top = game.top[optimised.seat_after(players, seat, steps)]
        on_piles |= 1 << top
        store(mask, rules.encode(players, max(top, 1), 1 + steps), np.int8(held >> top & 1))
    to_centre = held & (bit_set(load(game.open, 0, LANES) > 0) | ~on_piles)
    for slot in range(MAX_HAND):
        rank = max(hand >> (8 * slot) & 15, 1)
        store(mask, rules.encode(players, rank, CENTRE), np.int8(to_centre >> rank & 1))


@inline
def _counts(observation: Array, start: int, scale: int) -> Simd:
    """The counts behind a field by rank, with rank r in lane r."""
    stored = load(observation, start - 1, LANES)
    counts = convert(stored * np.float32(scale) + np.float32(0.5), np.int32)
    lanes = load(_INDICES, 0, LANES)
    return where((lanes > 0) & (lanes <= RANKS), counts, 0)


@inline
def _read_hand(observation: Array) -> int:
    """The observer's hand as one word, with the highest rank first."""
    quarters = load(observation, HAND, LANES) * np.float32(MAX_HAND) + np.float32(0.5)
    held, ranks = convert(convert(quarters, np.int32), np.int8), load(_INDICES, 1, LANES)
    hand = 0
    for slot in range(MAX_HAND):
        rank = bit_length(bit_set(held > 0) & _RANK_SET >> 1)
        held = held - convert(convert(ranks, np.int8) == rank, np.int8)
        hand |= rank << (8 * slot)
    return hand


@inline
def read_sizes(game: State, observation: Array) -> None:
    """Read the table's size. Where it is not given, or is padding, the game is the full one."""
    players = game.players = whole(observation[PLAYERS], MAX_PLAYERS) & 15
    game.decks = whole(observation[DECKS], 2)
    game.missing_ranks = game.other_hand = 0
    start = end_of_fields(players)
    if len(observation) >= start + SIZES and observation[start] > 0:
        game.missing_ranks = RANKS - whole(observation[start], RANKS)
        hand = whole(observation[start + 1], MAX_HAND)
        game.other_hand = 0 if hand == rules.cards_a_hand(players) else hand


@inline
def read(game: State, observation: Array) -> None:
    """Set up the table that a checked observation shows, with the observer in seat 0.

    The other hands and the deck are left as they were: the observation does not tell them.
    """
    read_sizes(game, observation)
    players, decks = game.players & 15, game.decks
    game.dealt = rules.deck_size(game) - whole(observation[DECK_LEFT], decks * DECK)
    store(game.open, 0, convert(_counts(observation, OPEN_PILES, 4), np.int8))
    store(game.played, 0, convert(_counts(observation, PLAYED, decks * SUITS), np.int8))
    store(game.hand, 0, np.int32(_read_hand(observation)))
    store(game.top, 0, load(_ZEROS, 0, LANES))
    game.in_hands = dealer = 0
    for seat in range(players):
        shown = bit_set(load(observation, PILE_TOPS + seat * RANKS, LANES) > np.float32(0.5))
        game.top[seat] = bit_length(shown & _RANK_SET >> 1)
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
