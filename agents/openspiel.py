"""OpenSpiel's policies as our agents, and ours as its policies, for `pilegym_steal_the_pile`."""

from typing import Any

from ..envs.games import STEAL_THE_PILE
from .base import Agent
from .extras import require_extra
from .loading import load
from .tracks import check_track


def from_openspiel(policy: Any, *, track: str | None = None) -> Agent:
    """An agent of Steal the Pile that draws its moves from a policy of OpenSpiel's.

    The policy gets a state that fits all that its seat has seen, with made-up hidden cards.

    Args:
        policy: Anything with `action_probabilities(state)`, such as a `TabularPolicy` or a solver's
            `average_policy()`, for the game `pilegym_steal_the_pile`.
        track: What help it had, as for `batched`.
    """
    require_extra("openspiel", "a policy of OpenSpiel's")
    from .steal_the_pile.openspiel import OpenSpielAgent

    return OpenSpielAgent(policy, check_track(track))


def to_openspiel(
    agent: Any, game: Any, *, history: bool = False, samples: int = 32, seed: int = 0
) -> Any:
    """An agent of Steal the Pile as a `Policy` of OpenSpiel's, for every seat.

    Its probabilities are found as `exploit` finds them. An illegal move is an error.

    Args:
        agent: Whatever `agents.load` takes.
        game: What `pyspiel.load_game` gives for `pilegym_steal_the_pile`.
        history: Shows the history to a policy that names no observation format.
        samples: How often an agent without probabilities is asked for one move.
        seed: Decides those samples.
    """
    require_extra("openspiel", "a policy of OpenSpiel's")
    from .steal_the_pile.openspiel import AgentPolicy

    return AgentPolicy(game, load(STEAL_THE_PILE, agent), history, samples, seed)
