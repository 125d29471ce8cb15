"""Checks that observations show a real table of Steal the Pile, and converts their format."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..core import checks
from ..core.arrays import Array, Ints, Masks, State
from ..core.cards import RANKS
from ..kernels.jit import inline, kernel
from . import hidden, history, rules
from . import observation as layout
from .options import MIN_RANKS, Table
from .rules import MAX_HAND, MAX_PLAYERS, MIN_PLAYERS, STATE

FORMS = ("plain", "history", None)  # None is "as the env gives it"

_FAULTS = (
    "values must lie between 0 and 1",
    "number of players, decks, ranks or cards a hand is wrong for {size} entries",
    "hand has too many cards",
    "values are no whole counts, or contradict each other",
    "cards do not add up",
    "hand sizes do not fit the deal",
    "history does not lead to its table",
    "number of players or ranks is not that of the batch's first",
)
_RANGE, _SIZE, _HAND, _COUNTS, _CARDS, _DEAL, _HISTORY, _BATCH = range(len(_FAULTS))
_NONE = -1
_SMALLEST = layout.end_of_fields(MIN_PLAYERS)


@inline
def _fault(game: State, observation: Array, rewritten: Array, mask: Masks) -> int:
    for value in observation:
        if not 0 <= value <= 1:
            return _RANGE
    layout.read_sizes(game, observation)
    if not _size_fits(game, len(observation)):
        return _SIZE
    held = 0
    for rank in range(RANKS):
        held += layout.whole(observation[layout.HAND + rank], MAX_HAND)
    if held > MAX_HAND:
        return _HAND
    layout.read(game, observation)
    layout.write(game, 0, rewritten, mask)
    plain = _plain_size(game)
    if game.hand_size[0] != held or _differ(rewritten[:plain], observation):
        return _COUNTS
    return _CARDS if not _cards_add_up(game) else _DEAL if not _hands_fit(game) else _NONE


@inline
def _plain_size(game: State) -> int:
    return layout.end_of_fields(game.players) + layout.SIZES * layout.is_small(game)


@inline
def _size_fits(game: State, size: int) -> bool:
    if game.players < MIN_PLAYERS or game.decks == 0 or rules.ranks_of(game) < MIN_RANKS:
        return False
    if rules.cards_a_round(game) + rules.first_open_cards(game.players) > rules.deck_size(game):
        return False
    return size == _plain_size(game) or size == history.starts(game)[-1]


@inline
def _differ(rewritten: Array, observation: Array) -> bool:
    differ = False
    for entry in range(len(rewritten)):
        differ |= abs(rewritten[entry] - observation[entry]) > 2e-3
    return differ


@inline
def _cards_add_up(game: State) -> bool:
    played = on_table = in_hands = 0
    for rank in range(1, RANKS + 1):
        if hidden.unseen_copies(game, 0, rank) < 0 or game.open[rank] > game.played[rank]:
            return False
        played += game.played[rank]
        on_table += game.open[rank]
    for seat in range(game.players):
        if game.top[seat] > rules.ranks_of(game):
            return False
        on_table += game.pile[seat]
        in_hands += game.hand_size[seat]
    return bool(game.moves >= 0 and played == on_table and played + in_hands == game.dealt)


@inline
def _hands_fit(game: State) -> bool:
    players, a_round = game.players, rules.cards_a_round(game)
    gone = game.moves % a_round
    to_deal = rules.deck_size(game) - rules.first_open_cards(players) - (game.moves - gone)
    for order in range(players):
        # Of n cards that go round, the seat at `order` gets (n - order) / players, rounded up.
        received = -((order - min(a_round, to_deal)) // players)
        spent = -((order - gone) // players)
        if game.hand_size[(game.dealer + 1 + order) % players] != received - spent:
            return False
    return True


@kernel
def _first_fault(
    observations: Array, games: Array, rewritten: Array, mask: Masks
) -> tuple[int, int, bool]:
    """The fault, the number of actions, and whether the observations have a history."""
    game, first = games[0], games[1]
    for row in range(len(observations)):
        fault = _fault(game, observations[row], rewritten, mask)
        if row == 0:
            games[1] = game
        if fault != _NONE:
            return fault, 0, False
        if game.players != first.players or game.missing_ranks != first.missing_ranks:
            return _BATCH, 0, False
    return _NONE, rules.ranks_of(game) * (game.players + 1), len(rewritten) > _plain_size(game)


@kernel
def _histories_fit(observations: Array, games: Array, rewritten: Array, mask: Masks) -> bool:
    game = games[0]
    for row in range(len(observations)):
        observation = observations[row]
        layout.read(game, observation)
        hidden.determinize(game, 0)
        seat = history.seat_of_observer(game)
        if not history.relive(game, observation):
            return False
        layout.write(game, seat, rewritten, mask)
        history.write(game, seat, rewritten)
        if _differ(rewritten, observation):
            return False
    return True


def check_observations(observations: Array, width: int | None = None) -> tuple[Array, int]:
    """A float32 copy of a batch of any format, and the number of actions at its table.

    `width`, that of the masks, counts only for an empty batch, in which no row tells the table.
    """
    count, size = observations.shape
    if observations.dtype.kind not in "fiu":
        raise ValueError(f"an observation holds numbers, not {observations.dtype}")
    checked = np.array(observations, np.float32, order="C")
    if size < _SMALLEST:
        raise ValueError(f"no table of Steal the Pile has observations of {size} entries")
    if count == 0:
        return checked, width or Table.checked().num_actions
    mask = np.empty(RANKS * (MAX_PLAYERS + 1), np.int8)
    scratch = np.zeros(2, STATE), np.empty(size, np.float32), mask
    fault, actions, with_history = _first_fault(checked, *scratch)
    if with_history and not _histories_fit(checked, *scratch):
        fault = _HISTORY
    if fault != _NONE:
        cause = _FAULTS[fault].format(size=size)
        raise ValueError(f"this is no observation of Steal the Pile: its {cause}")
    return checked, actions


@kernel
def _read_sizes(games: Array, observation: Array) -> None:
    layout.read_sizes(games[0], observation)


def table_of(observation: Array) -> Table:
    """The table that one checked observation shows."""
    games = np.zeros(1, STATE)
    _read_sizes(games, observation)
    return Table.of_game(games[0])


def check_seen(observations: Any) -> Array:
    """`check_observations` for what a user passes: one, a batch, or a dict that holds either."""
    given = np.asarray(
        observations["observation"] if isinstance(observations, dict) else observations
    )
    if given.ndim not in (1, 2):
        raise ValueError(f"expected one flat observation or a batch, not shape {given.shape}")
    return check_observations(np.atleast_2d(given))[0]


def to_form(
    observations: Array, masks: Masks, form: str | None
) -> tuple[Array, Masks, Callable[[Ints], Ints]]:
    """A checked batch in the observation format `form`, and a map of its actions back."""
    if checks.one_of("form", form, FORMS) is not None and len(observations):
        size = table_of(observations[0]).observation_size(form == "history")
        if size > observations.shape[1]:
            raise ValueError("this agent needs the history: make the env with history=True")
        observations = np.ascontiguousarray(observations[:, :size])
    return observations, masks, np.asarray
