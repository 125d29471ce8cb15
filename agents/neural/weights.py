"""Weights files: safetensors, with a JSON description in the header. No pickle is involved."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
import torch
from torch import Tensor

from ...envs.core import checks
from ...envs.games import Game
from .agent import NetworkAgent
from .registry import build_network

FORMAT_VERSION = 2
# A run with any of these was helped by the solver. Weights of format 1 name no track.
SOLVER_SETTINGS = ("verdict_weight", "early_end_share", "retry_share")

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


def all_finite(tensors: Iterable[Tensor]) -> bool:
    return all(each.isfinite().all() for each in tensors)


def track_of(header: Mapping[str, Any]) -> str:
    """The track of the weights or the checkpoint that has this header."""
    if "track" in header:
        return checks.one_of("the track", header["track"], ("reward", "taught", "undeclared"))
    if "settings" not in header:
        return "undeclared"
    settings = as_stored(header["settings"], header["format"])
    return "taught" if any(map(settings.get, SOLVER_SETTINGS)) else "reward"


def as_stored(settings: Mapping[str, Any], version: int) -> dict[str, Any]:
    """The settings that a run of some format really had."""
    ignored = version == 1 and settings.get("policy") == "mlp" and "verdict_weight" in settings
    return {**settings, **({"verdict_weight": 0.0} if ignored else {})}


def pack(kind: str, tensors: Mapping[str, Tensor], description: Mapping[str, Any]) -> bytes:
    """The bytes of a file of some `kind`, such as "weights" or "checkpoint"."""
    plain = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    if kind == "weights" and not all_finite(plain.values()):
        raise ValueError("weights that are not finite are never saved")
    header = {"kind": kind, "format": FORMAT_VERSION, **description, "sha256": _digest(plain)}
    return safetensors.torch.save(plain, {"pilegym": json.dumps(header)})


def unpack(kind: str, path: Path, bare: bool = False) -> tuple[Tensors, dict[str, Any]]:
    """The tensors and the header of a file of this format or any earlier one.

    With `bare`, a safetensors file that has no header of ours is read too.
    """
    try:
        with safetensors.safe_open(path, "pt") as file:
            metadata = file.metadata() or {}
            # Copies, so that nothing keeps the file mapped while a run replaces it.
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
        header = dict(json.loads(metadata.get("pilegym", "{}")))
    except (safetensors.SafetensorError, ValueError, TypeError) as error:
        raise ValueError(f"{path} is damaged, or is no safetensors file: {error}") from None
    if kind == "weights" and not all_finite(tensors.values()):
        raise ValueError(f"{path} is damaged: its weights are not all finite")
    if bare and not header:
        return tensors, header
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
    agent = NetworkAgent(
        game,
        module.eval(),
        seed,
        deterministic=deterministic and not network.get("samples", False),
        useful_only=network.get("useful_only", False),
        observation_size=network.get("inputs"),
    )
    agent.form = network.get("form", module.form)
    return agent


def load_agent(
    game: Game, path: Path, seed: int | None = None, deterministic: bool = True, trust: bool = False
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
        agent = build_agent(game, tensors, header["network"], seed, deterministic)
        agent.track = track_of(header)
    except (KeyError, TypeError, AttributeError, RuntimeError) as error:
        raise ValueError(f"the weights in {path} do not fit the network it describes") from error
    return agent
