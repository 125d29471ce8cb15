"""Whether observations and options from outside show a real table of Steal the Pile."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..core.arrays import Array, Masks, State
from ..core.cards import RANKS, SUITS
from ..kernels.jit import inline, kernel
from . import observation as layout
from . import rules
from .options import Table
from .rules import MAX_HAND, MAX_PLAYERS, STATE

_FAULTS = (
    "values must lie between 0 and 1",
    "number of players or decks is wrong",
    "hand has too many cards",
    "values are no whole counts, or contradict each other",
    "cards do not add up",
    "hand sizes do not fit the deal",
)


@inline
def _fault(game: State, observation: Array, players: int, rewritten: Array, mask: Masks) -> int:
    for value in observation:
        if not 0 <= value <= 1:
            return 0
    shown_players = layout.whole(observation[layout.PLAYERS], MAX_PLAYERS)
    if shown_players != players or layout.whole(observation[layout.DECKS], 2) == 0:
        return 1
    held = 0
    for rank in range(RANKS):
        held += layout.whole(observation[layout.HAND + rank], MAX_HAND)
    if held > MAX_HAND:
        return 2
    layout.read(game, observation)
    if game.hand_size[0] != held:
        return 3
    layout.write(game, 0, rewritten, mask)
    for entry in range(len(observation)):
        if abs(rewritten[entry] - observation[entry]) > 2e-3:
            return 3
    return 4 if not _cards_add_up(game) else 5 if not _hands_fit(game) else -1


@inline
def _cards_add_up(game: State) -> bool:
    played = on_table = in_hands = 0
    for rank in range(1, RANKS + 1):
        if game.played[rank] + rules.copies_held(game, 0, rank) > game.decks * SUITS:
            return False
        played += game.played[rank]
        on_table += game.open[rank]
    for seat in range(game.players):
        on_table += game.pile[seat]
        in_hands += game.hand_size[seat]
    return bool(game.moves >= 0 and played == on_table and played + in_hands == game.dealt)


@inline
def _hands_fit(game: State) -> bool:
    players, a_round = game.players, game.players * rules.cards_a_hand(game.players)
    gone = game.moves % a_round
    to_deal = game.decks * rules.DECK - rules.first_open_cards(players) - (game.moves - gone)
    for order in range(players):
        # Of n cards that go round, the seat at `order` gets (n - order) / players, rounded up.
        received = -((order - min(a_round, to_deal)) // players)
        spent = -((order - gone) // players)
        if game.hand_size[(game.dealer + 1 + order) % players] != received - spent:
            return False
    return True


@kernel
def _first_fault(
    observations: Array, players: int, games: Array, rewritten: Array, mask: Masks
) -> int:
    for row in range(len(observations)):
        fault = _fault(games[0], observations[row], players, rewritten, mask)
        if fault >= 0:
            return fault
    return -1


def check_observations(observations: Array) -> tuple[Array, int]:
    size = observations.shape[1]
    players = layout.players_of(size)
    if observations.dtype.kind not in "fiu":
        raise ValueError(f"an observation holds numbers, not {observations.dtype}")
    checked = np.array(observations, np.float32, order="C")
    actions = rules.num_actions(players)
    scratch = np.zeros(1, STATE), np.empty(size, np.float32), np.empty(actions, np.int8)
    fault = _first_fault(checked, players, *scratch)
    if fault >= 0:
        raise ValueError(f"this is no observation of Steal the Pile: its {_FAULTS[fault]}")
    return checked, actions


def check_table(options: Mapping[str, Any]) -> None:
    Table.checked(options.get("players", 2), options.get("decks"))
