"""Pile-On in each render mode. Pillow and Rich load only when their mode is asked for."""

from ...core.arrays import Array, State
from . import text


def render(game: State, mode: str, layout: str) -> str | Array:
    if mode == "rgb_array":
        from . import picture

        return picture.draw(game, layout)
    if mode == "human":
        return text.draw_in_colour(game, layout)
    return text.draw(game, layout)
