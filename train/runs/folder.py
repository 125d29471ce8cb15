"""A run folder. The checkpoint is its one source of truth; the other files are made from it."""

import contextlib
import csv
import importlib.metadata
import io
import json
import platform
import shlex
import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import filelock
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from ...agents.loading import RUN_WEIGHTS
from ...agents.neural import weights
from ...agents.neural.weights import Tensors
from ..config import TrainConfig
from ..io import plots
from ..io.files import PARTIAL, write_atomically

FORMAT_VERSION = 1
BEST, LATEST = RUN_WEIGHTS
CHECKPOINT, CONFIG, RECORD = "checkpoint.safetensors", "config.toml", "run.json"
PROGRESS, CURVE, TENSORBOARD, _LOCK = "progress.csv", "curve.png", "tensorboard", ".lock"
_PACKAGES = ("pilegym", "numpy", "numba", "gymnasium", "torch", "stable-baselines3", "sb3-contrib")
_DESCRIBED = ("settings", "network", "baselines", "history")  # in a checkpoint's header
_TENSORS = ("latest", "best", "optimizer")


@dataclass
class Checkpoint:
    settings: dict[str, Any]
    network: dict[str, Any]  # how to rebuild it
    baselines: dict[str, float]  # their validation scores
    history: list[dict[str, float]] = field(default_factory=list)  # a row per checkpoint
    latest: Tensors = field(default_factory=dict)
    best: Tensors = field(default_factory=dict)
    optimizer: Tensors = field(default_factory=dict)
    state: Tensors = field(default_factory=dict)  # the algorithm's own

    @property
    def steps(self) -> int:
        return int(self.history[-1]["steps"]) if self.history else 0

    @property
    def best_row(self) -> dict[str, float]:
        return max(reversed(self.history), key=lambda row: row["validation"])

    def describe(self, total_steps: int) -> str:
        score = self.history[-1]["validation"]
        return f"{self.steps:,} of {total_steps:,} steps, validation {score:.3f}"


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Keeps a second process out. The lock ends with its process, even after `kill -9`."""
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = filelock.FileLock(self.path / _LOCK).acquire(timeout=0)
        except filelock.Timeout:
            raise ValueError(f"another process is training in {self.path}") from None
        with lock:
            for partial in self.path.rglob(f".*{PARTIAL}"):
                partial.unlink()
            yield

    def check_free(self, overwrite: bool) -> None:
        if self.path.exists() and not self.path.is_dir():
            raise ValueError(f"{self.path} is a file, and a run needs a folder")
        used = self.path.exists() and any(each.name != _LOCK for each in self.path.iterdir())
        if used and not (self.path / RECORD).exists():
            raise ValueError(f"{self.path} holds other files; choose an empty or a new folder")
        if used and not overwrite:
            raise ValueError(f"{self.path} holds a run already; pass --resume or --overwrite")

    def begin(self, config: TrainConfig) -> None:
        for name in (CHECKPOINT, BEST, LATEST, PROGRESS, CURVE):
            (self.path / name).unlink(missing_ok=True)
        shutil.rmtree(self.path / TENSORBOARD, ignore_errors=True)
        record = {
            "format": FORMAT_VERSION,
            "settings": config.settings(),
            "command": shlex.join([Path(sys.argv[0]).name, *sys.argv[1:]]),
            "versions": {name: importlib.metadata.version(name) for name in _PACKAGES}
            | {"python": platform.python_version(), "platform": platform.platform()},
        }
        write_atomically(self.path / RECORD, json.dumps(record, indent=2) + "\n")
        write_atomically(self.path / CONFIG, config.to_toml())

    def config(self) -> TrainConfig:
        path = self.path / RECORD
        if not path.is_file():
            raise ValueError(f"there is no run in {self.path}: it has no {RECORD}")
        try:
            record = json.loads(path.read_bytes())
            if record["format"] not in range(1, FORMAT_VERSION + 1):
                raise ValueError(f"its format, {record['format']}, needs a newer pilegym")
            return TrainConfig(**record["settings"])
        except (ValueError, KeyError, TypeError) as error:
            raise ValueError(f"cannot read {path}: {error}") from error

    def check_same(self, config: TrainConfig) -> None:
        """A run resumes with the settings that it began with."""
        began = self.config().settings()
        for name, value in config.settings().items():
            if began.get(name) != value:
                raise ValueError(
                    f"the run in {self.path} has {name} = {began.get(name)}, not {value}"
                )

    def load(self) -> Checkpoint | None:
        path = self.path / CHECKPOINT
        if not path.exists():
            if (self.path / LATEST).exists():
                raise ValueError(f"{path} is missing, and starting over would replace the weights")
            return None
        tensors, header = weights.unpack("checkpoint", path)
        if TrainConfig(**header["settings"]) != self.config():
            raise ValueError(f"{path} belongs to another run: its settings differ from {RECORD}")
        parts = weights.nested(tensors)
        named: dict[str, Any] = {part: parts.pop(part) for part in _TENSORS}
        state = parts.pop("state", None) or weights.flat(parts)  # format 1 had the pool at the top
        return Checkpoint(**{key: header[key] for key in _DESCRIBED}, **named, state=state)

    def outcome(self) -> dict[str, Any]:
        """The headline figures of a run that has a checkpoint."""
        checkpoint = self.load()
        assert checkpoint is not None
        return {
            "run": str(self.path),
            "steps": checkpoint.steps,
            "seconds": checkpoint.history[-1]["seconds"],
            "validation": checkpoint.best_row["validation"],
            "baselines": checkpoint.baselines,
        }

    def save(self, checkpoint: Checkpoint) -> None:
        parts = {part: getattr(checkpoint, part) for part in (*_TENSORS, "state")}
        tensors = {name: tensor.clone() for name, tensor in weights.flat(parts).items()}
        header = {key: getattr(checkpoint, key) for key in _DESCRIBED}
        write_atomically(self.path / CHECKPOINT, weights.pack("checkpoint", tensors, header))
        self.publish(checkpoint)

    def publish(self, checkpoint: Checkpoint) -> None:
        """Write the files that people read."""
        history = checkpoint.history
        for name, tensors, row in (
            (LATEST, checkpoint.latest, history[-1]),
            (BEST, checkpoint.best, checkpoint.best_row),
        ):
            description = {
                "game": checkpoint.settings["game"],
                "network": checkpoint.network,
                "settings": checkpoint.settings,
                **{key: row[key] for key in ("steps", "seconds", "cpu_seconds", "validation")},
            }
            write_atomically(self.path / name, weights.pack("weights", tensors, description))
        table = io.StringIO()
        writer = csv.DictWriter(
            table, {name: 0 for row in history for name in row}, lineterminator="\n"
        )
        writer.writeheader()
        writer.writerows(history)
        write_atomically(self.path / PROGRESS, table.getvalue())
        for row in history:
            self._write_events(row)
        curve = plots.learning_curves(
            {checkpoint.settings.get("algorithm", "ppo"): history}, checkpoint.baselines
        )
        write_atomically(self.path / CURVE, plots.as_bytes(curve, "png"))

    def _write_events(self, row: dict[str, float]) -> None:
        # A file for each checkpoint: none is ever half written, and TensorBoard reads on by itself.
        path = self.path / TENSORBOARD / f"events.out.tfevents.{int(row['steps']):012d}.pilegym"
        if path.exists():
            return
        values = [Summary.Value(tag=k, simple_value=v) for k, v in row.items() if k != "steps"]
        event = Event(wall_time=row["time"], step=int(row["steps"]), summary=Summary(value=values))
        stream = io.BytesIO()
        RecordWriter(stream).write(event.SerializeToString())
        write_atomically(path, stream.getvalue())
