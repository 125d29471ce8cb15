"""The relational network for any env whose game declares a layout."""

from typing import Any

from gymnasium import spaces

from ..envs.core import checks
from ..envs.games import GAMES
from .neural.relational import Layout, RelationalNetwork
from .registry import find_agents


class Relational(RelationalNetwork):
    """A torch module from an env's own observations to logits and values, for either game.

    It takes `(games, inputs)` and gives logits `(games, actions)`, which are not masked, and values
    `(games,)`. Its `state_dict` fits every table and action format of the same game, but only one
    capacity of Pile-On.

    Args:
        observation_space: The space of one game's flat observation.
        action_space: The space of one game's action.
        width: The size of a pile's state.
        depth: Rounds of messages, each from the piles to the ranks and back.
    """

    def __init__(
        self,
        observation_space: spaces.Space[Any],
        action_space: spaces.Space[Any],
        width: int = 48,
        depth: int = 5,
    ) -> None:
        super().__init__(
            find_layout(observation_space, action_space),
            checks.whole_number("width", width, 8),
            checks.whole_number("depth", depth, 1),
        )


def find_layout(observations: spaces.Space[Any], actions: spaces.Space[Any]) -> Layout:
    for layout in filter(None, (find_agents(game).layout for game in GAMES.values())):
        if isinstance(actions, spaces.Discrete) and (found := layout(observations, actions)):
            return found
    raise ValueError(
        f"no game has a layout for observations of shape {observations.shape} with the actions "
        f"{actions}: the relational network takes one game's own flat observation, with no "
        "wrapper, history or padding"
    )
