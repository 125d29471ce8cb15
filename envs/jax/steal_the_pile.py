"""Steal the Pile in JAX, for all seats. `envs/steal_the_pile/rules.py` has the same rules.

Who is dealt which position of the deck, and who makes which move, is the same in every game. So
the dealer, the turn and the sizes of the hands are looked up by the number of moves made.
"""

import functools
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from ..core.cards import RANKS, SUITS
from ..steal_the_pile.options import Table
from ..steal_the_pile.rules import CENTRE, DECK, MAX_HAND, MAX_PLAYERS, first_open_cards
from .base import NO_ACTION, Env, State, count_ranks, select, shuffled, whole_numbers


class Cards(NamedTuple):
    deck: Array  # ranks in dealing order
    hands: Array  # (players, hand): ranks, and 0 for a card that has been played
    open: Array  # (RANKS,): the open piles, which are single cards
    played: Array  # (RANKS,): the cards shown so far, the first open ones included
    tops: Array  # (players,): the rank on top of each pile, or 0
    piles: Array  # (players,): the cards in each pile
    moves: Array  # the cards played
    actions: Array  # by move, and NO_ACTION for those to come; empty without `history`
    forfeited: Array  # by the seat on turn


@dataclass(frozen=True)
class StealThePile(Table, Env[Cards]):
    """Steal the Pile for all seats, with the observations, actions and rewards of PettingZoo's."""

    history: bool
    reward_cards: bool

    @property
    def num_players(self) -> int:
        return self.players

    def init_from(self, cards: ArrayLike) -> State:
        """Start from a deck of ranks, in dealing order."""
        return self.checked_deck(self._init_from(whole_numbers("cards", cards, (self.deck_size,))))

    @functools.partial(jax.jit, static_argnums=0)
    def _init_from(self, cards: Array) -> State:
        return self._start_given(self.begin(cards), self.is_deck(cards), jnp.bool_(False))

    def is_deck(self, cards: Array) -> Array:
        return (count_ranks(cards, self.ranks) == self.decks * SUITS).all()

    def checked_deck(self, state: State) -> State:
        if not isinstance(state.illegal, jax.core.Tracer) and state.illegal:
            copies = self.decks * SUITS
            raise ValueError(f"cards must hold each rank from 1 to {self.ranks}, {copies} times")
        return state

    # The deal

    @property
    def _a_round(self) -> int:
        return self.players * self.hand

    @property
    def _length(self) -> int:
        """The moves of a whole game."""
        return self.deck_size - first_open_cards(self.players)

    @property
    def _rounds(self) -> int:
        return -(-self._length // self._a_round)

    def _round(self, game: Cards) -> Array:
        return jnp.minimum(game.moves, self._length - 1) // self._a_round

    def turn(self, game: Cards) -> Array:
        """The seat on turn, or after the end the last that played. Each round starts one later."""
        return (jnp.minimum(game.moves, self._length - 1) + self._round(game)) % self.players

    def is_over(self, game: Cards) -> Array:
        return game.forfeited | (game.moves == self._length)

    def _first_open(self, deck: Array) -> Array:
        return count_ranks(deck[self._a_round :][: first_open_cards(self.players)], RANKS)

    def _dealt(self, deck: Array, rounds: ArrayLike) -> Array:
        """The hands of one round, or of several. Where the deck runs short, a card is 0."""
        past, seat, slot = np.indices((self._rounds, self.players, self.hand), np.int32)
        card = past * self._a_round + slot * self.players + (seat - past) % self.players
        positions = jnp.asarray(card + (past > 0) * np.int32(first_open_cards(self.players)))
        return deck.at[positions[rounds]].get(mode="fill", fill_value=0)

    def begin(self, deck: Array) -> Cards:
        deck, no_piles = deck.astype(jnp.int8), jnp.zeros(self.players, jnp.int8)
        return Cards(
            deck=deck,
            hands=deck[: self._a_round].reshape(self.hand, self.players).T,
            open=self._first_open(deck),
            played=self._first_open(deck),
            tops=no_piles,
            piles=no_piles,
            moves=jnp.int32(0),
            actions=jnp.full(self._length * self.history, NO_ACTION, jnp.int16),
            forfeited=jnp.bool_(False),
        )

    def _deal(self, seed: Array) -> Cards:
        return self.begin(shuffled(seed, self.ranks, self.decks * SUITS))

    # A turn

    def from_seat(self, seat: Array) -> Array:
        """All seats, from this one on to its left."""
        return (seat + np.arange(self.players, dtype=np.int32)) % self.players

    def _mask(self, game: Cards) -> Array:
        """A card goes on a pile that shows its rank, and is laid open only if none does."""
        seat, ranks = self.turn(game), np.arange(1, self.ranks + 1, dtype=np.int8)
        held = count_ranks(game.hands[seat], self.ranks) > 0
        on_pile = ranks[:, None] == game.tops[self.from_seat(seat)]
        to_centre = (game.open[: self.ranks] > 0) | ~on_pile.any(1)
        allowed = jnp.column_stack([to_centre, on_pile]) & held[:, None]
        return allowed.ravel() & ~self.is_over(game)

    def play_card(self, game: Cards, action: Array) -> Cards:
        """Carry out a legal move, and deal the next round if it is due."""
        index, target = jnp.divmod(action, self.players + 1)
        seat, rank, seats = self.turn(game), (index + 1).astype(jnp.int8), np.arange(self.players)
        card, own = np.arange(RANKS) == index, seats == seat
        slot = own[:, None] & (np.arange(self.hand) == jnp.argmax(game.hands[seat] == rank))

        victim = (target != CENTRE) & (seats == (seat + target - 1) % self.players)
        takes_open = (target == CENTRE) & (game.open[index] > 0)
        lays = (target == CENTRE) & ~takes_open
        gain = 1 + (game.piles * victim).sum(dtype=jnp.int8) + takes_open
        after = game._replace(
            open=game.open + card * (lays.astype(jnp.int8) - takes_open),
            played=game.played + card,
            tops=jnp.where(own & ~lays, rank, game.tops * ~victim),
            piles=game.piles * ~victim + (own & ~lays) * gain,
            moves=game.moves + 1,
            actions=jnp.where(
                np.arange(len(game.actions)) == game.moves, action.astype(jnp.int16), game.actions
            ),
        )
        new_round = self._round(after) > self._round(game)
        hands = jnp.where(new_round, self._dealt(game.deck, self._round(after)), game.hands * ~slot)
        return after._replace(hands=hands)

    def play_or_forfeit(self, game: Cards, action: Array) -> Cards:
        legal = (action != NO_ACTION) & self._mask(game)[action]
        return select(legal, self.play_card(game, action), game._replace(forfeited=jnp.bool_(True)))

    def _play(self, game: Cards, action: Array) -> tuple[Cards, Array, Array, Array]:
        game = self.play_or_forfeit(game, action)
        return game, self.payoffs(game), self.is_over(game), ~game.forfeited

    def _player(self, game: Cards) -> Array:
        return self.turn(game)

    # The end

    def payoffs(self, game: Cards) -> Array:
        """Each seat's reward, which is 0 before the end."""
        fewest = game.piles == game.piles.min()
        cards = (game.piles + fewest * (game.open.sum() // fewest.sum())).astype(jnp.float32)
        if self.reward_cards:
            rewards = (cards - cards.mean()) / self.deck_size
        else:
            winners = (cards == cards.max()).astype(jnp.float32)
            rewards = (self.players * winners - winners.sum()) / winners.sum() / (self.players - 1)
        offender = np.arange(self.players) == self.turn(game)
        forfeit = jnp.where(offender, np.float32(-1), np.float32(1 / (self.players - 1)))
        return jnp.where(game.forfeited, forfeit, jnp.where(self.is_over(game), rewards, 0))

    # What a seat sees

    def deck_left(self, game: Cards) -> Array:
        return jnp.maximum(self._length - (self._round(game) + 1) * self._a_round, 0)

    def _observe(self, game: Cards, seat: Array) -> Array:
        """The fields of `observation.FIELDS` in their order, as counts and their scales."""
        seats = self.from_seat(seat)
        fields: list[tuple[Any, float]] = [
            (count_ranks(game.hands[seat], RANKS), MAX_HAND),
            (game.open, 4),
            (game.played, SUITS * self.decks),
            (self.deck_left(game), DECK * self.decks),
            (1, 2 / self.decks),
            (1, MAX_PLAYERS / self.players),
            (count_ranks(game.tops[seats, None], RANKS), 1),
            (game.piles[seats], DECK * self.decks),
            ((game.hands > 0).sum(1)[seats], MAX_HAND),
            (seats == (self._round(game) - 1) % self.players, 1),
        ]
        if self.is_small or self.history:
            fields += [(1, RANKS / self.ranks), (self.hand, MAX_HAND)]
        if self.history:
            rounds = np.arange(self._rounds)
            hands = self._dealt(game.deck, rounds)[:, seat] * (rounds <= self._round(game))[:, None]
            index, target = jnp.divmod(game.actions[:, None], self.players + 1)
            fields += [
                (self._first_open(game.deck)[: self.ranks], 4),
                (count_ranks(hands, self.ranks), MAX_HAND),
                (index == np.arange(self.ranks), 1),
                ((target == np.arange(self.players + 1)) & (index >= 0), 1),
            ]
        counts = [jnp.asarray(count, jnp.int8).ravel() for count, _ in fields]
        factors = np.repeat([1 / scale for _, scale in fields], [len(each) for each in counts])
        return jnp.concatenate(counts) * factors.astype(np.float32)
