"""One seat at Steal the Pile in JAX, against the `counting` agent in all other seats."""

import functools
import math
from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from ..core.cards import SUITS
from .base import Env, State, count_ranks, draw_seed, random_bits, varying_with, whole_numbers
from .steal_the_pile import Cards, StealThePile


@functools.cache
def _pile_values(rules: StealThePile) -> np.ndarray:
    """By unseen cards, unseen copies of its top rank, and size: what a pile is worth.

    It is the size times the probability that the other hands, if full, hold no copy. The Numba
    agent's rounding is kept, so that both see the same ties.
    """
    cards = range(rules.deck_size + 1)
    safe = np.zeros((len(cards), rules.decks * SUITS + 1))
    for unseen, copies in np.ndindex(safe.shape):
        outside = max(unseen - (rules.players - 1) * rules.hand, 0)
        safe[unseen, copies] = math.perm(outside, copies) / max(math.perm(unseen, copies), 1)
    return np.asarray(safe[..., None] * (np.array(cards) << 20), np.int32)


def counting_scores(rules: StealThePile, game: Cards) -> tuple[Array, Array]:
    """The action for each card in the hand and each target, and its score, or -1 if illegal."""
    seat = rules.turn(game)
    hand, seats = game.hands[seat], rules.from_seat(seat)
    tops, piles = game.tops[seats], game.piles[seats]
    on_pile = (hand[:, None] == tops) & (hand[:, None] > 0)
    takes_open = game.open[hand - 1] > 0
    legal = jnp.column_stack([(hand > 0) & (takes_open | ~on_pile.any(1)), on_pile])

    gains = jnp.broadcast_to(1 + piles.at[0].set(0), on_pile.shape)
    size = piles[0] + jnp.column_stack([2 * takes_open, gains])
    top = jnp.where(size > piles[0], hand[:, None], tops[0])
    held = count_ranks(hand, rules.ranks)
    threats = jnp.where(top > 0, rules.decks * SUITS - game.played[top - 1] - held[top - 1], 0)
    unseen = rules.deck_left(game) + (game.hands > 0).sum() - held.sum()
    value = jnp.asarray(_pile_values(rules))[unseen, threats, size]
    scores = value << 3 | held[hand - 1, None]  # among equals, keep a card to win the pile back
    actions = (hand[:, None].astype(jnp.int32) - 1) * (rules.players + 1)
    return actions + np.arange(rules.players + 1, dtype=np.int32), jnp.where(legal, scores, -1)


class Seated(NamedTuple):
    cards: Cards
    seat: Array  # the learner's
    seed: Array  # of the lots that break the opponents' ties


@dataclass(frozen=True)
class OneSeat(Env[Seated]):
    """A step plays the learner's card, and then the others' until the learner is on turn again.

    The learner is the only player: `current_player` is 0, and `rewards` has one entry.
    """

    rules: StealThePile

    @property
    def num_actions(self) -> int:
        return self.rules.num_actions

    def init_from(self, cards: ArrayLike, seat: ArrayLike = 0, key: Array | None = None) -> State:
        """Start from a deck of ranks, in dealing order. `key` decides the opponents' ties."""
        deck = whole_numbers("cards", cards, (self.rules.deck_size,))
        key = jax.random.key(0) if key is None else key
        return self.rules.checked_deck(self._init_from(deck, self.rules._checked_seat(seat), key))

    @functools.partial(jax.jit, static_argnums=0)
    def _init_from(self, deck: Array, seat: Array, key: Array) -> State:
        game = self._prepare(Seated(self.rules.begin(deck), seat, draw_seed(key)))
        return self._start_given(game, self.rules.is_deck(deck), jnp.bool_(False))

    def _deal(self, seed: Array) -> Seated:
        bits = random_bits(seed, self.rules.deck_size + np.arange(3))  # past those of the shuffle
        seat = (bits[0] % self.rules.players).astype(jnp.int32)
        return Seated(self.rules._deal(seed), seat, bits[1:])

    def _prepare(self, game: Seated) -> Seated:
        """Let the opponents play until the learner is on turn."""
        rules = self.rules

        def opponent_on_turn(cards: Cards) -> Array:
            return ~rules.is_over(cards) & (rules.turn(cards) != game.seat)

        def play(cards: Cards) -> Cards:
            actions, scores = counting_scores(rules, cards)
            # A lot belongs to an action, so a card that is held twice is no likelier.
            lots = random_bits(game.seed, cards.moves * rules.num_actions + actions) >> 9
            tickets = lots.astype(jnp.int32) << 8 | actions
            return rules.play_card(cards, jnp.where(scores == scores.max(), tickets, 0).max() & 255)

        cards = varying_with(game.cards.deck[0] + game.seat + game.seed[0], game.cards)
        return game._replace(cards=jax.lax.while_loop(opponent_on_turn, play, cards))

    def _play(self, game: Seated, action: Array) -> tuple[Seated, Array, Array, Array]:
        game = self._prepare(game._replace(cards=self.rules.play_or_forfeit(game.cards, action)))
        reward = self.rules.payoffs(game.cards)[game.seat]
        return game, reward[None], self.rules.is_over(game.cards), ~game.cards.forfeited

    def _observe(self, game: Seated, player: Array) -> Array:
        return self.rules._observe(game.cards, game.seat)

    def _mask(self, game: Seated) -> Array:
        return self.rules._mask(game.cards)
