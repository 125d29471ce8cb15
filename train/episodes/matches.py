"""The one way to play games out: an agent goes through numbered deals, once from every seat.

A game is known by its *number*, `deal * seats + seat`.
"""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...agents.base import Agent
from ...envs.core.arrays import Array, Ints
from ...envs.core.engine import Outputs
from ...envs.core.states import copy_games, raw
from ...envs.games import Game
from ...envs.kernels.prng import derive_each
from ..tasks import find_task
from ..tasks.base import Columns, Ends
from .referee import Place, PolicyError, Referee

__all__ = ["Match", "PolicyError"]

MAX_SEED = 2**28 - 1
_AGENT_KEYS = 2**33  # the agent's keys follow from its game's, far from those that the env uses

# Is shown the numbers of the games that made a step, the outputs before it, the actions and the
# outputs after it
Observer = Callable[[Ints, Outputs, Ints, Outputs], None]


@dataclass(frozen=True)
class Match:
    """An agent, its opponent in all other seats if there are any, and the env's options.

    A game's course depends on its deal, the seat and `seed` alone, however games are batched. No
    move is ever asked for twice, since a policy may cost money for each call.
    """

    game: Game
    agent: Agent
    opponent: Agent | None
    options: Mapping[str, Any]
    seed: int = 0
    name: str = "the policy"
    opponent_name: str = "the opponent"
    form: str = "plain"  # for a policy that names none
    scores_only: bool = False

    @property
    def seats(self) -> int:
        return find_task(self.game).seats(self.options)

    @property
    def concurrency(self) -> int | None:
        """How many single games are played at a time, or None for a whole batch at once."""
        limits = [each.concurrency for each in (self.agent, self.opponent) if each is not None]
        return min(filter(None, limits), default=None)

    def games_of(self, deals: Sequence[int] | Ints) -> Ints:
        return (np.asarray(deals, np.int64)[:, None] * self.seats + np.arange(self.seats)).ravel()

    def play(self, numbers: Sequence[int] | Ints, observer: Observer | None = None) -> Columns:
        """Play the deals with these numbers. Columns that begin with `_` are for bookkeeping."""
        games = self.games_of(numbers)
        return in_order(list(self.parts(games, observer)), games)

    def scores(self, numbers: Sequence[int] | Ints) -> Array:
        """The column `score` alone, which takes no solver."""
        return replace(self, scores_only=True).play(numbers)["score"]

    def parts(self, games: Ints, observer: Observer | None = None) -> Iterator[Columns]:
        """The games with these numbers, in parts, each as soon as it is finished."""
        if self.concurrency is None:
            yield self._play(games, observer)
        elif self.concurrency == 1:
            yield from (self._play(game, observer) for game in games[:, None])
        else:
            yield from self._side_by_side(games, observer)

    def _side_by_side(self, games: Ints, observer: Observer | None) -> Iterator[Columns]:
        stopped, turns, errors = threading.Event(), threading.Lock(), []

        def play(game: Ints) -> Columns | None:
            try:
                return self._play(game, observer, turns, stopped)
            except CancelledError:
                return None
            except Exception as error:
                stopped.set()
                errors.append(error)
                return None

        pool = ThreadPoolExecutor(self.concurrency)
        try:
            playing = as_completed([pool.submit(play, game) for game in games[:, None]])
            yield from filter(None, (each.result() for each in playing))
        finally:
            stopped.set()
            pool.shutdown(wait=False, cancel_futures=True)
        if errors:
            raise errors[0]

    def _play(
        self,
        games: Ints,
        observer: Observer | None,
        turns: "threading.Lock | None" = None,
        stopped: threading.Event | None = None,
    ) -> Columns:
        def go_on() -> bool:
            if stopped is not None and stopped.is_set():
                raise CancelledError
            return True

        go_on()
        task, rows = find_task(self.game), np.arange(len(games))
        deals, seats = np.divmod(games, self.seats)
        place = Place(deals, seats if self.seats > 1 else None, self.seed)

        def referee(player: Agent, name: str) -> Referee:
            return Referee(player, name, self.form, place, None if player.concurrency else turns)

        agent = referee(self.agent, self.name).seats(len(games), 1)
        opponent = None if self.opponent is None else referee(self.opponent, self.opponent_name)
        agent.start(rows, (games + self.seed * 0x9E3779B1) % 2**32)
        seeds = (self.seed << 36) + games.astype(np.uint64)
        forms = {each.form for each in (agent, opponent) if each is not None}
        options = {**self.options, **task.options_for(forms)}
        engine, outputs, live = task.start(deals, seats, seeds.tolist(), opponent, options)
        live = np.ones(len(games), np.bool_) if live is None else live
        keys = derive_each(seeds.view(np.int64), 0)
        ends, returns = copy_games(engine.games), np.zeros(len(games))
        steps: list[Ints] = [np.zeros(len(games), np.int64)] * (not live.any())
        while live.any() and go_on():
            actions = np.zeros(len(games), np.int64)
            if len(asked := rows[live & outputs.masks.any(1)]):
                seen = outputs.observations[asked], outputs.masks[asked]
                step_keys = derive_each(keys[asked], _AGENT_KEYS + len(steps))
                actions[asked] = agent.choose(asked, *seen, step_keys)
            steps.append(actions)
            before, outputs = outputs, engine.step(actions)
            if observer is not None:
                moved = rows[live]
                observer(games[moved], before.rows(moved), actions[moved], outputs.rows(moved))
            returns += outputs.rewards * live
            ended = live & (outputs.terminated | outputs.truncated | outputs.infos["illegal"])
            raw(ends)[ended] = raw(engine.games)[ended]
            live = live & ~ended
        engine.games = ends
        finished = Ends(engine, deals, seats, returns, np.stack(steps, 1))
        if self.scores_only:
            return {"score": task.scores(finished), "_game": games}
        columns = task.columns(finished)
        efforts = {f"_{name}": effort for name, effort in agent.efforts.items()}
        return _with_offences(columns, agent, opponent) | efforts | {"_game": games}


def _with_offences(columns: Columns, agent: Referee, opponent: Referee | None) -> Columns:
    """`illegal` stays true of any game that the agent forfeited, and `unparsable` says how."""
    action = np.where(columns["illegal"], agent.illegal_action, "")
    if opponent is not None:
        action = np.where(columns["opponent_illegal"], opponent.illegal_action, action)
    return columns | {"unparsable": agent.unparsable, "illegal_action": action}


def in_order(parts: Sequence[Columns], games: Ints) -> Columns:
    """The rows of these games, from parts that hold them in any order."""
    columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    order = np.argsort(columns["_game"])
    rows = order[np.searchsorted(columns["_game"], games, sorter=order)]
    return {name: column[rows] for name, column in columns.items()}
