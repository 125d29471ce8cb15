"""The base classes of all agents."""

import copy
import numbers
import weakref
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from ..envs.core import checks
from ..envs.core.arrays import Array, Ints, Masks
from ..envs.core.policy import Actor
from ..envs.games import Game, find_game
from ..envs.kernels.prng import derive_each, keys_from_seed
from .digests import class_digest
from .tracks import UNDECLARED

COUNTERS = ("simulated_steps", "network_evaluations")
# The seat of each playing object, by its id. One object may be agent and opponent, or in two envs.
_SEATS: weakref.WeakValueDictionary[int, "Seat"] = weakref.WeakValueDictionary()


class Agent:
    """A policy for one game. It gets the flat observation and the mask, and nothing else.

    A subclass writes `choose`. Envs and evaluations call `init` and `step`, which check no input.

    Attributes:
        track: What help it had: "rules", "raw", "reward", "taught", "planning", "exact" or
            "undeclared".
        useful_only: Whether it keeps to Pile-On's useful moves, whatever the mask allows.
        handmade_inputs: Whether it works on engineered features.
        form: The observation format that it needs: "plain", "compact" (Pile-On) or "history"
            (Steal the Pile). None takes observations as the env gives them.
        stateless: Whether the moves of different games may be mixed in any order. If not, it is
            copied for each further seat that it holds at once, and reset before each game.
        thread_safe: Whether several threads may call `choose` at once.
        digest: A name of your choice for exactly this policy, by which a journal knows it again.
        budget: How much it searches for each move, in its own unit.
        exact_probabilities: False if `probabilities` gives only an estimate.
        simulated_steps: A running total of the moves that it has simulated.
        network_evaluations: A running total of the positions that a search gave to a network.
    """

    track = UNDECLARED
    useful_only = False
    handmade_inputs = False
    trained_on_test_deals = False
    trained_on: Sequence[Mapping[str, Any]] = ()  # the options of each env that it learned in
    trained_steps: int | None = None  # what its weights file or model says
    form: str | None = "plain"
    stateless = True
    thread_safe = False
    exact_probabilities = True
    keeps_to_mask = False  # whether it is known never to play an illegal move
    default_budget: int | None = None  # a shipped class that has one is built with `budget`
    default_guide: str | None = None  # and one that names a guide is built with `guide`
    simulated_steps = 0
    network_evaluations = 0
    _declarer: Any = None  # the user's object whose attributes speak for this agent, if any

    def __init__(self, game: str | Game, seed: int | None = None) -> None:
        self.game = find_game(game)
        self._reseed(seed)

    def reset(self, seed: int | None = None) -> None:
        """Drop any plan or recurrent state, and reseed the random choices if `seed` is given."""
        if seed is not None:
            self._reseed(seed)

    def restart(self, games: Any) -> None:
        """Clear the recurrent state that `act` keeps for the rows flagged in `games`."""

    def act(self, observation: Any, action_mask: Any) -> Any:
        """An int for one observation, an array for a batch. An all-zero mask gives action 0."""
        if isinstance(observation, dict):
            raise ValueError("pass observation['observation'] and observation['action_mask']")
        if np.ndim(observation) == 1:
            return int(self.act(np.asarray(observation)[None], np.asarray(action_mask)[None])[0])
        observations, masks, to_given = self._checked(observation, action_mask)
        if not len(masks):
            return np.empty(0, np.int64)
        keys = derive_each(self._key + np.arange(len(masks)), self._calls)
        self._calls += 1
        return to_given(self._unchecked("choose", observations, masks, keys))

    def choose(self, observations: Array, masks: Masks, keys: Ints) -> Ints:
        """An action for each row. `keys` has a random int64 for each row.

        All randomness comes from the row's key, so a game goes the same way in any batch.
        """
        observations, masks, to_given = self._checked(observations, masks)
        if np.shape(keys) != (len(masks),) or np.asarray(keys).dtype.kind not in "iu":
            raise ValueError(f"keys must be {len(masks)} whole numbers, one for each row")
        keys = np.array(keys).astype(np.int64)
        return to_given(self._choose(observations, masks, keys)) if len(masks) else keys

    def probabilities(self, observations: Array, masks: Masks) -> Array | None:
        """The probability that `choose` plays each action, a row a game; None if it is unknown."""
        shown, allowed, to_given = self._checked(observations, masks)
        found = self._probabilities(shown, allowed) if len(shown) else np.zeros(np.shape(masks))
        if found is None or allowed.shape == np.shape(masks):
            return found
        mapped, rows = np.zeros(np.shape(masks)), np.arange(len(found))
        for action in np.flatnonzero(found.any(0)):
            mapped[rows, to_given(np.full(len(rows), action))] += found[:, action]
        return mapped

    def identity(self) -> dict[str, Any]:
        """What tells this agent from another of its name: a digest, its track, mode and so on."""
        declared = ("track", "form", "useful_only", "handmade_inputs", "trained_on_test_deals")
        ours = type(self).__module__.startswith("pilegym.")  # a user's subclass may play anyhow
        digest = self._declared("digest", str) or (self._digest() if ours else None)
        identity = {"digest": digest, "identified": bool(digest), "mode": self._mode()}
        identity["budget"] = np.array(self._declared("budget", numbers.Real)).item()
        return identity | {name: getattr(self, name) for name in declared}

    def init(self, seeds: Ints) -> Array | None:
        """The state of seats whose games begin, a row for each seed; None if there is none."""
        return None if self.stateless else seat_copies(self, seeds, type(self).reset)

    def step(
        self, state: Array | None, observations: Array, masks: Masks, keys: Ints
    ) -> tuple[Ints, Array | None]:
        """An action for each row of a batch that an engine wrote, and the next state."""
        if state is None:
            return self._unchecked("choose", observations, masks, keys), None
        rows = zip(state, observations[:, None], masks[:, None], keys[:, None], strict=True)
        return np.concatenate([seat.player._unchecked("choose", *r) for seat, *r in rows]), state

    def distribution(self, state: Array | None, observations: Array, masks: Masks) -> Array | None:
        """The probabilities of the actions of `step`, if they are known."""
        if state is None:
            found = [self._unchecked("probabilities", observations, masks)]
        else:
            rows = zip(state, observations[:, None], masks[:, None], strict=True)
            found = [seat.player._unchecked("probabilities", *row) for seat, *row in rows]
        return None if found[0] is None else np.concatenate(found)

    def effort(self, state: Array | None, counter: str) -> int:
        """One of the `COUNTERS`, summed over all that plays in these seats."""
        players = [self] if state is None or self.stateless else [seat.player for seat in state]
        return sum(int(getattr(player, counter)) for player in players)

    def exchanges(self, state: Array | None) -> list[list[dict[str, Any]]] | None:
        """For a text policy, each seat's prompts, answers and actions in the latest step."""
        return None

    @property
    def fused(self) -> Callable[[Array, int], bool] | None:
        return None

    @property
    def remembers(self) -> bool:
        """Whether a move may depend on the seat's earlier turns."""
        return not self.stateless and self.init(np.empty(0, np.int64)) is not None

    @property
    def concurrency(self) -> int | None:
        """How many single games an evaluation plays at a time, or None for whole batches."""
        return None if self.stateless else 1

    def _choose(self, observations: Array, masks: Masks, keys: Ints) -> Ints:
        raise NotImplementedError(f"{type(self).__name__} has no choose()")

    def _probabilities(self, observations: Array, masks: Masks) -> Array | None:
        return None

    def _digest(self) -> str | None:
        return class_digest(type(self))

    def _declared(self, name: str, kind: Any) -> Any:
        """An attribute of the user's, unless its type shows that it means something else."""
        value = getattr(self if self._declarer is None else self._declarer, name, None)
        return value if isinstance(value, kind) else None

    def _mode(self) -> str | None:
        return None

    def _overrides(self, method: str) -> bool:
        return getattr(getattr(self, method), "__func__", None) is not getattr(Agent, method)

    def _unchecked(self, method: str, *arguments: Array) -> Any:
        """Call a user's own `choose` or `probabilities`, or else ours without the checks."""
        if not self._overrides(method):
            return getattr(self, f"_{method}")(*arguments)
        found = getattr(self, method)(*arguments)
        return None if found is None else as_array(f"the result of {method}", found)

    def _checked(self, observations: Any, masks: Any) -> tuple[Array, Masks, Callable[..., Ints]]:
        """A user's batch in this agent's format, and the function that maps its actions back."""
        given, allowed = np.asarray(observations), np.asarray(masks)
        if given.ndim != 2 or allowed.ndim != 2 or len(given) != len(allowed):
            raise ValueError(
                "expected a flat observation and a mask for each game, "
                f"not shapes {given.shape} and {allowed.shape}"
            )
        if not len(given):
            return given, allowed, np.asarray
        checked, actions = self.game.check_observations(given, allowed.shape[1])
        if allowed.shape[1] != actions or allowed.dtype.kind not in "biuf":
            raise ValueError(
                f"these observations need masks of {actions} numbers, "
                f"not {allowed.shape[1]} of {allowed.dtype}"
            )
        flags = np.ascontiguousarray(allowed != 0).view(np.int8)
        return self.game.to_form(checked, flags, self.form)

    def _reseed(self, seed: int | None) -> None:
        # Not the key of an env with this seed: an agent's choices must not follow its shuffles.
        self._key = derive_each(keys_from_seed(checks.seed(seed), 1), 2**32)
        self._calls = 0


class StatefulAgent(Agent):
    """An agent that writes `init` and `step`. In `act`, each row is one seat of one game."""

    _actor: Actor | None = None

    def reset(self, seed: int | None = None) -> None:
        super().reset(seed)
        self._actor = None

    def restart(self, games: Any) -> None:
        if self._actor is not None:
            self._start(self._actor_for(len(games)), np.flatnonzero(games))

    def effort(self, state: Array | None, counter: str) -> int:
        return int(getattr(self, counter))

    @property
    def concurrency(self) -> int | None:
        return None

    def _choose(self, observations: Array, masks: Masks, keys: Ints) -> Ints:
        if not self.remembers:
            return self.step(self.init(keys % 2**32), observations, masks, keys)[0]
        return self._actor_for(len(masks)).act(np.arange(len(masks)), 0, observations, masks, keys)

    def _probabilities(self, observations: Array, masks: Masks) -> Array | None:
        return None if self.remembers else self.distribution(None, observations, masks)

    def distribution(self, state: Array | None, observations: Array, masks: Masks) -> Array | None:
        return None

    def _actor_for(self, rows: int) -> Actor:
        if self._actor is None:
            self._actor = Actor(self, rows)
            self._start(self._actor, np.arange(rows))
        if rows != self._actor.games:
            raise ValueError(
                f"this agent has recurrent state for {self._actor.games} rows, and got {rows}: "
                "call reset() before other games"
            )
        return self._actor

    def _start(self, actor: Actor, rows: Ints) -> None:
        actor.start(rows, 0, derive_each(self._key + rows, 2**32 + self._calls) % 2**32)


class Seat:
    """One row of the state of an object that holds its own recurrent state.

    The object itself takes the newest seat and leaves a deep copy in the older one, so an object
    that holds one seat at a time is never copied.
    """

    _player: Any

    def __init__(self, player: Any) -> None:
        if (earlier := _SEATS.get(id(player))) is not None:
            earlier._player = _copy_or_error(player)
        self._player = player
        _SEATS[id(player)] = self

    def __reduce__(self) -> tuple[Any, ...]:
        return Seat, (self._player,)

    @property
    def player(self) -> Any:
        if isinstance(self._player, Exception):  # raised only now, as that game might not go on
            raise self._player
        return self._player


def as_array(name: str, value: Any) -> Array:
    """A NumPy copy of what a policy gave, which may be torch's or JAX's, on any device."""
    narrow = str(getattr(value, "dtype", "")).endswith("bfloat16")  # which NumPy lacks
    if hasattr(value, "detach"):
        value = (value.float() if narrow else value).detach().cpu().numpy()
    array = np.array(value, np.float32 if narrow else None)
    if array.dtype.kind not in "biuf":  # objects would be shared among the rows
        raise ValueError(f"{name} must be an array of numbers, not of {array.dtype}")
    return array


def seat_copies(player: Any, seeds: Ints, reset: Callable[[Any, int], None]) -> Array:
    """A `Seat` for each seed, with the player reset."""
    seats = np.empty(len(seeds), object)
    for row, seed in enumerate(seeds.tolist()):
        seats[row] = Seat(player)
        reset(player, seed)
    return seats


def _copy_or_error(player: Any) -> Any:
    try:
        if (twin := copy.deepcopy(player)) is player:
            raise TypeError("its copy is the same object")
    except Exception as error:
        return ValueError(
            f"this {type(player).__name__} is stateful and holds several seats at once, but "
            f"cannot be copied for each: {error}; give it a __deepcopy__, or use "
            "agents.batched(f, memory=...)"
        )
    return twin
