"""Stands between an engine and a player: shows it its form, and notes what it does wrong."""

import contextlib
import threading
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...agents.base import Agent
from ...envs.core.arrays import Array, Ints, Masks

EFFORTS = ("simulated_steps", "network_evaluations")


class PolicyError(ValueError):
    """A policy raised an error. The message names the deal that reproduces it."""


class Place(NamedTuple):
    """Which games a batch holds, for a message."""

    deals: Ints
    seats: Ints | None  # the agent's, in a game for several
    seed: int

    def blame(self, name: str, error: BaseException, rows: Ints) -> PolicyError:
        low, high = self.deals[rows].min(), self.deals[rows].max()
        where, narrower = f"one of deals {low} to {high}", " --batch-size 1"
        if low == high:
            where, narrower = f"deal {low}", ""
        if self.seats is not None and len(set(rows.tolist())) == 1:
            where += f" with the agent in seat {self.seats[rows[0]]}"
        return PolicyError(
            f"{name} raised {type(error).__name__} on {where}: {error} "
            f"(to reproduce: --deals {low}-{high} --seed {self.seed}{narrower})"
        )


class Referee:
    """One player in one batch. To an engine it is an opponent with seats of its own."""

    stateless = thread_safe = False

    def __init__(
        self, agent: Agent, name: str, form: str, place: Place, turns: "threading.Lock | None"
    ) -> None:
        self.form = agent.form or form
        self._agent, self._name, self._place = agent, name, place
        self._turns = (
            turns or contextlib.nullcontext()
        )  # for a player that takes no two calls at once
        games = len(place.deals)
        self.illegal_action = np.full(games, "", object)  # as the player gave it
        self.unparsable = np.zeros(games, np.bool_)
        self.efforts = {name: np.zeros(games) for name in EFFORTS}

    def reset(self, seed: int | None = None) -> None:
        """`start` does all that is needed."""

    def seats(self, games: int, players: int) -> "Referee":
        self._seats = self._agent.seats(games, players)
        return self

    def start(self, slots: Ints, seeds: Ints) -> None:
        with self._answering(slots // self._seats.players):
            self._seats.start(slots, seeds)

    def choose(self, slots: Ints, observations: Array, masks: Masks, keys: Ints) -> Ints:
        """An action outside the space becomes an illegal one inside it, which loses the game."""
        rows = slots // self._seats.players
        observations, shown, to_given = self._agent.game.to_form(observations, masks, self.form)
        with self._answering(rows):
            before = [self._seats.total(name) for name in EFFORTS]
            given = np.asarray(self._seats.choose(slots, observations, shown, keys))
            if given.shape != slots.shape or given.dtype.kind not in "iu":
                raise ValueError(f"expected {len(slots)} whole numbers, one for each game")
            for name, total in zip(EFFORTS, before, strict=True):
                self.efforts[name][rows] += (self._seats.total(name) - total) / len(rows)
        outside = (given < 0) | (given >= shown.shape[1])
        actions = np.where(outside, masks.argmin(1), to_given(np.where(outside, 0, given)))
        self.unparsable[rows] = unparsable = self._seats.unparsable[slots]
        doubtful = (masks[np.arange(len(masks)), actions] == 0) & ~unparsable
        self.illegal_action[rows] = ""
        self.illegal_action[rows[doubtful]] = list(map(str, given[doubtful].tolist()))
        return actions

    @contextlib.contextmanager
    def _answering(self, rows: Ints) -> Iterator[None]:
        try:
            with self._turns:
                yield
        except (Exception, SystemExit) as error:
            raise self._place.blame(self._name, error, rows) from error
