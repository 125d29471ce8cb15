"""A run folder. The checkpoint is its one source of truth; the other files are made from it."""

import contextlib
import csv
import dataclasses
import importlib.metadata
import io
import json
import platform
import shutil
import sys
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import filelock

from ...agents.loading import RUN_WEIGHTS
from ...agents.neural import weights
from ...agents.neural.weights import Tensors
from ..algorithms import ALGORITHMS
from ..config import TrainConfig, read_settings
from ..io import plots
from ..io.files import PARTIAL, write_atomically
from ..io.shell import shell_line
from .events import EventLog

FORMAT_VERSION = 2
BEST, LATEST = RUN_WEIGHTS
CHECKPOINT, CONFIG, RECORD = "checkpoint.safetensors", "config.toml", "run.json"
PROGRESS, CURVE, TENSORBOARD, _LOCK = "progress.csv", "curve.png", "tensorboard", ".lock"
_PACKAGES = ("pilegym", "numpy", "numba", "gymnasium", "torch", "stable-baselines3", "sb3-contrib")
_DESCRIBED = ("settings", "network", "baselines", "track", "history")  # in a checkpoint's header
_TENSORS = ("latest", "best", "unaveraged", "optimizer", "state")


@dataclass
class Checkpoint:
    settings: dict[str, Any]
    network: dict[str, Any]  # how to rebuild it
    baselines: dict[str, float]  # their validation scores
    track: str
    history: list[dict[str, float]] = field(default_factory=list)  # a row per checkpoint
    latest: Tensors = field(default_factory=dict)
    best: Tensors = field(default_factory=dict)
    unaveraged: Tensors = field(default_factory=dict)  # if `latest` is a running mean
    optimizer: Tensors = field(default_factory=dict)
    state: Tensors = field(default_factory=dict)  # the algorithm's own

    @property
    def steps(self) -> int:
        return int(self.history[-1]["steps"]) if self.history else 0

    @property
    def best_row(self) -> dict[str, float]:
        if ALGORITHMS[self.settings.get("algorithm", "ppo")].keeps_last:
            return self.history[-1]
        return max(reversed(self.history), key=lambda row: row["validation"])

    def describe(self, total_steps: int) -> str:
        score = self.history[-1]["validation"]
        return f"{self.steps:,} of {total_steps:,} steps, validation {score:.3f}"


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.events = EventLog(path / TENSORBOARD)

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
        self._write_settings(config)

    def _write_settings(self, config: TrainConfig) -> None:
        record = {
            "format": FORMAT_VERSION,
            "settings": config.settings(),
            "command": shell_line([Path(sys.argv[0]).name, *sys.argv[1:]]),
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
            return TrainConfig(**weights.as_stored(record["settings"], record["format"]))
        except (ValueError, KeyError, TypeError) as error:
            raise ValueError(f"cannot read {path}: {error}") from error

    def check_same(self, config: TrainConfig) -> None:
        """A run resumes with the settings that it began with, though it may get longer."""
        began = self.config().settings()
        for name, value in config.settings().items():
            if began.get(name) != value and not (name == "steps" and value > began[name]):
                raise ValueError(
                    f"the run in {self.path} has {name} = {began.get(name)}, not {value}"
                )

    def reopen(self, config: TrainConfig) -> Checkpoint | None:
        """The checkpoint from which to go on with `config`. The other files are made to match."""
        self.check_same(config)
        self._warn_of_edits()
        checkpoint = self.load()
        if config.steps != self.config().steps:
            self._write_settings(config)
        self.events.drop_after(checkpoint.steps if checkpoint else 0)
        if checkpoint is not None:
            checkpoint.settings = config.settings()
            self.publish(checkpoint)
        return checkpoint

    def _warn_of_edits(self) -> None:
        path, began = self.path / CONFIG, self.config().settings()
        try:
            edits = [k for k, value in read_settings(path).items() if value != began.get(k)]
        except FileNotFoundError:
            edits = []
        except ValueError:
            edits = ["its text"]
        if edits:
            warnings.warn(
                f"the edits to {path} are ignored ({', '.join(edits)}): a run keeps the settings "
                "that it began with. --steps makes it longer, and --init starts a new run from it",
                stacklevel=2,
            )

    def load(self) -> Checkpoint | None:
        path = self.path / CHECKPOINT
        if not path.exists():
            if (self.path / LATEST).exists():
                raise ValueError(f"{path} is missing, and starting over would replace the weights")
            return None
        tensors, header = weights.unpack("checkpoint", path)
        config = self.config()
        stored = TrainConfig(**weights.as_stored(header["settings"], header["format"]))
        if dataclasses.replace(stored, steps=config.steps) != config:
            raise ValueError(f"{path} belongs to another run: its settings differ from {RECORD}")
        header["track"] = weights.track_of(header)
        parts = weights.nested(tensors)
        named: dict[str, Any] = {part: parts.pop(part, {}) for part in _TENSORS}
        named["state"] |= weights.flat(parts)  # format 1 had the pool at the top
        if not weights.all_finite(named["latest"].values()):
            raise ValueError(f"{path} is damaged: its weights are not all finite")
        return Checkpoint(**{key: header[key] for key in _DESCRIBED}, **named)

    def outcome(self) -> dict[str, Any]:
        """The headline figures of a run that has a checkpoint."""
        checkpoint = self.load()
        assert checkpoint is not None
        return {
            "run": str(self.path),
            "track": checkpoint.track,
            "steps": checkpoint.steps,
            "seconds": checkpoint.history[-1]["seconds"],
            "validation": checkpoint.best_row["validation"],
            "baselines": checkpoint.baselines,
        }

    def save(self, checkpoint: Checkpoint) -> None:
        parts = {part: getattr(checkpoint, part) for part in _TENSORS}
        tensors = {name: tensor.clone() for name, tensor in weights.flat(parts).items()}
        header = {key: getattr(checkpoint, key) for key in _DESCRIBED}
        write_atomically(self.path / CHECKPOINT, weights.pack("checkpoint", tensors, header))
        self.publish(checkpoint)

    def publish(self, checkpoint: Checkpoint) -> None:
        """Write the files that people read."""
        if not (history := checkpoint.history):
            return
        for name, tensors, row in (
            (LATEST, checkpoint.latest, history[-1]),
            (BEST, checkpoint.best, checkpoint.best_row),
        ):
            description = {
                "game": checkpoint.settings["game"],
                "network": checkpoint.network,
                "settings": checkpoint.settings,
                "track": checkpoint.track,
                **{key: row[key] for key in ("steps", "seconds", "cpu_seconds", "validation")},
            }
            write_atomically(self.path / name, weights.pack("weights", tensors, description))
        table = io.StringIO()
        writer = csv.DictWriter(
            table, {name: 0 for row in history for name in row}, lineterminator="\n"
        )
        writer.writeheader()
        writer.writerows(history)
        for row in history:
            self.events.add_checkpoint(row)
        curve = plots.learning_curves(
            {checkpoint.settings.get("algorithm", "ppo"): history}, checkpoint.baselines
        )
        for name, content in ((PROGRESS, table.getvalue()), (CURVE, plots.as_bytes(curve, "png"))):
            try:
                write_atomically(self.path / name, content)
            except PermissionError:  # on Windows, while another program has the file open
                warnings.warn(f"{self.path / name} is in use, and was not updated", stacklevel=2)
