"""OpenSpiel's policies as our agents, and ours as its policies, for `pilegym_steal_the_pile`."""

import functools
from typing import Any

import numpy as np

from ..envs.core.arrays import Array, Ints, Masks
from ..envs.games import STEAL_THE_PILE
from ..envs.steal_the_pile import hidden, validity
from ..envs.steal_the_pile.options import Table
from ..envs.steal_the_pile.simulator import GameTree
from .base import Agent
from .extras import require_extra
from .loading import load
from .steal_the_pile.chances import SAMPLES, MoveChances
from .tracks import check_track
from .uniform import choose_by_chances


def from_openspiel(policy: Any, *, track: str | None = None) -> Agent:
    """An agent of Steal the Pile that draws its moves from a policy of OpenSpiel's.

    The policy gets a state that fits all that its seat has seen, with made-up hidden cards.

    Args:
        policy: Anything with `action_probabilities(state)`, such as a `TabularPolicy` or a solver's
            `average_policy()`, for the game `pilegym_steal_the_pile`.
        track: What help it had, as for `batched`.
    """
    require_extra("openspiel", "a policy of OpenSpiel's")
    if not callable(getattr(policy, "action_probabilities", None)):
        raise ValueError(f"a {type(policy).__name__} has no action_probabilities(state)")
    return _OpenSpielAgent(policy, track)


class _OpenSpielAgent(Agent):
    form = "history"

    def __init__(self, policy: Any, track: str | None) -> None:
        from ..envs.openspiel import table_of

        super().__init__(STEAL_THE_PILE)
        self.policy, self.track = policy, check_track(track)
        self.__name__ = type(policy).__name__
        self._table = table_of(policy.game) if hasattr(policy, "game") else None

    def choose(self, observations: Array, masks: Masks, keys: Ints) -> Ints:
        return choose_by_chances(self.probabilities(observations, masks), keys)

    def probabilities(self, observations: Array, masks: Masks) -> Array:
        table = validity.table_of(observations[0])
        if self._table not in (None, table):
            raise ValueError(f"this policy plays at {self._table}, not at {table}")
        chances, rows = np.zeros(masks.shape), np.flatnonzero(masks.any(1))
        chances[~masks.any(1), 0] = 1
        games = hidden.complete(observations[rows], np.zeros(len(rows), np.int64))
        for row, game in zip(rows, games, strict=True):
            found = dict(self.policy.action_probabilities(_game(table).state_of(game)))
            chances[row, list(found)] = list(found.values())
        return chances


@functools.cache
def _game(table: Table) -> Any:
    from ..envs.openspiel import StealThePileGame

    return StealThePileGame(table.sizes)


def to_openspiel(
    agent: Any, game: Any, *, history: bool = False, samples: int = SAMPLES, seed: int = 0
) -> Any:
    """An agent of Steal the Pile as a `Policy` of OpenSpiel's, for every seat.

    Its chances are found as `exploit` finds them. That game has no forfeits, so an illegal move is
    an error.

    Args:
        agent: Whatever `agents.load` takes.
        game: What `pyspiel.load_game` gives for `pilegym_steal_the_pile`.
        history: Shows the history to a policy that names no form.
        samples: How often an agent without probabilities is asked for one move.
        seed: Decides those samples.
    """
    require_extra("openspiel", "a policy of OpenSpiel's")
    from open_spiel.python.policy import Policy

    from ..envs.openspiel import table_of

    tree = GameTree(table_of(game))
    moves = MoveChances(load(STEAL_THE_PILE, agent), tree, history, samples, seed)
    known: dict[str, dict[int, float]] = {}  # so that sampled chances stay what they were

    class AgentPolicy(Policy):  # type: ignore[misc]
        def action_probabilities(self, state: Any, player_id: Any = None) -> dict[int, float]:
            if (view := state.information_state_string()) not in known:
                chances, legal = moves.at(state.position.nodes)[0], state.legal_actions()
                if np.delete(chances, legal).any():
                    raise ValueError(f"the agent plays an illegal move at: {view}")
                known[view] = dict(zip(legal, chances[legal].tolist(), strict=True))
            return dict(known[view])

    return AgentPolicy(game, list(range(game.num_players())))
