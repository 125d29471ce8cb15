"""Training, evaluation and reports. Names load on demand, so that evaluation needs no torch."""

from typing import Any

import lazy_loader

from ..agents.extras import require_extra

_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> Any:
    try:
        return _load(name)
    except ImportError:
        require_extra("train", f"pilegym.train.{name}")
        raise
