"""Steal the Pile in each render mode."""

from ..arrays import Array, Record
from . import text


def render(game: Record, mode: str, viewer: int | None) -> str | Array:
    """The table as `viewer` sees it, or with all hands open."""
    return text.draw(game, viewer)
