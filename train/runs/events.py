"""A run's TensorBoard log. Each stage has its own files, so one that is redone leaves no trace."""

import io
import time
from collections.abc import Mapping
from pathlib import Path

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from ..io.files import write_atomically

_OF_CHECKPOINTS = ("steps", "time", "validation", "seconds", "cpu_seconds")


class EventLog:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def add_update(self, stage_start: int, figures: Mapping[str, float]) -> None:
        self.folder.mkdir(exist_ok=True)
        with self._file(stage_start + 1).open("ab") as file:
            file.write(_record(figures))

    def add_checkpoint(self, row: Mapping[str, float]) -> None:
        if not (path := self._file(int(row["steps"]))).exists():
            write_atomically(path, _record({name: row[name] for name in _OF_CHECKPOINTS}))

    def drop_after(self, steps: int) -> None:
        for path in self.folder.glob("events.out.tfevents.*.pilegym"):
            if path.name > self._file(steps).name:
                path.unlink()

    def _file(self, steps: int) -> Path:
        return self.folder / f"events.out.tfevents.{steps:012d}.pilegym"  # read in this order


def _record(figures: Mapping[str, float]) -> bytes:
    tags = [name for name in figures if name not in ("steps", "time")]
    summary = Summary(value=[Summary.Value(tag=tag, simple_value=figures[tag]) for tag in tags])
    when = figures.get("time") or time.time()
    stream = io.BytesIO()
    event = Event(wall_time=when, step=int(figures["steps"]), summary=summary)
    RecordWriter(stream).write(event.SerializeToString())
    return stream.getvalue()
