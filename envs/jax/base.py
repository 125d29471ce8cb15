"""What the JAX envs share: the state, the step around a game's rules, and automatic resets."""

import abc
import dataclasses
import functools
from collections.abc import Callable
from typing import Any, Generic, TypeVar, cast

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from ..core import checks

GameT = TypeVar("GameT")
Tree = TypeVar("Tree")
NO_ACTION = -1  # stands for every action outside the space
_TWO_DECKS = 104  # cards


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class State:
    """One game, as a pytree. Its first six fields are named as in Pgx.

    Attributes:
        observation: What `current_player` sees.
        legal_action_mask: Bool, `(num_actions,)`. If the end leaves no legal action, it is all
            true, so that a softmax over it is defined.
        rewards: Float32, `(num_players,)`, for the last step.
        terminated: Whether the game has been won, lost or forfeited.
        truncated: Whether the game has reached `max_episode_steps`.
        current_player: The index in `rewards` of the player on turn.
        final_observation: The observation after the last step. It differs from `observation` only
            where `auto_reset` has dealt a new game. Bootstrap from it after a truncation.
        illegal: Whether the last action was illegal, or outside the action space.
        step_count: The steps since the deal.
        ended: Whether `step` leaves the game as it is. It is false after an automatic reset.
        salt: Random bits that `auto_reset` folds into its key.
        game: The cards, hidden ones included. An agent must not read it.
    """

    observation: Array
    legal_action_mask: Array
    rewards: Array
    terminated: Array
    truncated: Array
    current_player: Array
    final_observation: Array
    illegal: Array
    step_count: Array
    ended: Array
    salt: Array
    game: Any

    @property
    def _step_count(self) -> Array:  # the name in code for Pgx
        return self.step_count

    def replace(self, **fields: Any) -> "State":
        """A copy with these fields changed. Setting `truncated` or `terminated` ends the game."""
        new = dataclasses.replace(self, **{name.lstrip("_"): x for name, x in fields.items()})
        if "ended" in fields or not fields.keys() & {"terminated", "truncated"}:
            return new
        # Only a flag that was not set before counts: `auto_reset` leaves those of the old game.
        ends = (new.terminated > self.terminated) | (new.truncated > self.truncated)
        return new.replace(ended=(self.ended | ends) & (new.terminated | new.truncated))


@dataclasses.dataclass(frozen=True, kw_only=True)
class Env(abc.ABC, Generic[GameT]):
    """A game as pure functions of one state, to `jit`, `vmap` and `scan`. `make` builds one.

    Envs are immutable and compare by their options, so equal envs share their compiled code.

    Attributes:
        id: The Gymnasium id that it was made from.
    """

    id: str = dataclasses.field(compare=False)
    max_episode_steps: int | None

    @property
    def version(self) -> str:
        """The end of `id`, such as `"v0"`. Other rules, observations or rewards get a new one."""
        return self.id.rpartition("-")[2]

    @property
    def num_players(self) -> int:
        """The length of `State.rewards`."""
        return 1

    @property
    @abc.abstractmethod
    def num_actions(self) -> int:
        """The length of `State.legal_action_mask`."""

    @property
    def observation_shape(self) -> tuple[int, ...]:
        """The shape of `State.observation`."""
        return tuple(jax.eval_shape(self.init, jax.random.key(0)).observation.shape)

    @functools.partial(jax.jit, static_argnums=0)
    def init(self, key: Array) -> State:
        """Deal a new game. Both typed and legacy PRNG keys work."""
        seed = draw_seed(key)
        return self._start(self._prepare(self._deal(seed)), seed[0])

    def step(self, state: State, action: ArrayLike, key: Array | None = None) -> State:
        """Play one action. A game that has ended stays as it is, with rewards of 0.

        An action outside the space raises `ValueError`. Traced code cannot raise, so there it is
        an illegal action. `key` is ignored, and is accepted so that code for Pgx runs.
        """
        after: State = self._step(state, self._checked_action(action))
        return after

    def observe(self, state: State, player_id: ArrayLike | None = None) -> Array:
        """What a player sees, whether or not it is on turn. By default that is `current_player`."""
        seat = state.current_player if player_id is None else self._checked_seat(player_id)
        return self._observe(state.game, seat)

    @abc.abstractmethod
    def init_from(self, cards: ArrayLike) -> State:
        """Start from given cards, not from a shuffle.

        Cards that are no deal of this env raise `ValueError`. Traced code cannot raise, so there
        they give a game that has terminated, with `illegal` set.
        """

    @abc.abstractmethod
    def _deal(self, seed: Array) -> GameT:
        """A random game that is not over."""

    @abc.abstractmethod
    def _play(self, game: GameT, action: Array) -> tuple[GameT, Array, Array, Array]:
        """The game after an action, the rewards, whether it is over, and whether that was legal."""

    @abc.abstractmethod
    def _observe(self, game: GameT, player: Array) -> Array: ...

    @abc.abstractmethod
    def _mask(self, game: GameT) -> Array: ...

    def _prepare(self, game: GameT) -> GameT:
        """What happens between the deal and the first step. It leaves any other game as it is."""
        return game

    def _player(self, game: GameT) -> Array:
        return jnp.zeros((), jnp.int32)

    def _checked_action(self, action: ArrayLike) -> Array:
        if not isinstance(action, jax.core.Tracer):
            action = checks.whole_number("action", action, 0, self.num_actions - 1)
            return jnp.asarray(action, jnp.int32)
        number = whole_numbers("action", action, ()).astype(int)
        inside = (number >= 0) & (number < self.num_actions)
        return jnp.where(inside, number, NO_ACTION).astype(jnp.int32)

    def _checked_seat(self, seat: ArrayLike) -> Array:
        """A seat's number. One that is traced cannot be refused, and counts on round the table."""
        if not isinstance(seat, jax.core.Tracer):
            seat = checks.whole_number("seat", seat, 0, self.num_players - 1)
        return (whole_numbers("seat", seat, ()) % self.num_players).astype(jnp.int32)

    def _start(self, game: GameT, salt: Array) -> State:
        no, observation = jnp.bool_(False), self._observe(game, self._player(game))
        state = State(
            observation=observation,
            legal_action_mask=self._mask(game),
            rewards=jnp.zeros(self.num_players, jnp.float32),
            terminated=no,
            truncated=no,
            current_player=self._player(game),
            final_observation=observation,
            illegal=no,
            step_count=jnp.int32(0),
            ended=no,
            salt=salt,
            game=game,
        )
        return varying_with(salt, state)

    def _start_given(self, game: GameT, valid: Array, over: Array) -> State:
        state = _with_an_action(self._start(game, varying_with(valid, jnp.uint32(0))))
        return state.replace(terminated=over | ~valid, illegal=~valid)

    @functools.partial(jax.jit, static_argnums=0)
    def _step(self, state: State, action: Array) -> State:
        if state.ended.ndim:
            raise ValueError("step takes one game: for a batch, use jax.vmap(env.step)")
        game, rewards, terminated, legal = self._play(state.game, action)
        steps, limit = state.step_count + 1, self.max_episode_steps
        truncated = jnp.bool_(False) if limit is None else steps >= limit
        played: dict[str, Any] = {"game": game, "rewards": rewards, "step_count": steps}
        played |= {"terminated": terminated, "truncated": truncated, "illegal": ~legal}
        kept = {name: getattr(state, name) for name in played} | {"rewards": 0}
        after = select(state.ended, kept, played)
        after["ended"] = after["terminated"] | after["truncated"]
        return _with_an_action(self._start(after["game"], state.salt)).replace(**after)

    @functools.partial(jax.jit, static_argnums=0)
    def _step_or_reset(self, state: State, action: Array, key: Array) -> State:
        last = self._step(state, action)
        # With the salt, a key that is shared by a batch or used again still gives new deals.
        seed = random_bits(draw_seed(key), last.salt + np.arange(2, dtype=np.uint32))
        game, salt = select(last.ended, (self._deal(seed), seed[0]), (last.game, last.salt))
        return self._start(self._prepare(game), salt).replace(
            rewards=last.rewards,
            terminated=last.terminated,
            truncated=last.truncated,
            final_observation=last.observation,
            illegal=last.illegal,
            step_count=jnp.where(last.ended, 0, last.step_count),
            ended=jnp.zeros_like(last.ended),
        )


def _with_an_action(state: State) -> State:
    return state.replace(legal_action_mask=state.legal_action_mask | ~state.legal_action_mask.any())


@functools.lru_cache(maxsize=16)  # the same function again, which `jax.jit` has compiled already
def auto_reset(env: Env[Any]) -> Callable[[State, ArrayLike, Array], State]:
    """A function `step(state, action, key)` that deals a new game in the step that ends one.

    `rewards`, `terminated`, `truncated`, `illegal` and `final_observation` then describe the step
    that ended the old game, and all other fields the new game.
    """

    def step(state: State, action: ArrayLike, key: Array) -> State:
        after: State = env._step_or_reset(state, env._checked_action(action), key)
        return after

    return step


def select(condition: Array, if_true: Tree, if_false: Tree) -> Tree:
    """`jnp.where` for pytrees."""
    return cast(Tree, jax.tree.map(functools.partial(jnp.where, condition), if_true, if_false))


def varying_with(scalar: Array, tree: Tree) -> Tree:
    """The same values, typed as differing between devices wherever `scalar` does.

    Under `shard_map` a loop's carry must keep that type, so a constant cannot start one.
    """
    return cast(Tree, jax.tree.map(lambda leaf: jax.lax.select(scalar != 0, leaf, leaf), tree))


def whole_numbers(name: str, values: Any, shape: tuple[int, ...]) -> Array:
    """The values as an array, after a check of their shape and dtype, which works when traced."""
    array = jnp.asarray(values)
    if array.shape != shape or not jnp.issubdtype(array.dtype, jnp.integer):
        raise ValueError(
            f"{name} must have shape {shape} and an integer dtype, not {array.shape} and "
            f"{array.dtype}; for a batch of games, use jax.vmap"
        )
    return array


def count_ranks(cards: Array, ranks: int) -> Array:
    """How many cards along the last axis have each rank, from the Ace up."""
    return (cards[..., None] == np.arange(1, ranks + 1, dtype=np.int8)).sum(-2, dtype=jnp.int8)


# Under `vmap`, `auto_reset` deals for every game at every step. With `jax.random.permutation`,
# that would take most of the time on a CPU. So a deal draws one seed, and hashes all else from it.


def draw_seed(key: Array) -> Array:
    return jax.random.bits(key, (2,), jnp.uint32)


def random_bits(seed: Array, counters: ArrayLike) -> Array:
    """32 random bits for each counter. Different counters never get the same bits."""
    bits = jnp.asarray(counters, jnp.uint32)
    for word in seed:  # each round is the finaliser of MurmurHash3, which is one-to-one
        bits += word
        bits = (bits ^ (bits >> 16)) * np.uint32(0x85EBCA6B)
        bits = (bits ^ (bits >> 13)) * np.uint32(0xC2B2AE35)
        bits ^= bits >> 16
    return bits


def shuffled(seed: Array, ranks: int, copies: int) -> Array:
    """A deck with so many copies of each rank. Each position draws a lot, and the lots rank it."""
    lots = random_bits(seed, np.arange(ranks * copies))
    if len(lots) > _TWO_DECKS:
        lowest = jax.lax.sort(lots, is_stable=False)[::copies]  # of each rank's lots
        return jnp.searchsorted(lowest, lots, "right", method="scan_unrolled").astype(jnp.int8)
    # The same deck, from all pairs of lots: for so few, several times as fast as XLA's sort
    order: Any = sum((lot < lots).astype(jnp.int8) for lot in lots)
    return jax.lax.div(order, np.int8(copies)) + 1
