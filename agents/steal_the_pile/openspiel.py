"""The adapters between our agents and OpenSpiel's policies. They need the `openspiel` extra."""

import functools
from typing import Any

import numpy as np
from open_spiel.python.policy import Policy

from ...envs.core.arrays import Array, Ints, Masks
from ...envs.games import STEAL_THE_PILE
from ...envs.openspiel import StealThePileGame, table_of
from ...envs.steal_the_pile import hidden, validity
from ...envs.steal_the_pile.options import Table
from ...envs.steal_the_pile.simulator import GameTree
from ..base import Agent
from ..digests import digest
from ..tracks import UNDECLARED
from ..uniform import sample
from .tree_policy import TreePolicy


class OpenSpielAgent(Agent):
    form = "history"

    def __init__(self, policy: Any, track: str = UNDECLARED) -> None:
        if not callable(getattr(policy, "action_probabilities", None)):
            raise ValueError(f"a {type(policy).__name__} has no action_probabilities(state)")
        super().__init__(STEAL_THE_PILE)
        self.policy, self.track = policy, track
        self.__name__ = type(policy).__name__
        self._table = table_of(policy.game) if hasattr(policy, "game") else None

    def _choose(self, observations: Array, masks: Masks, keys: Ints) -> Ints:
        return sample(self._probabilities(observations, masks), keys)

    def _probabilities(self, observations: Array, masks: Masks) -> Array:
        table = validity.table_of(observations[0])
        if self._table not in (None, table):
            raise ValueError(f"this policy plays at {self._table}, not at {table}")
        probabilities, rows = np.zeros(masks.shape), np.flatnonzero(masks.any(1))
        probabilities[~masks.any(1), 0] = 1
        games = hidden.complete(observations[rows], np.zeros(len(rows), np.int64))
        for row, game in zip(rows, games, strict=True):
            found = dict(self.policy.action_probabilities(_game(table).state_of(game)))
            probabilities[row, list(found)] = list(found.values())
        return probabilities

    def _digest(self) -> str | None:
        return digest(getattr(self.policy, "action_probability_array", None))  # a tabular policy's


@functools.cache
def _game(table: Table) -> StealThePileGame:
    return StealThePileGame(table.sizes)


class AgentPolicy(Policy):  # type: ignore[misc]
    def __init__(self, game: Any, agent: Agent, history: bool, samples: int, seed: int) -> None:
        self._moves = TreePolicy(agent, GameTree(table_of(game)), history, samples, seed)
        super().__init__(game, list(range(game.num_players())))
        self._known: dict[str, dict[int, float]] = {}  # so that sampled ones stay what they were

    def action_probabilities(self, state: Any, player_id: Any = None) -> dict[int, float]:
        if (view := state.information_state_string()) not in self._known:
            found, legal = self._moves.at(state.position.nodes)[0], state.legal_actions()
            self._known[view] = dict(zip(legal, found[legal].tolist(), strict=True))
        return dict(self._known[view])
