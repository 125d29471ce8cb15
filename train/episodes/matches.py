"""The one way to play games out: an agent goes through numbered deals, a batch at a time."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...agents.base import Agent
from ...envs.core.arrays import Array, Ints, Masks
from ...envs.core.engine import Outputs
from ...envs.games import Game
from ...envs.kernels.prng import derive_each, keys_from_seed
from ..tasks import find_task
from ..tasks.base import Columns, Ends

MAX_SEED = 2**28 - 1
_AGENT_KEYS = 2**33  # the agent's keys follow from its game's, far from those that the env uses

# Is shown the games that made a step, the outputs before it, the actions and the outputs after
Observer = Callable[[Ints, Outputs, Ints, Outputs], None]


class PolicyError(ValueError):
    """A policy raised an error. The message names the deal that reproduces it."""


@dataclass(frozen=True)
class Match:
    """An agent, its opponent in all other seats if there are any, and the env's options.

    A game's course depends on its deal, the seat and `seed` alone, however games are batched.
    """

    game: Game
    agent: Agent
    opponent: Agent | None
    options: Mapping[str, Any]
    seed: int = 0
    name: str = "the policy"

    def play(self, numbers: range, observer: Observer | None = None) -> Columns:
        """Play each deal once from every seat."""
        seats = find_task(self.game).seats(self.options)
        games = range(numbers.start * seats, numbers.stop * seats)
        if self.agent.stateless and (self.opponent is None or self.opponent.stateless):
            try:
                return self._play(games, seats, observer)
            except Exception:
                pass  # find the game at fault below
        return concatenate([self._play_alone(index, seats, observer) for index in games])

    def _play_alone(self, index: int, seats: int, observer: Observer | None) -> Columns:
        try:
            self.agent.reset(seed=self._seed_of(index) % 2**32)
            return self._play(range(index, index + 1), seats, observer)
        except Exception as error:
            deal, seat = divmod(index, seats)
            where = f"deal {deal}" + (f" with the agent in seat {seat}" if seats > 1 else "")
            raise PolicyError(
                f"{self.name} raised {type(error).__name__} on {where}: {error} "
                f"(to reproduce: --deals {deal}-{deal} --seed {self.seed})"
            ) from error

    def _seed_of(self, index: int) -> int:
        return (self.seed << 36) + index

    def _play(self, games: range, seats: int, observer: Observer | None) -> Columns:
        task, seed = find_task(self.game), self._seed_of(games[0])
        deals, seat = np.divmod(np.array(games), seats)
        agent, opponent = _Refereed(self.agent), self.opponent and _Refereed(self.opponent)
        engine, outputs, live = task.start(deals, seat, seed, opponent, self.options)
        live = np.ones(len(games), np.bool_) if live is None else live
        keys = keys_from_seed(seed, len(games))
        ends, returns = engine.games.copy(), np.zeros(len(games))
        steps: list[Ints] = [np.zeros(len(games), np.int64)] * (not live.any())
        while live.any():
            actions = np.zeros(len(games), np.int64)
            asked = live & outputs.masks.any(1)
            if asked.any():
                step_keys = derive_each(keys[asked], _AGENT_KEYS + len(steps))
                seen = outputs.observations[asked], outputs.masks[asked]
                actions[asked] = agent.choose(*seen, step_keys)
            steps.append(actions)
            before, outputs = outputs, engine.step(actions)
            if observer is not None:
                rows = np.flatnonzero(live)
                observer(rows + games[0], before.rows(rows), actions[rows], outputs.rows(rows))
            returns += outputs.rewards * live
            ended = live & (outputs.terminated | outputs.truncated | outputs.infos["illegal"])
            ends[ended] = engine.games[ended]
            live = live & ~ended
        engine.games = ends
        return task.columns(Ends(engine, deals, seat, returns, np.stack(steps, 1)))


class _Refereed:
    """Turns an action outside the space into an illegal one inside it, which loses the game."""

    thread_safe = False

    def __init__(self, agent: Agent) -> None:
        self._agent = agent

    def reset(self, seed: int | None = None) -> None:
        self._agent.reset(None if seed is None else seed % 2**32)

    def choose(self, observations: Array, masks: Masks, keys: Ints) -> Ints:
        actions = self._agent.choose(observations, masks, keys)
        outside = (actions < 0) | (actions >= masks.shape[1])
        actions[outside] = masks[outside].argmin(1)
        return actions


def concatenate(parts: Sequence[Columns]) -> Columns:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
