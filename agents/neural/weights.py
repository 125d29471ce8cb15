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

from ...envs.games import Game
from .agent import NetworkAgent
from .registry import build_network

FORMAT_VERSION = 1

Tensors = dict[str, Tensor]


def flat(parts: Mapping[str, Tensors]) -> Tensors:
    """Several sets of tensors as one, with names such as `part/name`."""
    return {f"{part}/{name}": t for part in parts for name, t in parts[part].items()}


def nested(tensors: Tensors) -> dict[str, Tensors]:
    """Undoes `flat`."""
    parts: dict[str, Tensors] = {}
    for path, tensor in tensors.items():
        part, _, name = path.partition("/")
        parts.setdefault(part, {})[name] = tensor
    return parts


def pack(kind: str, tensors: Mapping[str, Tensor], description: Mapping[str, Any]) -> bytes:
    """The bytes of a file of some `kind`, such as "weights" or "checkpoint"."""
    plain = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    header = {"kind": kind, "format": FORMAT_VERSION, **description, "sha256": _digest(plain)}
    return safetensors.torch.save(plain, {"pilegym": json.dumps(header)})


def unpack(kind: str, path: Path) -> tuple[Tensors, dict[str, Any]]:
    """The tensors and the header of a file of this format or any earlier one."""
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
    if header.get("format") not in range(1, FORMAT_VERSION + 1):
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
    with torch.random.fork_rng(devices=[]):  # torch's global generator stays as it is
        module = build_network(game, network)
    module.load_state_dict(tensors)
    return NetworkAgent(
        game,
        module.eval(),
        seed,
        deterministic=deterministic,
        useful_only=network.get("useful_only", False),
        observation_size=network.get("inputs"),
    )


def load_agent(
    game: Game, path: Path, seed: int | None = None, deterministic: bool = True, trust: bool = False
) -> NetworkAgent:
    """The agent in a weights file. Without `trust`, nothing that its header names is imported."""
    tensors, header = unpack("weights", path)
    if header.get("game") != game.name:
        raise ValueError(f"{path} holds weights for {header.get('game')}, not for {game.name}")
    try:
        return build_agent(game, tensors, header["network"], seed, deterministic)
    except (KeyError, TypeError, RuntimeError) as error:
        raise ValueError(f"the weights in {path} do not fit the network it describes") from error
