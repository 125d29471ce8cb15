"""Pile-On in JAX. `envs/pile_on/rules.py` has the same rules, and defines their words."""

import functools
import itertools
from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from .base import Env, State, count_ranks, random_bits, shuffled, varying_with, whole_numbers
from .deals import DealTable
from .piles import Planes, measure, pack, rank_at, run_of, take, unpack


class Position(NamedTuple):
    piles: Planes
    dealt_breaks: Array


def most_cards(rank: Array, run: Array, onto: Array, room: Array) -> Array:
    """How many cards of a run can move onto a top card or a space. Any smaller number can too."""
    return jnp.where((onto == rank) | (onto == 0), jnp.minimum(run, room), 0)


@dataclass(frozen=True)
class PileOn(Env[Position]):
    """Pile-On, with the observations, actions and rewards of the Gymnasium env."""

    ranks: int
    capacity: int
    places: int
    compact: bool
    useful_mask: bool
    progress_reward: bool
    deals: DealTable | None  # without one, each deal is a fresh shuffle

    @property
    def num_actions(self) -> int:
        return self.places**2 * self._counts

    @property
    def _counts(self) -> int:
        """The actions for each source and target."""
        return 1 if self.compact else self.capacity

    def init_from(self, cards: ArrayLike) -> State:
        """Start from a `(places, capacity)` array of ranks, bottom first, with 0 for no card."""
        state: State = self._init_from(whole_numbers("cards", cards, (self.places, self.capacity)))
        if not isinstance(state.illegal, jax.core.Tracer) and state.illegal:
            raise ValueError(
                f"cards must hold each rank from 1 to {self.ranks}, {self.capacity} times, "
                "and 0 in the other slots, with no 0 below a card"
            )
        return state

    @functools.partial(jax.jit, static_argnums=0)
    def _init_from(self, cards: Array) -> State:
        valid = (count_ranks(cards.ravel(), self.ranks) == self.capacity).all()
        valid &= (cards != 0).sum() == self.ranks * self.capacity
        valid &= ((cards[:, :-1] != 0) | (cards[:, 1:] == 0)).all()
        piles = pack(cards.T * valid, self.ranks)
        over = self._is_won(piles) | self._is_lost(piles)
        return self._start_given(self._begin(piles), valid, over)

    def _begin(self, piles: Planes) -> Position:
        levels = itertools.pairwise(rank_at(piles, level) for level in range(self.capacity))
        breaks = sum((upper != lower) & (upper > 0) for lower, upper in levels)
        return Position(piles, jnp.sum(breaks, dtype=jnp.int32))

    def _deal(self, seed: Array) -> Position:
        piles = self._shuffle(seed) if self.deals is None else self.deals.draw(seed)
        return self._begin([jnp.pad(plane, (0, self.places - self.ranks)) for plane in piles])

    def _shuffle(self, seed: Array) -> Planes:
        """Shuffle until a pile is mixed. With a space beside it, such a deal is not lost."""

        def again(last: tuple[Array, Array]) -> tuple[Array, Array]:
            seed = random_bits(last[1], np.arange(2))
            return shuffled(seed, self.ranks, self.capacity), seed

        def piles(dealt: tuple[Array, Array]) -> Planes:
            return pack(dealt[0].reshape(self.capacity, -1), self.ranks)

        start = varying_with(seed[0], jnp.zeros(self.ranks * self.capacity, jnp.int8)), seed
        return piles(jax.lax.while_loop(lambda last: self._is_won(piles(last)), again, start))

    def _is_won(self, piles: Planes) -> Array:
        return jnp.array([plane == run_of(plane, self.capacity, 0) for plane in piles]).all()

    def _is_lost(self, piles: Planes) -> Array:
        """Whether breaks are left and none can be removed, by the counts of `rules.is_lost`."""
        shape = measure(piles)
        room = jnp.where(shape.mixed, self.capacity - shape.height + shape.run, 0)
        # By place: the free cards of its top rank that find no room on the mixed piles
        surplus = sum(
            jnp.where(shape.top == top, more, 0)
            for top, more in zip(shape.top, shape.run - room, strict=True)
        )
        surplus = jnp.asarray(surplus).at[0].add(0)  # or XLA computes it anew for each use
        needs_place = surplus > 0
        ranks_in_need = sum(
            jax.lax.population_count(jnp.bitwise_or.reduce(needs_place << (shape.top - first)))
            for first in range(1, self.ranks + 1, 32)
        )
        slack = (~shape.mixed).sum() - ranks_in_need
        can_dig = shape.mixed & ((slack > 0) | needs_place | (surplus + room <= 0))
        return shape.mixed.any() & ~can_dig.any()

    def _play(self, game: Position, action: Array) -> tuple[Position, Array, Array, Array]:
        source, target = jnp.divmod(action // self._counts, self.places)
        giving, taking = (measure([plane[end] for plane in game.piles]) for end in (source, target))
        most = most_cards(giving.top, giving.run, taking.top, self.capacity - taking.height)
        count = most if self.compact else action % self.capacity + 1
        legal = (action >= 0) & (source != target) & (count >= 1) & (count <= most)

        piles, ends = [], jnp.array([source, target])
        for index, plane in enumerate(game.piles):
            moved = run_of(giving.top, count * legal, index)
            changes = [-moved << 4 * (giving.height - count), moved << 4 * taking.height]
            piles.append(plane.at[ends].add(jnp.array(changes)))

        won = self._is_won(piles)
        reward = won.astype(jnp.float32)
        if self.progress_reward:
            removed_break = legal & giving.mixed & (count == giving.run)
            reward += removed_break / jnp.maximum(game.dealt_breaks, 1).astype(jnp.float32)
        return game._replace(piles=piles), reward[None], won | self._is_lost(piles), legal

    def _observe(self, game: Position, player: Array) -> Array:
        cards = unpack(game.piles, self.capacity)
        return cards.ravel().astype(jnp.int8 if self.compact else jnp.int32)

    def _mask(self, game: Position) -> Array:
        by_action = np.indices((self.places, self.places, self._counts), np.int32)
        source, target, fewer = by_action.reshape(3, -1)  # a move takes `fewer + 1` cards
        shape = measure(game.piles)
        rank, onto = (take(shape.top, end, self.ranks) for end in (source, target))
        run = take(shape.run, source, self._counts)
        room = take(self.capacity - shape.height, target, self._counts)
        most = most_cards(rank, run, onto, room)
        mask: Array = (most > fewer) & (source != target)
        if self.useful_mask:
            mixed = take(shape.mixed, source, 1) > 0
            mask &= ((onto > 0) | (mixed & (target == jnp.argmin(shape.top)))) & (most == fewer + 1)
        return mask
