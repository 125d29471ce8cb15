"""What a drawing of Steal the Pile shows. Suits and the last move come from replaying the game."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...core.arrays import State
from ...core.cards import RANKS, SUITS, Card
from .. import rules, stepping
from ..options import Table
from ..rules import CENTRE, NOBODY, STATE


class Play(NamedTuple):
    seat: int
    card: Card
    victim: int | None  # the seat whose pile it was played on, or None for the centre
    stolen: int  # cards


class Seat(NamedTuple):
    hand: list[Card | None]  # None for a card that the viewer cannot see
    top: Card | None
    pile: int
    leftovers: int  # the open cards that it gets at the end
    won: bool


@dataclass(frozen=True)
class Scene:
    seats: list[Seat]
    open_cards: list[Card]
    deck: int  # cards left in it
    dealer: int
    turn: int | None  # None once the game is over
    offender: int | None
    moves: int
    last: Play | None


def scene_of(game: State, viewer: int | None) -> Scene:
    """The table as `viewer` sees it, or with all hands open."""
    games = np.array([game], STATE)
    if game["deck"][0]:
        stepping.begin(games)
        cards = _Cards(games[0])
        for action in game["history"][: game["moves"]].tolist():
            before = games[0].copy()
            stepping.step_one(games, action, True)
            cards.follow(before, action, games[0])
        games[0] = game  # a forfeit is not in the history
    else:  # a sampled game has no past
        cards = _Cards(game)
    seats = []
    for seat, (hand, top) in enumerate(zip(cards.hands, cards.tops, strict=True)):
        pile = int(game["pile"][seat])
        final, share, _ = stepping.outcome_one(games, seat, False)
        shown = [card if viewer in (None, seat) else None for card in sorted(hand)]
        seats.append(Seat(shown, top, pile, final - pile, share > 0))
    forfeited = game["offender"] != NOBODY
    return Scene(
        seats,
        sorted(cards.open),
        deck=Table.of_game(game).deck_size - int(game["dealt"]),
        dealer=int(game["dealer"]),
        turn=None if game["over"] else int(game["turn"]),
        offender=int(game["offender"]) if forfeited else None,
        moves=int(game["moves"]),
        last=None if forfeited else cards.last,
    )


class _Cards:
    """Gives each card a suit as it appears, and follows it through the game's states."""

    def __init__(self, game: State) -> None:
        # Shuffled, or a card's suit would tell how many of its rank are in other hands.
        suits = np.tile(np.arange(SUITS), (RANKS + 1, int(game["decks"])))
        shuffler = np.random.default_rng(int(game["key"]) % 2**64)
        self._unused_suits: list[list[int]] = shuffler.permuted(suits, axis=1).tolist()
        ranks = np.repeat(np.arange(len(game["open"])), game["open"]).tolist()
        self.open = [self._new(rank) for rank in ranks]
        tops = game["top"][: game["players"]].tolist()
        self.tops = [self._new(rank) if rank else None for rank in tops]
        self.hands = self._new_hands(game)
        self.last: Play | None = None

    def follow(self, before: State, action: int, after: State) -> None:
        players, seat = len(self.hands), int(before["turn"])
        rank, target = rules.decode(players, action)
        card = _take(self.hands[seat], rank)
        gained = int(after["pile"][seat] - before["pile"][seat])
        victim = None if target == CENTRE else (seat + target - 1) % players
        if victim is not None:
            self.tops[victim] = None
        elif gained:
            _take(self.open, rank)
        if gained:
            self.tops[seat] = card
        else:
            self.open.append(card)
        if after["dealt"] > before["dealt"]:
            self.hands = self._new_hands(after)
        self.last = Play(seat, card, victim, max(gained - 1, 0))

    def _new_hands(self, game: State) -> list[list[Card]]:
        hands = zip(game["hand"].tolist(), game["hand_size"][: game["players"]], strict=False)
        return [[self._new(rank) for rank in hand[:size]] for hand, size in hands]

    def _new(self, rank: int) -> Card:
        return Card(rank, self._unused_suits[rank].pop())


def _take(cards: list[Card], rank: int) -> Card:
    return cards.pop([card.rank for card in cards].index(rank))
