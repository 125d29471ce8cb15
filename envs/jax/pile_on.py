"""Pile-On in JAX. `envs/pile_on/rules.py` has the same rules, and defines their words.

A pile is one integer with a hexadecimal digit for each card. The lowest digit is the bottom card,
so 0x331 is an Ace under two Threes, and 0 is a space.
"""

import functools
from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from ..pile_on.rules import PILE
from .base import Env, State, count_ranks, random_bits, shuffled, whole_numbers
from .deals import SHIFTS, DealTable


class Position(NamedTuple):
    piles: Array  # (places,)
    dealt_breaks: Array


class Shape(NamedTuple):
    """What follows from a pile's cards."""

    height: Array
    top: Array  # the rank of the top card, or 0
    run: Array  # the cards of that rank on top

    @property
    def mixed(self) -> Array:
        return self.run < self.height


def pack(cards: Array) -> Array:
    bottom, second, third, top = cards.T.astype(jnp.int32)
    return jnp.asarray(bottom | second << 4 | third << 8 | top << 12)


def unpack(piles: Array) -> Array:
    return piles[:, None] >> SHIFTS & 15


def digits(number: Array) -> Array:
    return (35 - jax.lax.clz(number)) >> 2


def lowest(pile: Array, cards: Array) -> Array:
    return pile & ((1 << 4 * cards) - 1)


def measure(pile: Array) -> Shape:
    height = digits(pile)
    top = pile << 4 >> 4 * height
    return Shape(height, top, height - digits(pile ^ lowest(top * 0x1111, height)))


def take(values: Array, places: np.ndarray) -> Array:
    """`values[places]`, for values under 16. On a CPU, shifts are far faster than a gather."""
    taken: Array = jnp.int32(0)
    for start in range(0, len(values), 8):
        some = values[start : start + 8]
        word = (some << 4 * np.arange(len(some), dtype=np.int32)).sum(dtype=jnp.int32)
        # For a place in another word the shift is out of range, which XLA defines to give 0.
        taken |= jax.lax.shift_right_logical(word, 4 * (places - np.int32(start)))
    return taken & 15


def most_cards(source: Shape, target: Shape) -> Array:
    """How many cards can move from one pile onto another. Any smaller number can too."""
    fits = (target.top == source.top) | (target.height == 0)
    return jnp.where(fits, jnp.minimum(source.run, PILE - target.height), 0)


def is_won(piles: Array) -> Array:
    return (piles == (piles & 15) * 0x1111).all()


def is_lost(piles: Array) -> Array:
    """Whether breaks are left and none can be removed, by the counts of `rules.tally`."""
    shape = measure(piles)
    room = jnp.where(shape.mixed, PILE - shape.height + shape.run, 0)
    # By place: the free cards of its top rank that find no room on the mixed piles
    surplus = sum(
        jnp.where(shape.top == top, more, 0)
        for top, more in zip(shape.top, shape.run - room, strict=True)
    )
    needs_place = surplus > 0
    ranks_in_need = jnp.bitwise_count(jnp.bitwise_or.reduce(needs_place << shape.top))
    slack = (~shape.mixed).sum() - ranks_in_need
    can_dig = shape.mixed & ((slack > 0) | needs_place | (surplus + room <= 0))
    return shape.mixed.any() & ~can_dig.any()


@dataclass(frozen=True)
class PileOn(Env[Position]):
    """Pile-On, with the observations, actions and rewards of the Gymnasium env."""

    ranks: int
    places: int
    compact: bool
    useful_mask: bool
    progress_reward: bool
    max_episode_steps: int | None
    deals: DealTable | None  # without one, each deal is a fresh shuffle

    @property
    def num_actions(self) -> int:
        return self.places**2 * (1 if self.compact else PILE)

    def init_from(self, cards: ArrayLike) -> State:
        """Start from a `(places, 4)` array of ranks, bottom first, with 0 for no card."""
        state: State = self._init_from(whole_numbers("cards", cards, (self.places, PILE)))
        if not isinstance(state.illegal, jax.core.Tracer) and state.illegal:
            raise ValueError(
                f"cards must hold each rank from 1 to {self.ranks} four times, "
                "and 0 in the other slots, with no 0 below a card"
            )
        return state

    @functools.partial(jax.jit, static_argnums=0)
    def _init_from(self, cards: Array) -> State:
        valid = (count_ranks(cards.ravel(), self.ranks) == PILE).all()
        valid &= (cards != 0).sum() == self.ranks * PILE
        valid &= ((cards[:, :-1] != 0) | (cards[:, 1:] == 0)).all()
        piles = pack(cards * valid)
        return self._start_given(self._begin(piles), valid, is_won(piles) | is_lost(piles))

    def _begin(self, piles: Array) -> Position:
        cards = unpack(piles).T
        breaks = (cards[1:] != cards[:-1]) & (cards[1:] > 0)
        return Position(piles, breaks.sum(dtype=jnp.int32))

    def _deal(self, seed: Array) -> Position:
        piles = self._shuffle(seed) if self.deals is None else self.deals.draw(seed)
        return self._begin(jnp.pad(piles, (0, self.places - self.ranks)))

    def _shuffle(self, seed: Array) -> Array:
        """Shuffle until a pile is mixed. With a space beside it, such a deal is not lost."""

        def again(last: tuple[Array, Array]) -> tuple[Array, Array]:
            seed = random_bits(last[1], np.arange(2))
            return shuffled(seed, self.ranks, PILE), seed

        def piles(deck: Array) -> Array:
            return pack(deck.reshape(PILE, -1).T)

        no_cards = jnp.zeros(self.ranks * PILE, jnp.int8)
        deck, _ = jax.lax.while_loop(lambda last: is_won(piles(last[0])), again, (no_cards, seed))
        return piles(deck)

    def _play(self, game: Position, action: Array) -> tuple[Position, Array, Array, Array]:
        source, target = jnp.divmod(action if self.compact else action // PILE, self.places)
        giving, taking = measure(game.piles[source]), measure(game.piles[target])
        most = most_cards(giving, taking)
        count = most if self.compact else action % PILE + 1
        legal = (action >= 0) & (source != target) & (count >= 1) & (count <= most)

        moved = lowest(giving.top * 0x1111, count * legal)
        changes = jnp.array([-moved << 4 * (giving.height - count), moved << 4 * taking.height])
        piles = game.piles.at[jnp.array([source, target])].add(changes)

        won = is_won(piles)
        reward = won.astype(jnp.float32)
        if self.progress_reward:
            removed_break = legal & giving.mixed & (count == giving.run)
            reward += removed_break / jnp.maximum(game.dealt_breaks, 1).astype(jnp.float32)
        return game._replace(piles=piles), reward[None], won | is_lost(piles), legal

    def _observe(self, game: Position) -> Array:
        return unpack(game.piles).ravel().astype(jnp.int8 if self.compact else jnp.int32)

    def _mask(self, game: Position) -> Array:
        by_action = np.indices((self.places, self.places, 1 if self.compact else PILE), np.int32)
        source, target, fewer = by_action.reshape(3, -1)  # a move takes `fewer + 1` cards
        shape = measure(game.piles)
        giving, taking = (Shape(*(take(each, end) for each in shape)) for end in (source, target))
        most = most_cards(giving, taking)
        mask: Array = (most > fewer) & (source != target)
        if self.useful_mask:
            mask &= (taking.height > 0) | (giving.mixed & (target == jnp.argmin(game.piles)))
            mask &= self.compact | (most == fewer + 1)
        return mask
