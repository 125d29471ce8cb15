"""From the description of a network, as a weights header holds it, to the network.

A game's own network of version N is `NETWORK` in `agents/<game>/vN/network.py`. Stored weights
depend on it, so a version never changes. A user's network is named `module:Class`.
"""

from collections.abc import Mapping
from typing import Any

from torch import nn

from ...envs.core import checks
from ...envs.games import Game
from ..external import import_policy
from .base import Network
from .custom import CustomNetwork
from .mlp import MlpNetwork

# Users' classes by name, if they came as objects: to `make_config`, or with a cluster's job
GIVEN_CLASSES: dict[str, type[nn.Module]] = {}


def shared_network(game: Game, version: int = 1) -> type[Network]:
    """The class of a game's own network."""
    # The name is ours but for a whole number, so a header can import nothing else.
    folder = f"v{checks.whole_number('the network version', version, 1)}"
    try:
        network: type[Network] = game.module(f"{folder}.network", "agents").NETWORK
    except ModuleNotFoundError as error:
        raise ValueError(f"{game.name} has no shared network {folder} in this pilegym") from error
    return network


def user_class(name: str) -> type[nn.Module]:
    """Imports `module:Class`, which can run any code."""
    kind = GIVEN_CLASSES.get(name) or import_policy(name, instantiate=False)
    if not (isinstance(kind, type) and issubclass(kind, nn.Module)):
        raise ValueError(f"{name} is no subclass of torch.nn.Module")
    return kind


def build_network(game: Game, description: Mapping[str, Any]) -> Network:
    """A network with first weights from torch's generator. The description must be trusted."""
    policy, size = description["policy"], (description["width"], description["depth"])
    if ":" in policy:
        kind = user_class(policy)
        return kind(*size) if issubclass(kind, Network) else CustomNetwork(kind, description)
    if checks.one_of("the network", policy, ("shared", "mlp")) == "mlp":
        return MlpNetwork(*size, *(description[key] for key in ("inputs", "categories", "actions")))
    shared = shared_network(game, description.get("version", 1))
    return shared(*size, **description.get("options", {}))
