"""The render modes that all envs share."""

from collections.abc import Callable
from typing import Any

import gymnasium

from . import checks
from .arrays import Array

METADATA: dict[str, Any] = {"render_modes": ["human", "ansi", "rgb_array"], "render_fps": 2}


def check_render_mode(mode: str | None) -> str | None:
    return checks.one_of("render_mode", mode, (None, *METADATA["render_modes"]))


def present(draw: Callable[[str], str | Array], mode: str | None) -> str | Array | None:
    """What `render()` returns in `mode`, given a function that draws the game in a mode."""
    if mode is None:
        gymnasium.logger.warn("render() draws nothing unless the env is made with a render_mode")
        return None
    if mode != "human":
        return draw(mode)
    from . import colour

    # Each table goes under the last, so that nothing else that was printed is wiped out.
    colour.show(f"\n{draw(mode)}")
    colour.pause(1 / METADATA["render_fps"])
    return None
