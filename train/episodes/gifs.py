"""A replay as an animated GIF."""

import io
from pathlib import Path

import numpy as np
from PIL import Image

from ...envs.core.arrays import Array
from ...envs.drawing.canvas import CAPTION, MARK, Canvas
from ..io.files import write_atomically
from .replays import Film

_PAUSE = 3.0  # seconds on the last position, and on each that has a note
_SHORTEST = 0.02  # browsers slow down a GIF that is faster than this
_PALETTE_FRAMES = 6


def write_gif(film: Film, path: Path, delay: float) -> None:
    """Save the replay, with `delay` seconds for each move."""
    last = film.length - 1
    notes = film.notes | {last: film.closing}
    # One palette for all, so that each frame after the first is stored as its changes alone
    spread = np.linspace(0, last, _PALETTE_FRAMES, dtype=int).tolist()
    sample = np.concatenate([_frame(film, index, notes) for index in spread])
    palette = Image.fromarray(sample).quantize(method=Image.Quantize.FASTOCTREE)
    first, *rest = (
        Image.fromarray(_frame(film, index, notes)).quantize(
            palette=palette, dither=Image.Dither.NONE
        )
        for index in range(last + 1)
    )
    seconds = [max(delay, _PAUSE if index in notes else _SHORTEST) for index in range(last + 1)]
    durations = [round(1000 * each) for each in seconds]
    data = io.BytesIO()
    first.save(data, "GIF", save_all=True, append_images=rest, duration=durations, loop=0)
    write_atomically(path, data.getvalue())


def _frame(film: Film, index: int, notes: dict[int, str]) -> Array:
    table = np.asarray(film.draw(index, "rgb_array"))
    canvas = Canvas(table.shape[1], table.shape[0] + CAPTION)
    heading = canvas.height - table.shape[0]
    canvas.strip(0, heading, film.title, notes.get(index, ""), MARK)
    canvas.picture(0, heading, table)
    return canvas.pixels()
