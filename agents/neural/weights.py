"""Weights files and checkpoints: safetensors with a JSON header. No pickle is involved.

| format | adds |
|---|---|
| 1 | `kind`, `game`, `network`, `settings` and `sha256` |
| 2 | `track`, and the network's `version` |
| 3 | `env_id`, `trained_on_test_deals`, the track "raw", and buffers that are not persistent |
| 4 | `trained_on`, and the `dtype` of the network's observations |
"""

import hashlib
import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
import torch
from torch import Tensor, nn

from ...envs.core import checks

FORMAT_VERSION = 4
SOLVER_SETTINGS = ("verdict_weight", "early_end_share", "retry_share")  # any makes a run "taught"

Tensors = dict[str, Tensor]


def tensors_of(module: nn.Module) -> Tensors:
    """A copy of the state dict on the CPU, with the buffers that are not persistent too."""
    tensors = dict(module.named_buffers()) | module.state_dict()
    return {name: tensor.detach().cpu().clone() for name, tensor in tensors.items()}


@torch.no_grad()
def load_tensors(module: nn.Module, tensors: Mapping[str, Tensor]) -> None:
    """Undo `tensors_of`. A plain state dict will do too."""
    extra = dict(module.named_buffers()).keys() - module.state_dict().keys()
    module.load_state_dict({name: each for name, each in tensors.items() if name not in extra})
    for name in extra & tensors.keys():
        owner, _, attribute = name.rpartition(".")
        buffer = tensors[name].to(module.get_buffer(name).device, copy=True)
        setattr(module.get_submodule(owner), attribute, buffer)


def flat(parts: Mapping[str, Tensors]) -> Tensors:
    """Several sets of tensors as one, with names such as `part/name`."""
    return {f"{part}/{name}": t for part in parts for name, t in parts[part].items()}


def nested(tensors: Tensors) -> dict[str, Tensors]:
    """Undo `flat`."""
    parts: dict[str, Tensors] = {}
    for path, tensor in tensors.items():
        part, _, name = path.partition("/")
        parts.setdefault(part, {})[name] = tensor
    return parts


def all_finite(tensors: Iterable[Tensor]) -> bool:
    return all(each.isfinite().all() for each in tensors)


def pack(kind: str, tensors: Mapping[str, Tensor], header: Mapping[str, Any]) -> bytes:
    """The bytes of a file of some `kind`, "weights" or "checkpoint"."""
    plain = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    if kind == "weights" and any(each.isnan().any() for each in plain.values()):
        raise ValueError("weights that are not finite are never saved")
    header = {"kind": kind, "format": FORMAT_VERSION, **header, "sha256": _checksum(plain)}
    return safetensors.torch.save(plain, {"pilegym": json.dumps(header)})


def unpack(kind: str, path: Path, bare: bool = False) -> tuple[Tensors, dict[str, Any]]:
    """The tensors of a file of any format so far, and its header with today's keys.

    With `bare`, a safetensors file that has no header of ours is read too, and gives an empty one.
    """
    try:
        with safetensors.safe_open(path, "pt") as file:
            metadata = file.metadata() or {}
            # Copies, so that nothing keeps the file mapped while a run replaces it.
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
        header = dict(json.loads(metadata.get("pilegym", "{}")))
    except (safetensors.SafetensorError, ValueError, TypeError) as error:
        raise ValueError(f"{path} is damaged, or is no safetensors file: {error}") from None
    if kind == "weights" and any(each.isnan().any() for each in tensors.values()):
        raise ValueError(f"{path} is damaged: its weights are not all finite")
    if bare and not header:
        return tensors, header
    if header.get("kind") != kind:
        raise ValueError(f"{path} is not a {kind} file of pilegym")
    if header.get("format") not in range(1, FORMAT_VERSION + 1):
        raise ValueError(f"{path} has format {header.get('format')}, which needs a newer pilegym")
    if header.get("sha256") != _checksum(tensors):
        raise ValueError(f"{path} is damaged: its contents do not match their checksum")
    try:
        return tensors, _migrated(header)
    except (TypeError, ValueError, AttributeError) as error:
        raise ValueError(f"{path} has a damaged header: {error}") from None


def _migrated(header: dict[str, Any]) -> dict[str, Any]:
    """Fill in what the earlier formats lack. `format` and `settings` stay as they were stored."""
    settings = header.get("settings", {})
    ignored = {"verdict_weight"} if settings.get("policy") == "mlp" else set()  # by format 1
    taught = any(settings.get(name) for name in set(SOLVER_SETTINGS) - ignored)
    track = header.get("track", "taught" if taught else "reward" if settings else "undeclared")
    header["track"] = checks.one_of("the track", track, ("raw", "reward", "taught", "undeclared"))
    flag = header.get("trained_on_test_deals", False)
    header["trained_on_test_deals"] = checks.flag("trained_on_test_deals", flag)
    if header["format"] < 4 and settings.get("game", "").startswith(("pile-on", "PileOn")):
        table = {"ranks": settings.get("ranks", 13), "spaces": settings.get("spaces", 2)}
        # Only the suite's two small tables held deals out, and only the suite's own.
        small = header["format"] == 3 and tuple(table.values()) in ((4, 1), (6, 1))
        header["trained_on"] = [table | {"solvable_only": small, "hold_out": small}]
    header["trained_on"] = [dict(options) for options in header.get("trained_on", [])]
    if "network" in header:
        header["network"] = {"version": 1, "seed": settings.get("seed", 0), **header["network"]}
    return header


def _checksum(tensors: Mapping[str, Tensor]) -> str:
    total = hashlib.sha256()
    for name in sorted(tensors):
        total.update(name.encode())
        total.update(tensors[name].reshape(-1).view(torch.uint8).numpy().tobytes())
    return total.hexdigest()
