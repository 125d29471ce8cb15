"""From the description of a network, as a weights header holds it, to the network and its agent.

Its "policy" is "shared" (a game's own network, by "version"), "mlp", "relational", or a user's
`module:Class`. Stored weights depend on our networks, so a version never changes.
"""

import contextlib
import functools
from collections.abc import Iterator, Mapping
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
from .neural.custom import CustomNetwork
from .neural.mlp import MlpNetwork
from .neural.weights import all_finite, load_tensors, unpack
from .registry import find_agents
from .relational import Relational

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
    """A module that is built anew, around the same weights, for whichever table it is shown."""

    def __init__(self, game: Game, description: Description, cls: type[nn.Module]) -> None:
        super().__init__(cls, description)
        self._game, self._description, self._class = game, dict(description), cls
        self.runs_in_float64 = cls is Relational

    def encode(self, observations: Array) -> list[Array]:
        first, actions = self._game.check_observations(observations[:1])
        form = self._description.get("form", "plain")
        actions = self._game.to_form(first, np.zeros((1, actions), np.int8), form)[1].size
        table = {"inputs": first.size, "actions": actions}
        table["categories"] = self._description["categories"] and int(first.max()) + 1
        if not table.items() <= self._description.items():
            self.module = self._rebuilt(self._description | table, first)
            self._description, self._actions = self._description | table, actions
        return [observations]

    @torch.no_grad()
    def _rebuilt(self, description: Description, example: Array) -> nn.Module:
        with _first_generator(description):
            new, old = CustomNetwork(self._class, description), self.module
        if isinstance(old, Relational) and isinstance(new.module, Relational):
            trained, shown = old.layout.slots, new.module.layout.slots
            if trained != shown:
                raise ValueError(f"these weights are for the capacity {trained}, not {shown}")
        try:
            new.module.load_state_dict(old.state_dict(keep_vars=True), assign=True)
            new.to(next(old.parameters()).device).eval().score(*self.tensors([example]))
        except RuntimeError as error:
            raise ValueError(
                f"the weights of {self._name} were trained on a table of another size, and do not "
                f"fit this one: {' '.join(str(error).split())[:300]}"
            ) from error
        return new.module.train(old.training)


@contextlib.contextmanager
def _first_generator(description: Description) -> Iterator[None]:
    """Torch's generator as the run began. It draws again any constant that the weights lack."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(description.get("seed", 0))
        yield


def _attributes(network: nn.Module) -> list[str | None]:
    """Digests of what a network holds beside its weights and torch's own bookkeeping."""
    torchs = vars(nn.Module())
    held = (pair for module in network.modules() for pair in vars(module).items())
    return [digest(value) for name, value in held if name not in torchs]


def build_agent(
    game: Game,
    tensors: Mapping[str, Tensor],
    description: Description,
    seed: int | None = None,
    deterministic: bool | None = None,
    cls: type[nn.Module] | None = None,
) -> NetworkAgent:
    """An agent from weights and the description of their network."""
    module = Relational if description["policy"] == "relational" else cls
    if module and (issubclass(module, Network) or not find_agents(game).layout):
        module = None  # a Network sees to its tables, and without a layout we cannot tell them
    if deterministic is None and description.get("samples"):
        deterministic = False

    def build() -> Network:
        with _first_generator(description):
            if module:
                network: Network = _AnyTable(game, description, module)
            else:
                network = build_network(game, description, cls)
        load_tensors(network, tensors)
        return network.eval()

    network = build()
    if cls is not None and _attributes(build()) != _attributes(network):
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
        observation_size=None if module else description.get("inputs"),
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
    return with_history(agent, header)


def with_history(agent: NetworkAgent, header: Mapping[str, Any]) -> NetworkAgent:
    """The agent, with what the header of its weights says about their training."""
    agent.track, agent.trained_steps = header["track"], header.get("steps")
    agent.trained_on_test_deals = header["trained_on_test_deals"]
    agent.trained_on = header["trained_on"]
    return agent
