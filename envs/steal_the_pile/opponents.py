"""Who holds the other seats beside a learner, and how they are asked for their moves."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from ..core import checks
from ..core.arrays import Array, Ints, Masks
from . import stepping
from .options import Room
from .render import text
from .rules import MAX_PLAYERS

MAX_OPPONENTS = 62


class Opponent(Protocol):
    """What the engine needs from the holder of a seat. Every `pilegym.agents.Agent` is one.

    It also heeds an agent's `form`, and asks one that is not `stateless` through its `seats`.
    A compiled one may set `reads_games` and have `play_turns(games, entries)`. That plays legal
    moves wherever `stepping.is_turn_of` says so, from what the seat on turn sees alone, and returns
    whether a game awaits another opponent.
    """

    thread_safe: bool

    def choose(self, observations: Array, masks: Masks, keys: Ints) -> Ints:
        """An action for each row. Any randomness in it should come from that row's key."""

    def reset(self, seed: int | None = None) -> None: ...


class Holder(NamedTuple):
    opponent: Any
    entries: int  # bit i is set if it is entry i of the list that seats are drawn from
    history: bool  # whether it is shown the history
    seats: Any  # its memories, or None


class Lineup:
    """The opponents of a batch. One that is listed twice is drawn twice as often."""

    def __init__(
        self, opponents: Sequence[Opponent], games: int, room: Room, history: bool, strict: bool
    ) -> None:
        checks.whole_number("the number of opponents", len(opponents), 1, MAX_OPPONENTS)
        self._room, self._strict = room, strict
        self.holders = []
        opponent: Any
        for opponent in {id(each): each for each in opponents}.values():
            entries = sum(1 << index for index, each in enumerate(opponents) if each is opponent)
            form = getattr(opponent, "form", "plain")
            remembers = not getattr(opponent, "stateless", True) and hasattr(opponent, "seats")
            seats = opponent.seats(games, room.players) if remembers else None
            shown = history if form is None else form == "history"
            self.holders.append(Holder(opponent, entries, shown, seats))
        self.remembers = any(each.seats is not None for each in self.holders)
        self.thread_safe = not self.remembers and all(each.thread_safe for each in opponents)

    def reseed(self, seed: int) -> None:
        """For those that have chance of their own, and no memory that each game seeds."""
        for holder in self.holders:
            if holder.seats is None:
                holder.opponent.reset(seed=seed + holder.entries.bit_length() - 1)

    def start(self, games: Array, rows: Ints) -> None:
        """Give every seat of these games a fresh memory."""
        for holder in self.holders:
            if holder.seats is not None:
                held, seeds = np.empty((2, len(rows) * self._room.players), np.int64)
                if count := stepping.held_seats(games, rows, holder.entries, held, seeds):
                    slots = self._slots(*np.divmod(held[:count], MAX_PLAYERS))
                    holder.seats.start(slots, seeds[:count])

    def play(self, games: Array) -> None:
        """Play on until the learner is on turn in every game that has not ended."""
        waiting = True
        while waiting:
            waiting = False
            for holder in self.holders:
                if getattr(holder.opponent, "reads_games", False):
                    waiting |= holder.opponent.play_turns(games, holder.entries)
                    continue
                rows, seats, keys = np.empty((3, len(games)), np.int64)
                if count := stepping.gather(games, holder.entries, rows, seats, keys):
                    actions = self._ask(holder, games, rows[:count], seats[:count], keys[:count])
                    waiting |= stepping.answer(games, rows, actions)

    def _ask(self, holder: Holder, games: Array, rows: Ints, seats: Ints, keys: Ints) -> Ints:
        shape = len(rows), self._room.observation_sizes[holder.history]
        observations = np.empty(shape, np.float32)
        masks = np.empty((len(rows), self._room.num_actions), np.int8)
        stepping.observe(games, rows, seats, holder.history, observations, masks)
        if holder.seats is None:
            chosen = holder.opponent.choose(observations, masks, keys)
        else:
            slots = self._slots(games["row"][rows], seats)
            chosen = holder.seats.choose(slots, observations, masks, keys)
        actions = checks.action_array(chosen, len(rows))
        worst = actions[actions.view(np.uint64).argmax()]  # negative actions turn into huge ones
        checks.whole_number("an opponent's action", worst, 0, self._room.num_actions - 1)
        if self._strict and (index := stepping.first_illegal(games[rows], actions)) >= 0:
            reason = text.explain_illegal(games[rows[index]], int(actions[index]))
            raise ValueError(f"an opponent's action {actions[index]} is illegal: {reason}")
        return actions

    def _slots(self, rows: Array, seats: Ints) -> Ints:
        return rows.astype(np.int64) * self._room.players + seats
