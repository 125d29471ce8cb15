"""An `Actor` that shows a policy its observation format, and keeps a record of what it does."""

import contextlib
import threading
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ...agents.base import COUNTERS, Agent
from ...envs.core import checks
from ...envs.core.arrays import Array, Ints, Masks
from ...envs.core.engine import Outputs
from ...envs.core.policy import Actor

EFFORTS = (*COUNTERS, "calls")


class PolicyError(ValueError):
    """A policy raised an error, or an opponent played illegally. The message names the deal."""


class Batch(NamedTuple):
    """The games that are being played."""

    deals: Ints
    seats: Ints  # the agent's
    players: int
    seed: int
    transcripts: list[list[dict[str, Any]]]  # each game's calls of text policies

    def error(self, name: str, deed: str, cause: Any, rows: Ints) -> PolicyError:
        low, high = self.deals[rows].min(), self.deals[rows].max()
        where, narrower = f"one of deals {low} to {high}", " --batch-size 1"
        if low == high:
            where, narrower = f"deal {low}", ""
        if self.players > 1 and len(set(rows.tolist())) == 1:
            where += f" with the agent in seat {self.seats[rows[0]]}"
        return PolicyError(
            f"{name} {deed} on {where}: {cause} "
            f"(to reproduce: --deals {low}-{high} --seed {self.seed}{narrower})"
        )


class Referee(Actor):
    """Runs one policy in one batch.

    Args:
        form: The observation format for a policy that names none.
        lock: Held during each call, if other threads play too and the policy takes one at a time.
        may_forfeit: False for an opponent, whose illegal move would hand the agent a win.
    """

    policy: Agent

    def __init__(
        self,
        policy: Agent,
        name: str,
        batch: Batch,
        form: str,
        lock: "threading.Lock | None",
        may_forfeit: bool,
    ) -> None:
        games = len(batch.deals)
        super().__init__(policy, games, batch.players)
        self.form = policy.form or form
        self._name, self._batch, self._may_forfeit = name, batch, may_forfeit
        self._lock = lock or contextlib.nullcontext()
        self._moves = np.zeros((games, batch.players), np.int64)
        self.illegal_action = np.full(games, "", object)  # as the policy gave it
        self.unparsable = np.zeros(games, np.bool_)
        self.efforts = {name: np.zeros(games) for name in EFFORTS}

    def start(self, games: Ints, seats: Ints | int, seeds: Ints) -> None:
        with self._blamed(games):
            super().start(games, seats, seeds)

    def act(
        self, games: Ints, seats: Ints | int, observations: Array, masks: Masks, keys: Ints
    ) -> Ints:
        """An action outside the space becomes an illegal one inside it, which loses the game."""
        observations, shown, to_given = self.policy.game.to_form(observations, masks, self.form)
        with self._blamed(games):
            before = self._counters(games, seats)
            given = super().act(games, seats, observations, shown, keys)
            given = checks.action_array(given, len(games))
            for name, spent in zip(COUNTERS, self._counters(games, seats) - before, strict=True):
                self.efforts[name][games] += spent / len(games)
        if (exchanges := self.policy.exchanges(self.state(games, seats))) is not None:
            self._transcribe(games, seats, exchanges)
        outside = (given < 0) | (given >= shown.shape[1])
        self.latest = np.where(outside, shown.argmin(1), given)  # in the policy's own format
        actions = np.where(outside, masks.argmin(1), to_given(np.where(outside, 0, given)))
        for row in np.flatnonzero(masks[np.arange(len(masks)), actions] == 0):
            action = "" if self.unparsable[games[row]] else str(given[row])
            # The mask may be narrower than the rules, so the engine has the last word on the agent.
            self.illegal_action[games[row]] = action
            if not self._may_forfeit:
                deed = f"played the illegal action {action}" if action else "named no move"
                cause = "no score may rest on an opponent's forfeit"
                raise self._batch.error(self._name, deed, cause, games[[row]])
        return actions

    def shown(self, outputs: Outputs) -> Outputs:
        """An engine's outputs in the policy's format."""
        observations, masks, _ = self.policy.game.to_form(*outputs[:2], self.form)
        return outputs._replace(observations=observations, masks=masks)

    def _counters(self, games: Ints, seats: Ints | int) -> Ints:
        state = self.state(games, seats)
        return np.array([self.policy.effort(state, name) for name in COUNTERS])

    def _transcribe(self, games: Ints, seats: Ints | int, exchanges: list[Any]) -> None:
        self._moves[games, seats] += 1
        for game, move, calls in zip(games, self._moves[games, seats], exchanges, strict=True):
            where = {"deal": int(self._batch.deals[game]), "seat": int(self._batch.seats[game])}
            line = where | {"player": self._name, "move": int(move)}
            self._batch.transcripts[game] += [line | call for call in calls]
            self.efforts["calls"][game] += len(calls)
            self.unparsable[game] = bool(calls) and calls[-1]["action"] is None

    @contextlib.contextmanager
    def _blamed(self, games: Ints) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except (Exception, SystemExit) as error:
            deed = f"raised {type(error).__name__}"
            raise self._batch.error(self._name, deed, error, games) from error
