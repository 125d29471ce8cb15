"""From the description of a network, as a weights header holds it, to the network and its agent.

Its "policy" is "shared" (a game's own network, by "version"), "mlp", "relational", or a user's
`module:Class`. Stored weights depend on our networks, so a version never changes.
"""

import functools
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ..envs.core import checks
from ..envs.core.arrays import Array
from ..envs.games import Game
from .digests import digest
from .external import import_policy
from .network_agent import NetworkAgent
from .neural.base import Network
from .neural.custom import CustomNetwork, described_spaces
from .neural.mlp import MlpNetwork
from .neural.weights import all_finite, load_tensors, unpack
from .registry import find_agents
from .relational import Relational, find_layout

Description = Mapping[str, Any]


def shared_network(game: Game, version: int = 1) -> type[Network]:
    """The class of a game's own network."""
    networks = find_agents(game).networks()
    if checks.whole_number("the network version", version, 1) not in networks:
        raise ValueError(f"{game.name} has no shared network v{version} in this pilegym")
    return networks[version]


def user_class(name: str) -> type[nn.Module]:
    """The class `module:Class`. Importing it can run any code."""
    try:
        cls = import_policy(name, instantiate=False)
    except ValueError:  # a class from a function's body or from `exec` may still be alive here
        alive = [nn.Module]
        for each in alive:
            alive += each.__subclasses__()
        if (cls := {f"{c.__module__}:{c.__qualname__}": c for c in alive}.get(name)) is None:
            raise
    if not (isinstance(cls, type) and issubclass(cls, nn.Module)):
        raise ValueError(f"{name} is no subclass of torch.nn.Module")
    return cls


def build_network(
    game: Game, description: Description, cls: type[nn.Module] | None = None
) -> Network:
    """A network with first weights from torch's generator. `cls` is the user's class, if any."""
    policy, size = description["policy"], (description["width"], description["depth"])
    if ":" in policy:
        assert cls is not None, "a user's class is passed in, never imported here"
        return cls(*size) if issubclass(cls, Network) else CustomNetwork(cls, description)
    if checks.one_of("the network", policy, ("shared", "mlp", "relational")) == "relational":
        return CustomNetwork(Relational, description)
    if policy == "mlp":
        return MlpNetwork(*size, *(description[key] for key in ("inputs", "categories", "actions")))
    return shared_network(game, description["version"])(*size)


class _AnyTable(CustomNetwork):
    """The relational network, laid out for whichever table it is shown."""

    runs_in_float64 = True

    def __init__(self, game: Game, description: Description) -> None:
        super().__init__(Relational, description)
        self._game, self._description = game, dict(description)

    def encode(self, observations: Array) -> list[Array]:
        first, actions = self._game.check_observations(observations[:1])
        form = self._description.get("form", "plain")
        self._actions = self._game.to_form(first, np.zeros((1, actions), np.int8), form)[1].size
        table = {"inputs": first.size, "actions": self._actions}
        table["categories"] = self._description["categories"] and int(first.max()) + 1
        if not table.items() <= self._description.items():
            self.module.layout = find_layout(*described_spaces(self._description | table))  # type: ignore[assignment]
            self._description |= table
        return [observations]


def build_agent(
    game: Game,
    tensors: Mapping[str, Tensor],
    description: Description,
    seed: int | None = None,
    deterministic: bool | None = None,
    cls: type[nn.Module] | None = None,
) -> NetworkAgent:
    """An agent from weights and the description of their network."""
    any_table = description["policy"] == "relational"
    if deterministic is None and description.get("samples"):
        deterministic = False

    def build() -> Network:
        with torch.random.fork_rng(devices=[]):
            # The run's seed draws again any random constant that the tensors lack.
            torch.default_generator.manual_seed(description.get("seed", 0))
            network = (
                _AnyTable(game, description) if any_table else build_network(game, description, cls)
            )
        load_tensors(network, tensors)
        return network.eval()

    network = build()
    if cls is not None and digest(build()) != digest(network):
        raise ValueError(
            f"{description['policy']} holds random values that its weights do not: make them "
            "parameters or buffers, or draw them from torch's generator"
        )
    if not all_finite(network.parameters()):
        raise ValueError("the weights are damaged: they are not all finite")
    agent = NetworkAgent(
        game,
        network,
        seed,
        deterministic=deterministic,
        useful_only=description.get("useful_only", False),
        observation_size=None if any_table else description.get("inputs"),
    )
    agent.form = description.get("form", network.form)
    network.check = functools.partial(_checked, game, agent.form)
    return agent


def _checked(game: Game, form: str | None, observations: Array) -> Array:
    checked, actions = game.check_observations(observations)
    return game.to_form(checked, np.zeros((len(checked), actions), np.int8), form)[0]


def load_agent(
    game: Game, path: Path, seed: int | None, deterministic: bool | None, trust: bool
) -> NetworkAgent:
    """The agent in a weights file. Without `trust`, nothing that its header names is imported."""
    tensors, header = unpack("weights", path)
    if header.get("game") != game.name:
        raise ValueError(f"{path} holds weights for {header.get('game')}, not for {game.name}")
    try:
        if ":" in (policy := str(header["network"]["policy"])) and not trust:
            raise ValueError(
                f"{path} needs the network {policy!r}, whose import can run any code: "
                "pass --trust (or trust=True) if you know where it came from"
            )
        cls = user_class(policy) if ":" in policy else None
        if cls is None:  # a damaged header must not make us build something huge
            largest = max(max(each.shape, default=1) for each in tensors.values())
            limits = {"depth": len(tensors), "width": largest, "categories": 256}
            for key, limit in (limits | dict.fromkeys(("inputs", "actions"), 2**16)).items():
                checks.whole_number(f"the {key} in {path}", header["network"].get(key, 0), 0, limit)
        agent = build_agent(game, tensors, header["network"], seed, deterministic, cls)
    except (KeyError, TypeError, AttributeError, RuntimeError) as error:
        raise ValueError(f"the weights in {path} do not fit the network it describes") from error
    agent.track, agent.trained_on_test_deals = header["track"], header["trained_on_test_deals"]
    return agent
