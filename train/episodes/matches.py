"""The one way to play games out: an agent goes through numbered deals, once from every seat.

A game is known by its *number*, `deal * seats + seat`.
"""

import itertools
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from dataclasses import dataclass

import numpy as np

from ...agents.base import Agent
from ...envs.core.arrays import Array, Ints, copy_games, raw
from ...envs.core.engine import Outputs
from ...envs.kernels.prng import derive_each
from ..games.task import Columns, Ends, Options, Task, joined
from .referee import EFFORTS, Batch, Referee

MAX_SEED = 2**28 - 1
_AGENT_KEYS = 2**33  # the agent's keys follow from its game's, far from those that the env uses

# Takes the numbers of the games that made a step, the outputs before it, the actions and the
# outputs after it, all in the agent's observation format
Observer = Callable[[Ints, Outputs, Ints, Outputs], None]


@dataclass(frozen=True)
class Match:
    """An agent at a task, against one opponent in all other seats or one for each in playing order.

    A game's course depends on its deal, the seat and `seed` alone, however games are batched. No
    move is ever asked for twice, since a policy may cost money for each call.
    """

    task: Task
    agent: Agent
    opponents: Sequence[Agent]
    options: Options
    seed: int = 0
    name: str = "the policy"
    opponent_names: Sequence[str] = ()
    form: str = "plain"  # the observation format for a policy that names none
    on_finish: Callable[[Columns], None] | None = None  # called in the thread that played

    def __post_init__(self) -> None:
        if self.seats > 1 and len(self.opponents) not in (1, self.seats - 1):
            raise ValueError(
                f"a table of {self.seats} takes one opponent for all other seats, or "
                f"{self.seats - 1}, not {len(self.opponents)}"
            )

    @property
    def seats(self) -> int:
        return self.task.seats(self.options)

    @property
    def concurrency(self) -> int | None:
        """How many single games are played at a time, or None for a whole batch at once."""
        limits = [each.concurrency for each in (self.agent, *self.opponents)]
        return min(filter(None, limits), default=None)

    def play(self, numbers: Sequence[int] | Ints, observer: Observer | None = None) -> Columns:
        """Play the deals with these numbers. Columns that begin with `_` are for bookkeeping."""
        games = game_numbers(numbers, self.seats)
        return in_order(list(self.parts(games, observer)), games)

    def parts(self, games: Ints, observer: Observer | None = None) -> Iterator[Columns]:
        """The games with these numbers, in parts, each as soon as it is finished."""
        if self.concurrency is None:
            yield self._play(games, observer)
        elif self.concurrency == 1:
            yield from (self._play(game, observer) for game in games[:, None])
        else:
            yield from self._side_by_side(games, observer, self.concurrency)

    def _side_by_side(self, games: Ints, observer: Observer | None, size: int) -> Iterator[Columns]:
        """A game a thread. The next begins only when the caller has taken a finished one."""
        stopped, lock, pool = threading.Event(), threading.Lock(), ThreadPoolExecutor(size)
        begun = (pool.submit(self._play, game, observer, lock, stopped) for game in games[:, None])
        playing, errors = set(itertools.islice(begun, size)), []
        try:
            while playing:
                playing.remove(finished := next(as_completed(playing)))
                if (error := finished.exception()) is not None:
                    errors.append(error)
                    stopped.set()
                else:
                    yield finished.result()
                    playing.update(itertools.islice(begun, 0 if errors else 1))
        finally:
            stopped.set()
            pool.shutdown(wait=False)
        if errors:
            raise errors[0]

    def _play(
        self,
        games: Ints,
        observer: Observer | None,
        lock: "threading.Lock | None" = None,
        stopped: threading.Event | None = None,
    ) -> Columns:
        def go_on() -> bool:
            if stopped is not None and stopped.is_set():
                raise CancelledError
            return True

        def referee(player: Agent, name: str, may_forfeit: bool = False) -> Referee:
            own_lock = None if (player.concurrency or 0) > 1 else lock
            return Referee(player, name, batch, self.form, own_lock, may_forfeit)

        go_on()
        rows, (deals, seats) = np.arange(len(games)), np.divmod(games, self.seats)
        batch = Batch(deals, seats, self.seats, self.seed, [[] for _ in games])
        agent = referee(self.agent, self.name, may_forfeit=True)
        names = self.opponent_names or ["the opponent"] * len(self.opponents)
        opponents = [referee(*each) for each in zip(self.opponents, names, strict=True)]
        agent.start(rows, 0, (games + self.seed * 0x9E3779B1) % 2**32)
        forms = {str(each.form) for each in (agent, *opponents)}
        options = {**self.options, **self.task.options_for(forms)}
        seeds = env_seeds(self.seed, games)
        engine = self.task.deal(deals, seats, seeds.tolist(), opponents, options)
        outputs, keys = engine.observe(), derive_each(seeds.view(np.int64), 0)
        ends, returns, live = copy_games(engine.games), np.zeros(len(games)), ~outputs.terminated
        steps: list[Ints] = [np.zeros(len(games), np.int64)] * (not live.any())
        while live.any() and go_on():
            actions, moved = np.zeros(len(games), np.int64), rows[live]
            step_keys = derive_each(keys[moved], _AGENT_KEYS + len(steps))
            seen = outputs.observations[moved], outputs.masks[moved]
            actions[moved] = agent.act(moved, 0, *seen, step_keys)
            steps.append(actions)
            before, outputs = outputs, engine.step(actions)
            if observer is not None:
                shown = [agent.shown(each.rows(moved)) for each in (before, outputs)]
                observer(games[moved], shown[0], agent.latest, shown[1])
            returns += outputs.rewards * live
            ended = live & (outputs.terminated | outputs.truncated | outputs.infos["illegal"])
            raw(ends)[ended] = raw(engine.games)[ended]
            live = live & ~ended
        engine.games = ends
        columns = self.task.columns(Ends(engine, deals, seats, returns, np.stack(steps, 1)))
        # `illegal` is true of any game that the agent forfeited, and `unparsable` says how.
        columns["unparsable"] = agent.unparsable & columns["illegal"]
        columns["illegal_action"] = np.where(columns["illegal"], agent.illegal_action, "")
        if any(each.exchanges(np.empty(0)) is not None for each in (self.agent, *self.opponents)):
            columns["_transcript"] = np.fromiter(batch.transcripts, object)
        columns |= {f"_{name}": agent.efforts[name] for name in EFFORTS} | {"_game": games}
        if self.on_finish is not None:
            self.on_finish(columns)
        return columns


def mask_size(task: Task, options: Options) -> int:
    """The number of actions, which decides how many games fit in memory."""
    return task.deal(np.array([1]), np.array([0]), [0], (), options).num_actions


def game_numbers(deals: Sequence[int] | Ints, seats: int) -> Ints:
    return (np.asarray(deals, np.int64)[:, None] * seats + np.arange(seats)).ravel()


def env_seeds(seed: int, games: Ints) -> Array:
    """The seed of the env in each of these games, which decides the opponents' random choices."""
    seeds: Array = (seed << 36) + games.astype(np.uint64)
    return seeds


def in_order(parts: Sequence[Columns], games: Ints) -> Columns:
    """The rows of these games, from parts that hold them in any order."""
    columns = joined(parts)
    order = np.argsort(columns["_game"])
    rows = order[np.searchsorted(columns["_game"], games, sorter=order)]
    return {name: column[rows] for name, column in columns.items()}
