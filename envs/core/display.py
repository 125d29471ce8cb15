"""The render modes that all envs share."""

import time
from collections.abc import Callable
from typing import Any

import gymnasium

from .arrays import Array
from .options import RENDER_MODES

METADATA: dict[str, Any] = {"render_modes": list(RENDER_MODES), "render_fps": 2}


def present(draw: Callable[[str], str | Array], mode: str | None) -> str | Array | None:
    """What `render()` returns in `mode`, given a function that draws the game in a mode."""
    if mode is None:
        gymnasium.logger.warn("render() draws nothing unless the env is made with a render_mode")
        return None
    if mode != "human":
        return draw(mode)
    from ..drawing import colour

    # Each table goes under the last, so that nothing else that was printed is wiped out.
    colour.show(f"\n{draw(mode)}")
    if colour.is_watched():
        time.sleep(1 / METADATA["render_fps"])
    return None
