"""Digests of weights. What code does cannot be hashed, so it has none."""

import hashlib
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np


def digest(*parts: Any) -> str | None:
    """A SHA-256 of torch modules, arrays, numbers and names. None if any part is something else."""
    total = hashlib.sha256()
    for contents in _contents(parts):
        if contents is None:
            return None
        total.update(contents)
    return total.hexdigest()


def class_digest(cls: type) -> str:
    """The digest of a shipped agent without weights. Stored results fix its spelling."""
    return hashlib.sha256(f"{'None' * 5}{cls.__name__!r}".encode()).hexdigest()


def is_module(thing: Any) -> bool:
    """Whether it is a torch module, which is told without importing torch."""
    return hasattr(type(thing), "state_dict") and hasattr(type(thing), "modules")


def _contents(part: Any) -> Iterator[bytes | None]:
    if is_module(part) and (weights := part.state_dict()):
        layers = [type(each) for each in part.modules()]
        part = weights, [cls.__name__ for cls in layers if cls.__module__.startswith("torch.")]
    if isinstance(part, Mapping):
        part = [(str(name), value) for name, value in part.items()]
    if hasattr(part, "detach") and not part.is_quantized:
        part = part.detach().to_dense().cpu()
        part = (part.double() if part.is_floating_point() else part).numpy()
    if isinstance(part, tuple | list):
        for each in part:
            yield from _contents(each)
    elif isinstance(part, np.ndarray) and not part.dtype.hasobject:
        yield from (repr(part.shape).encode(), part.tobytes())
    else:
        yield repr(part).encode() if isinstance(part, str | int | float | type) else None
