"""Telling users which optional part of the package they lack."""

import importlib.util

_MODULES = {
    "torch": ("torch", "safetensors"),
    "train": ("torch", "stable_baselines3", "sb3_contrib", "safetensors", "tensorboard"),
    "report": ("matplotlib",),
    "ray": ("ray",),
    "openspiel": ("pyspiel",),
}


class MissingExtraError(ImportError):
    pass


def has_extra(extra: str) -> bool:
    return all(importlib.util.find_spec(module) is not None for module in _MODULES[extra])


def require_extra(extra: str, purpose: str) -> None:
    if not has_extra(extra):
        extra = "train" if extra == "torch" else extra  # the extra that holds both
        raise MissingExtraError(
            f'{purpose} needs the {extra} extra: run pip install ".[{extra}]" in a clone of pilegym'
        )
