"""Weights files: safetensors, with a JSON description in the header. No pickle is involved."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
import torch
from torch import Tensor

from ...envs.games import PILE_ON, STEAL_THE_PILE, Game
from ..pile_on.v1.network import PileOnNetwork
from ..steal_the_pile.v1.network import StealThePileNetwork
from .agent import NetworkAgent
from .base import Network
from .mlp import MlpNetwork

FORMAT_VERSION = 1
NETWORKS = {PILE_ON.name: PileOnNetwork, STEAL_THE_PILE.name: StealThePileNetwork}


def pack(kind: str, tensors: Mapping[str, Tensor], description: Mapping[str, Any]) -> bytes:
    """The bytes of a file of some `kind`, such as "weights" or "checkpoint"."""
    plain = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    header = {"kind": kind, "format": FORMAT_VERSION, **description, "sha256": _digest(plain)}
    return safetensors.torch.save(plain, {"pilegym": json.dumps(header)})


def unpack(kind: str, path: Path) -> tuple[dict[str, Tensor], dict[str, Any]]:
    try:
        with safetensors.safe_open(path, "pt") as file:
            metadata = file.metadata() or {}
            # Copies, so that nothing keeps the file mapped while a run replaces it.
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
        header = dict(json.loads(metadata.get("pilegym", "{}")))
    except (safetensors.SafetensorError, ValueError, TypeError) as error:
        raise ValueError(f"{path} is damaged, or is no safetensors file: {error}") from None
    if header.get("kind") != kind:
        raise ValueError(f"{path} is not a {kind} file of pilegym")
    if header.get("format") != FORMAT_VERSION:
        raise ValueError(f"{path} has format {header.get('format')}, which needs a newer pilegym")
    if header.get("sha256") != _digest(tensors):
        raise ValueError(f"{path} is damaged: its contents do not match their checksum")
    return tensors, header


def _digest(tensors: Mapping[str, Tensor]) -> str:
    digest = hashlib.sha256()
    for name in sorted(tensors):
        digest.update(name.encode())
        digest.update(tensors[name].reshape(-1).view(torch.uint8).numpy().tobytes())
    return digest.hexdigest()


def build_agent(
    game: Game,
    tensors: Mapping[str, Tensor],
    network: Mapping[str, Any],
    seed: int | None = None,
    deterministic: bool = True,
) -> NetworkAgent:
    """An agent from weights and the `network` part of their description."""
    size = network["width"], network["depth"]
    module: Network
    with torch.device("meta"):  # draws no first weights, so torch's global generator stays as it is
        if network["policy"] == "mlp":
            module = MlpNetwork(*size, network["inputs"], network["categories"], network["actions"])
        else:
            module = NETWORKS[game.name](*size)
    module.load_state_dict({name: t.cpu().clone() for name, t in tensors.items()}, assign=True)
    return NetworkAgent(
        game,
        module,
        seed,
        deterministic=deterministic,
        useful_only=network.get("useful_only", False),
        observation_size=network.get("inputs"),
    )


def load_agent(
    game: Game, path: Path, seed: int | None = None, deterministic: bool = True
) -> NetworkAgent:
    tensors, header = unpack("weights", path)
    if header.get("game") != game.name:
        raise ValueError(f"{path} holds weights for {header.get('game')}, not for {game.name}")
    try:
        return build_agent(game, tensors, header["network"], seed, deterministic)
    except (KeyError, TypeError, RuntimeError) as error:
        raise ValueError(f"the weights in {path} do not fit the network it describes") from error
