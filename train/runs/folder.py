"""A run folder. The checkpoint is its one source of truth; the other files are made from it."""

import contextlib
import csv
import importlib.metadata
import io
import json
import platform
import shutil
import sys
import warnings
from pathlib import Path
from typing import Any

from torch.utils.tensorboard.writer import SummaryWriter

from ... import __version__
from ...agents.loading import RUN_WEIGHTS
from ...agents.neural import weights
from ..configs.config import RECORD, TrainConfig, read_settings, stored_settings
from ..configs.migrations import FORMAT_VERSION, migrate_checkpoint
from ..io import plots
from ..io.files import PARTIAL, locked, write_atomically
from ..io.tables import shell_line
from ..learning.learner import Metrics
from .trainer import Checkpoint, first_checkpoint

BEST, LATEST = RUN_WEIGHTS
CHECKPOINT, CONFIG, SAVED = "checkpoint.safetensors", "config.toml", "steps-{}.safetensors"
PROGRESS, CURVE, TENSORBOARD, _LOCK = "progress.csv", "curve.png", "tensorboard", ".lock"
_PACKAGES = ("numpy", "numba", "gymnasium", "torch")
_ORIGIN = ("track", "trained_on_test_deals", "trained_on", "network")  # in weights files too
_HEADER = (*_ORIGIN, "baselines", "history", "best_row")
_MACHINE = ("device", "threads")  # the settings that may change at a resume


class RunFolder:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)

    @property
    def begun(self) -> bool:
        return (self.path / RECORD).exists()

    def check(self, config: TrainConfig, resuming: bool, overwrite: bool) -> None:
        """Refuse a folder that is taken, or a run with other settings, but for being shorter."""
        if resuming:
            began = self.config().settings()
            for name, value in config.settings().items():
                old = began.get(name)
                if old != value and name not in _MACHINE and not (name == "steps" and value > old):
                    raise ValueError(f"the run in {self.path} has {name} = {old}, not {value}")
            stated = read_settings(self.path / CONFIG) if (self.path / CONFIG).exists() else {}
            if edits := [name for name, value in stated.items() if value != began.get(name)]:
                raise ValueError(
                    f"{self.path / CONFIG} was edited ({', '.join(edits)}): undo that, since a run "
                    "keeps its settings. --steps makes it longer; --init starts a new run from it"
                )
        elif self.path.exists() and not self.path.is_dir():
            raise ValueError(f"{self.path} is a file, and a run needs a folder")
        elif not self.begun and set(self.path.glob("*")) - self._leftovers():
            raise ValueError(f"{self.path} holds other files; choose an empty or a new folder")
        elif self.begun and not overwrite:
            raise ValueError(f"{self.path} holds a run already; pass --resume or --overwrite")

    def _leftovers(self) -> set[Path]:
        """What a start leaves behind if it is killed before its record is whole."""
        return {self.path / _LOCK, *self.path.glob(f".{RECORD}.*{PARTIAL}")}

    def config(self) -> TrainConfig:
        """The stored settings. They may name a user's code, which is not imported yet."""
        path = self.path / RECORD
        if not path.is_file():
            raise ValueError(f"there is no run in {self.path}: it has no {RECORD}")
        try:
            return _stored_config(json.loads(path.read_bytes()))
        except (ValueError, KeyError, TypeError) as error:
            raise ValueError(f"cannot read {path}: {error}") from error

    def load(self) -> Checkpoint | None:
        path = self.path / CHECKPOINT
        if not path.exists():
            if (self.path / LATEST).exists():
                raise ValueError(f"{path} is missing, and starting over would replace the weights")
            return None
        tensors, header = migrate_checkpoint(*weights.unpack("checkpoint", path))
        config = self.config()
        changeable = {name: config.values[name] for name in ("steps", *_MACHINE)}
        if _stored_config(header).replace(**changeable) != config:
            raise ValueError(f"{path} belongs to another run: its settings differ from {RECORD}")
        return Checkpoint(**{key: header[key] for key in _HEADER}, tensors=weights.nested(tensors))

    def outcome(self) -> dict[str, Any]:
        """The headline metrics of a run that has a checkpoint."""
        checkpoint = self.load()
        assert checkpoint is not None
        return {
            "run": str(self.path),
            "track": checkpoint.track,
            "steps": checkpoint.steps,
            "seconds": checkpoint.history[-1]["seconds"],
            "validation": checkpoint.history[checkpoint.best_row].get("validation"),
            "baselines": checkpoint.baselines,
        }


class RunWriter(contextlib.ExitStack):
    """Writes a run into its folder, and holds the folder's lock until it is closed.

    No file is touched until the first update is logged, so a run that fails at once replaces none.
    `start` is the checkpoint to go on from.
    """

    def __init__(self, config: TrainConfig, path: Path, resuming: bool, overwrite: bool) -> None:
        super().__init__()
        self.config, self.path, self._folder = config, path, RunFolder(path)
        self._new, self._overwrite = not resuming, overwrite
        self._log: Any = None
        self._folder.check(config, resuming, overwrite)
        if resuming:
            self._lock()
        try:
            self.start = (resuming and self._folder.load()) or first_checkpoint(config)
        except BaseException:
            self.close()
            raise

    def log(self, metrics: Metrics) -> None:
        log = self._log or self.open()
        for name in metrics.keys() - {"steps", "time"}:
            log.add_scalar(name, metrics[name], metrics["steps"], metrics["time"])

    def open(self) -> Any:
        """Make the files match `start`, and return the TensorBoard log."""
        if self._new:
            self._lock()
            self._folder.check(self.config, False, self._overwrite)
            saved = (each.name for each in self.path.glob(SAVED.format("*")))
            for name in (BEST, LATEST, *saved, CHECKPOINT, PROGRESS, CURVE):
                (self.path / name).unlink(missing_ok=True)
            shutil.rmtree(self.path / TENSORBOARD, ignore_errors=True)
        if self._new or self.config != self._folder.config():
            (self.path / CONFIG).unlink(missing_ok=True)  # so that the two never disagree
            versions = {name: importlib.metadata.version(name) for name in _PACKAGES}
            versions |= {"python": platform.python_version(), "platform": platform.platform()}
            record = {
                "format": FORMAT_VERSION,
                "settings": self.config.settings(),
                "command": shell_line([Path(sys.argv[0]).name, *sys.argv[1:]]),
                "versions": {"pilegym": __version__} | versions,
            }
            write_atomically(self.path / RECORD, json.dumps(record, indent=2) + "\n")
        if not (self.path / CONFIG).exists():
            write_atomically(self.path / CONFIG, self.config.to_toml())
        writer: Any = SummaryWriter
        self._log = self.push(writer(self.path / TENSORBOARD, purge_step=self.start.steps + 1))
        self.save(self.start)  # the weights of `init` too, whose source may change
        return self._log

    def save(self, checkpoint: Checkpoint) -> None:
        """The checkpoint is written after all that cannot be made from it."""
        self._log.flush()
        for wanted, (steps, tensors) in checkpoint.saved.items():
            self._write_weights(SAVED.format(wanted), tensors, checkpoint, {"steps": steps})
        tensors = {name: each.clone() for name, each in weights.flat(checkpoint.tensors).items()}
        header = {key: getattr(checkpoint, key) for key in _HEADER}
        header |= {"format": FORMAT_VERSION, "settings": self.config.settings()}
        content = weights.pack("checkpoint", tensors, header)
        if checkpoint.steps < self.config.run.total_steps:  # the next one makes up for it
            self._replace(CHECKPOINT, content)
        else:
            write_atomically(self.path / CHECKPOINT, content)
        self.publish(checkpoint)

    def publish(self, checkpoint: Checkpoint) -> None:
        """Write the files that people read."""
        if not (history := checkpoint.history):
            return
        best = history[checkpoint.best_row]
        self._write_weights(LATEST, checkpoint.tensors["latest"], checkpoint, history[-1])
        self._write_weights(BEST, checkpoint.tensors["best"], checkpoint, best)
        table = io.StringIO()
        columns = {name: 0 for row in history for name in row}
        writer = csv.DictWriter(table, columns, lineterminator="\n")
        writer.writeheader()
        writer.writerows(history)
        self._replace(PROGRESS, table.getvalue())
        if "validation" in best:
            figure = plots.learning_curve(history, checkpoint.baselines)
            self._replace(CURVE, plots.as_bytes(figure, "png"))

    def _lock(self) -> None:
        busy = f"another process is training in {self.path}"
        self.enter_context(locked(self.path / _LOCK, busy))
        for partial in self.path.rglob(f".*{PARTIAL}"):
            partial.unlink()

    def _write_weights(
        self, name: str, tensors: weights.Tensors, checkpoint: Checkpoint, row: Metrics
    ) -> None:
        header: dict[str, Any] = {
            "game": self.config.env.game.name,
            "env_id": self.config.env.id,
            "settings": self.config.settings(),
            "total_steps": self.config.run.total_steps,
            **{key: getattr(checkpoint, key) for key in _ORIGIN},
            **{k: row[k] for k in ("steps", "seconds", "cpu_seconds", "validation") if k in row},
        }
        self._replace(name, weights.pack("weights", tensors, header))

    def _replace(self, name: str, content: bytes | str) -> None:
        try:
            write_atomically(self.path / name, content)
        except PermissionError:  # on Windows, while another program has the file open
            warnings.warn(
                f"{self.path / name} is in use: the next checkpoint or --resume will update it",
                stacklevel=2,
            )


def _stored_config(header: dict[str, Any]) -> TrainConfig:
    settings = stored_settings(header["settings"], header["format"])
    return TrainConfig(settings["game"], values=settings)
