"""One recorded game, position by position: for the terminal, or as an animated GIF."""

import io
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from PIL import Image

from ...envs.core import checks
from ...envs.core.arrays import Array, raw
from ...envs.drawing.canvas import CAPTION, MARK, Canvas
from ..games.deal_sets import MAX_DEAL
from ..games.task import Options, Task, as_matrix
from ..io.files import write_atomically
from ..io.tables import printable
from .replays import replay

_ROUNDING = 0.0051  # a spreadsheet may save a win share with two decimals
_PAUSE = 3.0  # seconds on the last position, and on each that has a note
_SHORTEST = 0.02  # browsers slow down a GIF that is faster than this
_PALETTE_FRAMES = 6
_MOST_PIXELS = 2 * 10**9  # Pillow keeps all frames of a GIF in memory, in a byte a pixel


@dataclass(frozen=True)
class Recording:
    """One played game, in the least that is needed to show it again."""

    task: Task
    options: Options
    deal: int
    seat: int  # the agent's
    actions: tuple[int, ...]  # the legal ones, of all seats
    forfeited: bool  # whether an illegal one followed them
    agent: str
    opponent: str | None = None
    row: int | None = None  # in the file that it was read from
    claims: Mapping[str, float] = field(default_factory=dict, compare=False)  # columns of that file


class Playback:
    """Every position of a recorded game, with notes on the moves that decided it."""

    def __init__(self, recording: Recording, flags: Options | None = None) -> None:
        task, options = recording.task, recording.options
        players = task.seats(options)
        seat = checks.whole_number("seat", recording.seat, 0, players - 1)
        deal = checks.whole_number("deal", recording.deal, 1, MAX_DEAL)
        positions: list[Array] = []
        game, forfeited = np.array([deal * players + seat]), np.array([recording.forfeited])
        moves = as_matrix(recording.actions, [len(recording.actions)])
        columns, *_, faults = replay(task, options, game, moves, forfeited, positions=positions)
        contradictions = [
            f"the file has {name} = {claim:g}, and its moves give {columns[name][0]:g}"
            for name, claim in recording.claims.items()
            if name in columns and not abs(columns[name][0] - claim) < _ROUNDING
        ]
        for fault in (*faults.values(), *contradictions):
            raise ValueError(f"row {recording.row}, deal {deal}, is damaged: {fault}")
        games = np.concatenate(list(map(raw, positions))).view(positions[0].dtype)
        self._engine = task.deal(*np.divmod(game, players), [0], (), options).holding(games)
        self._task, self._seat, self._flags, self.length = task, seat, flags or {}, len(games)
        self.notes, self.closing = task.comment(games, seat, columns["score"][0])
        place = f"Deal {deal}" if recording.row is None else f"Row {recording.row}, deal {deal}"
        against = f" as player_{seat} against {recording.opponent}" if players > 1 else ""
        self.title = printable(f"{place}: {recording.agent}{against}")

    def draw(self, position: int, mode: str) -> str | Array:
        return self._task.draw(self._engine, position, mode, self._seat, self._flags)

    def write_gif(self, path: Path, delay: float) -> None:
        """`delay` is the seconds for each move."""
        notes, positions = self.notes | {self.length - 1: self.closing}, range(self.length)

        def frame(position: int) -> Array:
            table = np.asarray(self.draw(position, "rgb_array"))
            canvas = Canvas(table.shape[1], table.shape[0] + CAPTION)
            heading = canvas.height - table.shape[0]
            canvas.strip(0, heading, self.title, notes.get(position, ""), MARK)
            canvas.picture(0, heading, table)
            return canvas.pixels()

        # One palette for all, so that each frame after the first is stored as its changes alone
        spread = np.linspace(0, self.length - 1, _PALETTE_FRAMES, dtype=int).tolist()
        sample = Image.fromarray(np.concatenate(list(map(frame, spread))))
        if sample.width * sample.height // _PALETTE_FRAMES * self.length > _MOST_PIXELS:
            raise ValueError(
                f"{self.length - 1:,} moves on a table of this size are too many for a GIF; "
                "leave --gif out to watch them"
            )
        palette = sample.quantize(method=Image.Quantize.FASTOCTREE)
        frames = (
            Image.fromarray(frame(each)).quantize(palette=palette, dither=Image.Dither.NONE)
            for each in positions
        )
        times = [round(1000 * max(delay, _PAUSE if at in notes else _SHORTEST)) for at in positions]
        data = io.BytesIO()
        next(frames).save(data, "GIF", save_all=True, append_images=frames, duration=times, loop=0)
        write_atomically(path, data.getvalue())
