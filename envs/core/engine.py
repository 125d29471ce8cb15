"""What all games' batch engines share: seeding, checking, stepping and restarting."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from gymnasium import spaces

from ..kernels.prng import derive_each, keys_from_seed
from ..kernels.threads import MAX_THREADS, for_blocks
from . import checks
from .arrays import MEMORY, Array, Ints, Masks, Recycler, copy_games, raw
from .states import Sizes, States

MAX_GAMES = 4_000_000
NO_STEP_LIMIT = 2**31 - 1
BLOCK = 4096  # games taken through all phases of a step together, so that they stay in cache


class Outputs(NamedTuple):
    """What a step gives, one row per game."""

    observations: Array
    masks: Masks
    rewards: Array
    terminated: Array
    truncated: Array
    infos: dict[str, Array]

    def rows(self, rows: slice | Ints) -> "Outputs":
        arrays: list[Any] = [each[rows] for each in self[:-1]]
        arrays.append({key: values[rows] for key, values in self.infos.items()})
        return Outputs(*arrays)


class Engine(ABC):
    """A batch of games in one structured array, with the fields `key`, `steps` and `ended`.

    A game implements the abstract methods. Envs, simulators and evaluation are thin layers on top.
    """

    states_type: ClassVar[type[States]]
    info_types: ClassVar[dict[str, type[np.generic]]]
    reset_options: ClassVar[dict[str, int]] = {}  # how many list levels one game's value has
    shared_methods: ClassVar[tuple[str, ...]] = ()  # that a batch's `call` runs once for all games

    def __init__(
        self,
        num_games: int,
        observation_space: spaces.Space[Array],
        num_actions: int,
        *,
        sizes: Sizes | None = None,
        raise_on_illegal: bool = False,
        max_steps: int | None = None,
        threads: int = 1,
        restart: bool = True,
    ) -> None:
        self.num_games = checks.whole_number("num_envs", num_games, 1, MAX_GAMES)
        self.threads = checks.whole_number("threads", threads, 1, MAX_THREADS)
        self.max_steps = NO_STEP_LIMIT
        if max_steps not in (None, -1):  # -1 is Gymnasium's word for no limit
            self.max_steps = checks.whole_number("max_episode_steps", max_steps, 1, NO_STEP_LIMIT)
        self.observation_space, self.num_actions = observation_space, num_actions
        self.sizes = sizes or {}
        self.raise_on_illegal = raise_on_illegal
        self.restart = restart  # whether a step deals an ended game anew, or leaves it as it is
        self._observations, self._masks = self.recyclers(self.num_games)
        self.games: Array = np.zeros(self.num_games, self.states_type.record(self.sizes))
        self.started = False

    @abstractmethod
    def _deal(self, games: Array, options: Mapping[str, Sequence[Any]]) -> None:
        """Start new games in all of `games`. Each option has one unchecked value per game."""

    @abstractmethod
    def _advance(self, games: Array, actions: Ints) -> None:
        """Play one action in each game that has not ended. With `restart`, deal the others anew."""

    @abstractmethod
    def _observe(self, games: Array, observations: Array, masks: Masks) -> None:
        """Write the observations and masks, and leave the games as they are."""

    @abstractmethod
    def _score(self, games: Array, outputs: Outputs) -> None:
        """Write the rewards, flags and infos, and set each game's field `ended`."""

    @abstractmethod
    def render(self, row: int, mode: str) -> str | Array:
        """Game `row` as text or as a picture."""

    def _report(self, games: Array, outputs: Outputs) -> None:
        self._observe(games, outputs.observations, outputs.masks)
        self._score(games, outputs)

    def _take_over(self, games: Array) -> None:  # noqa: B027
        """Make restored games fit this engine, before they replace its own."""

    def _first_illegal(self, actions: Ints) -> int:
        """The first running game whose action is illegal, or -1. For `raise_on_illegal`."""
        raise NotImplementedError

    def explain_illegal(self, row: int, action: int) -> str:
        """The rule that `action` breaks in game `row`."""
        return "the action mask rules it out"

    def reset(
        self,
        seed: int | Sequence[int | None] | None = None,
        options: Mapping[str, Any] | None = None,
        only: Array | None = None,
    ) -> Outputs:
        """Start new games: all, or those flagged in `only`. Game i takes the seed `seed + i`.

        An option holds one value for all games or a list with one for each. An error changes
        nothing.
        """
        if only is None:
            self.games = self.dealt(seed, options)
        else:
            rows = np.flatnonzero(only)
            raw(self.games)[rows] = raw(self.dealt(seed, options, rows))
        self.started = True
        return self.observe()

    def dealt(self, seed: Any, options: Any, rows: Ints | None = None) -> Array:
        """The games that `reset` starts, in a new array: all, or those of some rows."""
        per_game = self._per_game(options)
        games = copy_games(self.games)
        games["key"] = self._keys(seed)
        if rows is not None:
            games = raw(games)[rows].view(games.dtype)
            for key, each in per_game.items():
                is_array = isinstance(each, np.ndarray)
                per_game[key] = each[rows] if is_array else [each[row] for row in rows.tolist()]
        self._deal(games, per_game)
        return games

    def step(self, actions: Any) -> Outputs:
        """Play one action in each game. A game that has ended ignores it."""
        self.require_started()
        return self._run(self._report, self._new_outputs(), self.check_actions(actions))

    def observe(self) -> Outputs:
        """The latest outputs again, in new arrays."""
        self.require_started()
        return self._run(self._report, self._new_outputs())

    def score(self, actions: Ints | None = None) -> Outputs:
        """`step` with checked actions, or else `observe`, but with no observations or masks."""
        return self._run(self._score, self._new_outputs(observed=False), actions)

    def _run(
        self,
        report: Callable[[Array, Outputs], None],
        outputs: Outputs,
        actions: Ints | None = None,
    ) -> Outputs:
        def run_block(rows: slice) -> None:
            games = self.games[rows]
            if actions is not None:
                self._advance(games, actions[rows])
            report(games, outputs if len(games) == self.num_games else outputs.rows(rows))

        for_blocks(run_block, self.num_games, BLOCK, self.threads)
        return outputs

    def restart_ended(self, outputs: Outputs) -> tuple[Ints, Outputs]:
        """Start the ended games anew and show those in `outputs`, rewards and flags apart.

        Returns their rows and their last outputs.
        """
        rows = np.flatnonzero(outputs.terminated | outputs.truncated)
        last = outputs.rows(rows)
        if len(rows):
            games = raw(self.games)[rows].view(self.games.dtype)
            self._deal(games, {})
            first = outputs.rows(rows)
            self._report(games, first)
            raw(self.games)[rows] = raw(games)
            outputs.observations[rows] = first.observations
            outputs.masks[rows] = first.masks
            for key, values in first.infos.items():
                outputs.infos[key][rows] = values
        return rows, last

    def get_state(self) -> States:
        self.require_started()
        return self.states_type.wrap(copy_games(self.games), self.sizes)

    def set_state(self, states: States) -> Outputs:
        """Go on from `states`: one for each game, or one for all. An error changes nothing."""
        return self.adopt(self.states_type.unwrap(states, self.sizes))

    def adopt(self, given: Array) -> Outputs:
        """`set_state` for an array of valid games, which is copied."""
        if len(given) not in (1, self.num_games):
            wanted = "1 state" + f", or {self.num_games}" * (self.num_games > 1)
            raise ValueError(f"expected {wanted}, not {len(given)}")
        games = copy_games(np.broadcast_to(given, self.num_games))
        self._take_over(games)
        self.games, self.started = games, True
        return self.observe()

    def pack(self, games: Array) -> dict[str, Array]:
        """Games as plain arrays with a format version, as a checkpoint stores them."""
        return self.states_type.pack(games) | {"version": np.array([self.states_type.version])}

    def unpack(self, stored: Mapping[str, Array], sizes: Sizes | None = None) -> Array:
        """The games that were packed, or a `ValueError` unless they are valid on this table."""
        version = np.ravel(stored.get("version", 0)).sum()
        games = {"version": version, "table": sizes or self.sizes, "games": stored}
        return self.states_type.load(games)

    def holding(self, games: Array) -> Self:
        """An engine with these options and other games, to deal, play or draw them."""
        twin = copy.copy(self)
        twin.games, twin.num_games = games, len(games)
        return twin

    def recyclers(self, count: int) -> tuple[Recycler, Recycler]:
        """For the observations and the masks of that many games, if they fit in memory."""
        space, record = self.observation_space, self.states_type.record(self.sizes)
        size, kind = int(np.prod(space.shape or ())), np.dtype(space.dtype)
        # A loop holds one step's outputs while it asks for the next, and a reset copies the games.
        each = 2 * (size * kind.itemsize + self.num_actions + record.itemsize)
        if count * each > MEMORY:
            raise ValueError(
                f"{count:,} such games need {count * each / 2**30:,.0f} GiB, and this machine has "
                f"{MEMORY / 2**30:,.0f} GiB: take at most {MEMORY // each:,} at once"
            )
        return Recycler((count, size), kind), Recycler((count, self.num_actions), np.int8)

    def require_started(self) -> None:
        if not self.started:
            raise RuntimeError("there is no game yet: call reset() first")

    def _new_outputs(self, observed: bool = True) -> Outputs:
        count = self.num_games
        return Outputs(
            self._observations.take() if observed else np.empty((count, 0), np.float32),
            self._masks.take() if observed else np.empty((count, 0), np.int8),
            np.empty(count, np.float64),
            np.empty(count, np.bool_),
            np.empty(count, np.bool_),
            {key: np.empty(count, kind) for key, kind in self.info_types.items()},
        )

    def _keys(self, seed: Any) -> Ints:
        keys: Ints = self.games["key"].copy()
        if not self.started:
            keys = keys_from_seed(checks.seed(None), self.num_games)
        if checks.is_list(seed):
            if len(seed) != self.num_games:
                raise ValueError(f"expected {self.num_games} seeds, one per game, not {len(seed)}")
            if (numbers := np.asarray(seed)).dtype.kind == "i" and numbers.shape == keys.shape:
                return derive_each(checks.whole_numbers("seed", numbers, 0, 2**63 - 1), 0)
            for row, each in enumerate(seed):
                if each is not None:
                    keys[row] = keys_from_seed(checks.seed(each), 1)[0]
        elif seed is not None:
            keys = keys_from_seed(checks.seed(seed), self.num_games)
        return keys

    def _per_game(self, options: Mapping[str, Any] | None) -> dict[str, Any]:
        if options is None:
            return {}
        if not isinstance(options, Mapping):
            raise ValueError(f"reset options must be a dict, not {type(options).__name__}")
        checks.known_keys("reset option", options, self.reset_options)
        per_game = {}
        for key, value in options.items():
            if _depth(value) <= self.reset_options[key]:
                value = [value] * self.num_games
            elif len(value) != self.num_games:
                raise ValueError(
                    f"reset option {key!r} needs one value, or one for each of the "
                    f"{self.num_games} games, not {len(value)}"
                )
            per_game[key] = value
        return per_game

    def check_actions(self, actions: Any) -> Ints:
        checked = checks.action_array(actions, self.num_games)
        unsigned = checked.view(np.uint64)  # negative actions turn into huge ones
        if self.num_games and unsigned[unsigned.argmax()] >= self.num_actions:
            outside = np.flatnonzero((unsigned >= self.num_actions) & ~self.games["ended"])
            if len(outside):
                raise ValueError(
                    f"action {np.asarray(actions)[outside[0]]}{self._in_game(outside[0])} is "
                    f"outside the action space, 0 to {self.num_actions - 1}"
                )
        if self.raise_on_illegal and (row := self._first_illegal(checked)) >= 0:
            action = int(checked[row])
            reason = self.explain_illegal(row, action)
            raise ValueError(f"action {action}{self._in_game(row)} is illegal: {reason}")
        return checked

    def _in_game(self, row: int) -> str:
        return f" in game {row}" if self.num_games > 1 else ""


def _depth(value: Any, limit: int = 3) -> int:
    """How many levels of lists `value` has, judged by its first element that is not None."""
    if limit == 0 or not checks.is_list(value):
        return 0
    return 1 + _depth(next((each for each in value if each is not None), None), limit - 1)
