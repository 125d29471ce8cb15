"""From the description of a network, as a weights header holds it, to the network.

A game's own network of version N is `NETWORK` in `agents/<game>/vN/network.py`. Stored weights
depend on it, so a version never changes.
"""

from collections.abc import Mapping
from typing import Any

from ...envs.core import checks
from ...envs.games import Game
from .base import Network
from .mlp import MlpNetwork


def shared_network(game: Game, version: int = 1) -> type[Network]:
    """The class of a game's own network."""
    # The name is ours but for a whole number, so a header can import nothing else.
    folder = f"v{checks.whole_number('the network version', version, 1)}"
    try:
        network: type[Network] = game.module(f"{folder}.network", "agents").NETWORK
    except ModuleNotFoundError as error:
        raise ValueError(f"{game.name} has no shared network {folder} in this pilegym") from error
    return network


def build_network(game: Game, description: Mapping[str, Any]) -> Network:
    """A network with first weights from torch's generator."""
    size = description["width"], description["depth"]
    if checks.one_of("the network", description["policy"], ("shared", "mlp")) == "mlp":
        return MlpNetwork(*size, *(description[key] for key in ("inputs", "categories", "actions")))
    kind = shared_network(game, description.get("version", 1))
    return kind(*size, **description.get("options", {}))
