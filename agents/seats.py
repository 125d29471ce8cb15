"""An agent's places in a batch of games. No memory ever spans two seats or two games.

Seat s of game g is the *slot* `g * players + s`.
"""

import copy
import weakref
from typing import TYPE_CHECKING, Any

import numpy as np

from ..envs.core.arrays import Array, Ints, Masks

if TYPE_CHECKING:
    from .base import Agent


class Seats:
    """Those of an agent that remembers nothing."""

    remembers = False

    def __init__(self, agent: "Agent", games: int, players: int) -> None:
        self.agent, self.players = agent, players
        self.unparsable = np.zeros(games * players, np.bool_)  # the last answer named no move

    def start(self, slots: Ints, seeds: Ints) -> None:
        """New games begin, and these are all the slots that the agent holds in them."""

    def choose(self, slots: Ints, observations: Array, masks: Masks, keys: Ints) -> Ints:
        return self.agent.choose(observations, masks, keys)

    def probabilities(self, slots: Ints, observations: Array, masks: Masks) -> Array | None:
        return self.agent.probabilities(observations, masks)

    def total(self, counter: str) -> int:
        """A running total such as `simulated_steps`, over all that plays in these seats."""
        return int(getattr(self.agent, counter))


# Whose seat each original is in, by its id. One object may be entrant and opponent, or in two envs.
_HOLDERS: weakref.WeakValueDictionary[int, "CopiedSeats"] = weakref.WeakValueDictionary()


class CopiedSeats(Seats):
    """Those of an object that is its own memory. It takes one slot, and copies take the others."""

    remembers = True

    def __init__(self, agent: "Agent", games: int, players: int) -> None:
        super().__init__(agent, games, players)
        self._seated: dict[int, Any] = {}  # or the error that kept a copy from being made
        self._spare: list[Any] = []

    @property
    def original(self) -> Any:
        return self.agent

    def start(self, slots: Ints, seeds: Ints) -> None:
        for game in set((slots // self.players).tolist()):
            for slot in range(game * self.players, (game + 1) * self.players):
                left = self._seated.pop(slot, None)
                if left is not None and not isinstance(left, Exception):
                    self._spare.append(left)
        for slot, seed in zip(slots.tolist(), seeds.tolist(), strict=True):
            self._seated[slot] = player = self._free_player()
            self._reset(player, seed)

    def choose(self, slots: Ints, observations: Array, masks: Masks, keys: Ints) -> Ints:
        actions = np.empty(len(slots), np.int64)
        for row, slot in enumerate(slots.tolist()):
            if isinstance(player := self._seated[slot], Exception):
                raise player
            one = slice(row, row + 1)
            actions[one] = self._choose(player, observations[one], masks[one], keys[one])
        return actions

    def probabilities(self, slots: Ints, observations: Array, masks: Masks) -> Array | None:
        rows = [
            self._probabilities(self._seated[slot], observations[[row]], masks[[row]])
            for row, slot in enumerate(slots.tolist())
        ]
        return None if rows[0] is None else np.concatenate(rows)

    def total(self, counter: str) -> int:
        return sum(int(getattr(player, counter, 0)) for player in self._seated.values())

    def _reset(self, player: Any, seed: int) -> None:
        player.reset(seed)

    def _choose(self, player: Any, observations: Array, masks: Masks, keys: Ints) -> Ints:
        actions: Ints = player.choose(observations, masks, keys)
        return actions

    def _probabilities(self, player: Any, observations: Array, masks: Masks) -> Any:
        return player.probabilities(observations, masks)

    def _free_player(self) -> Any:
        if self._spare:
            return self._spare.pop()
        holder = _HOLDERS.get(id(self.original))
        if holder is self or (holder is None and self._holds_original()):
            return self._copy()
        if holder is not None:
            holder._give_up_original()
        _HOLDERS[id(self.original)] = self
        return self.original

    def _holds_original(self) -> bool:
        """True of an unpickled batch, which the table of holders does not know."""
        return any(player is self.original for player in self._seated.values())

    def _give_up_original(self) -> None:
        self._spare = [player for player in self._spare if player is not self.original]
        for slot, player in self._seated.items():
            if player is self.original:
                try:
                    self._seated[slot] = self._copy()
                except ValueError as error:  # no fault yet: that game may never go on
                    self._seated[slot] = error

    def _copy(self) -> Any:
        try:
            if (twin := copy.deepcopy(self.original)) is self.original:
                raise TypeError("its copy is the same object")
        except Exception as error:
            raise ValueError(
                f"this {type(self.original).__name__} has a memory and holds several seats at "
                f"once, but cannot be copied for each: {error}; give it a __deepcopy__, or use "
                "agents.batched(f, memory=...)"
            ) from error
        return twin
