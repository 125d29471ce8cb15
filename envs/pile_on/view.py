"""Pile-On in each render mode."""

from ..arrays import Array, Record
from . import text


def render(game: Record, mode: str, layout: str) -> str | Array:
    return text.draw(game, layout)
