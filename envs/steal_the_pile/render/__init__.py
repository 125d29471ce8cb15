"""Steal the Pile in each render mode. Pillow and Rich load only when their mode is asked for."""

from ...core.arrays import Array, State
from . import text
from .scene import scene_of


def render(game: State, mode: str, viewer: int | None) -> str | Array:
    """The table as `viewer` sees it, or with all hands open."""
    if mode == "rgb_array":
        from . import picture

        return picture.draw(scene_of(game, viewer), viewer or 0)
    if mode == "human":
        return text.draw_in_colour(scene_of(game, viewer))
    return text.draw(game, viewer)
