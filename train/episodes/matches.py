"""Playing an agent through numbered deals, and noting how each game went."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...agents.base import Agent
from ...envs.core.arrays import Array, Ints, Masks
from ...envs.core.engine import Engine, Outputs
from ...envs.games import PILE_ON, Game
from ...envs.kernels.prng import derive_each, keys_from_seed
from ...envs.pile_on import deals
from ...envs.pile_on.engine import PileOnEngine
from ...envs.pile_on.solvability import solvable
from ...envs.steal_the_pile.engine import StealThePileEngine
from ...envs.steal_the_pile.options import Table
from .. import sets
from ..tasks.pile_on.hindsight import losing_moves

Columns = dict[str, Array]  # one row per game; a negative count means "does not apply"

_AGENT_KEYS = 2**33  # the agent's keys follow from its game's, far from those that the env uses


class PolicyError(ValueError):
    """A policy raised an error. The message names the deal that reproduces it."""


@dataclass(frozen=True)
class Match:
    """An agent, for Steal the Pile its opponent in all other seats, and the env's options.

    A game's course depends on its deal, the seat and `seed` alone, however games are batched.
    """

    game: Game
    agent: Agent
    opponent: Agent | None
    options: Mapping[str, Any]
    seed: int = 0
    name: str = "the policy"

    def play(self, numbers: range) -> Columns:
        """Play each deal, in Steal the Pile once from every seat."""
        seats = 1 if self.game == PILE_ON else self.options.get("players", 2)
        games = range(numbers.start * seats, numbers.stop * seats)
        if self.agent.stateless and (self.opponent is None or self.opponent.stateless):
            try:
                return self._play(games, seats)
            except Exception:
                pass  # find the game at fault below
        return concatenate([self._play_alone(index, seats) for index in games])

    def _play_alone(self, index: int, seats: int) -> Columns:
        try:
            self.agent.reset(seed=self._seed_of(index) % 2**32)
            return self._play(range(index, index + 1), seats)
        except Exception as error:
            deal, seat = divmod(index, seats)
            where = f"deal {deal}" + (f" with the agent in seat {seat}" if seats > 1 else "")
            raise PolicyError(
                f"{self.name} raised {type(error).__name__} on {where}: {error} "
                f"(to reproduce: --deals {deal}-{deal} --seed {self.seed})"
            ) from error

    def _seed_of(self, index: int) -> int:
        return (self.seed << 36) + index

    def _play(self, games: range, seats: int) -> Columns:
        return self._pile_on(games) if self.game == PILE_ON else self._steal_the_pile(games, seats)

    def _pile_on(self, games: range) -> Columns:
        engine = PileOnEngine(len(games), **self.options)
        numbers = np.array(games)
        starts = deals.numbered_games(games, engine.ranks, engine.spaces)
        dealt_won = starts["won"]  # happens with very few ranks; the env refuses such a deal
        given = [None if won else number for number, won in zip(games, dealt_won, strict=True)]
        first = engine.reset(self._seed_of(games[0]), {"deal": given})
        ends, actions = self._run(engine, first, games, ~dealt_won)
        won, illegal = ends["won"] | dealt_won, ends["illegal"]
        moves = ends["steps"].astype(np.int64)
        excess = np.full(len(games), -1)
        excess[won] = moves[won] - sets.shortest_lengths(numbers[won], engine.ranks, engine.spaces)
        can_win = solvable(starts)
        losing = losing_moves(starts, actions, moves - illegal, can_win & ~won)
        return {
            "deal": numbers,
            "score": won.astype(np.float64),
            "solvable": can_win,
            "outcome": np.select(
                [won, illegal, ends["lost"]], ["won", "illegal", "lost"], "timeout"
            ),
            "illegal": illegal,
            "moves": moves,
            "excess_moves": excess,
            "losing_move": np.where(illegal & can_win & (losing < 0), moves, losing),
            "actions": _as_text(actions, moves - illegal),
        }

    def _steal_the_pile(self, games: range, seats: int) -> Columns:
        assert self.opponent is not None
        table = Table.checked(seats, self.options.get("decks"))
        numbers, seat = np.divmod(np.array(games), seats)
        stacks = sets.decks(range(numbers[0], numbers[-1] + 1), table.decks)[numbers - numbers[0]]
        engine = StealThePileEngine(
            len(games), opponents=[_Refereed(self.opponent)], **self.options
        )
        first = engine.reset(self._seed_of(games[0]), {"deck": stacks, "seat": seat})
        ends, _ = self._run(engine, first, games, np.ones(len(games), np.bool_))
        engine.games = ends
        last = engine.observe().infos
        return {
            "deal": numbers,
            "seat": seat,
            "score": last["win_share"],
            "cards": last["cards"],
            "illegal": last["illegal"],
            "offender": ends["offender"].astype(np.int64),
            "actions": _as_text(ends["history"], ends["moves"]),
        }

    def _run(
        self, engine: Engine, outputs: Outputs, games: range, live: Array
    ) -> tuple[Array, Ints]:
        """The games' records as they ended, and the agent's actions, a row per game."""
        agent = _Refereed(self.agent)
        keys = keys_from_seed(self._seed_of(games[0]), len(games))
        ends = np.zeros_like(engine.games)
        steps: list[Ints] = [np.zeros(len(games), np.int64)] * (not live.any())
        while live.any():
            actions = np.zeros(len(games), np.int64)
            asked = live & outputs.masks.any(1)
            if asked.any():
                step_keys = derive_each(keys[asked], _AGENT_KEYS + len(steps))
                actions[asked] = agent.choose(
                    outputs.observations[asked], outputs.masks[asked], step_keys
                )
            steps.append(actions)
            outputs = engine.step(actions)
            ended = live & (outputs.terminated | outputs.truncated | outputs.infos["illegal"])
            ends[ended] = engine.games[ended]
            live = live & ~ended
        return ends, np.stack(steps, 1)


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


def _as_text(actions: Array, lengths: Array) -> Array:
    rows = zip(actions.tolist(), lengths.tolist(), strict=True)
    return np.array([" ".join(map(str, row[:length])) for row, length in rows], object)
