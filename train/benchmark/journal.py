"""The finished games of an evaluation, kept on disk so that it can go on after an interruption.

A journal is JSON Lines: the evaluation's settings, and then a line for each part that was played.
"""

import contextlib
import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import filelock
import numpy as np

from ..io.files import write_atomically
from ..tasks.base import Columns

FORMAT_VERSION = 1
Pairing = tuple[str, str | None]  # an agent's name and its opponent's


class Journal:
    """Holds the parts in memory, and with a path on disk too."""

    def __init__(self, settings: Mapping[str, Any]) -> None:
        self.parts: dict[Pairing, list[Columns]] = {}
        self._header = {"journal": FORMAT_VERSION, **settings}
        self._path: Path | None = None

    @contextlib.contextmanager
    def kept_in(self, path: Path) -> Iterator[None]:
        """Take up the games that `path` holds, or begin it with those that were played so far."""
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            lock = filelock.FileLock(path.with_name(f".{path.name}.lock")).acquire(timeout=0)
        except filelock.Timeout:
            raise ValueError(f"another evaluation is writing to {path}") from None
        with lock:
            if path.exists() and path.stat().st_size:
                self._read(path)
            lines = [_line(key, part) for key, parts in self.parts.items() for part in parts]
            write_atomically(path, "".join([json.dumps(self._header), "\n", *lines]))
            self._path = path
            yield

    def add(self, pairing: Pairing, part: Columns) -> None:
        self.parts.setdefault(pairing, []).append(part)
        if self._path is not None:
            with self._path.open("a", encoding="utf-8") as file:
                file.write(_line(pairing, part))
                file.flush()
                os.fsync(file.fileno())

    def _read(self, path: Path) -> None:
        *whole, _torn = path.read_bytes().split(b"\n")  # a crash may have cut the last line short
        try:
            header, *entries = [json.loads(line) for line in whole if line.strip()]
            version = header.pop("journal") + 0
            parts = [
                (tuple(entry["pairing"]), {k: np.array(*v) for k, v in entry["columns"].items()})
                for entry in entries
            ]
        except (ValueError, KeyError, TypeError, AttributeError):
            raise ValueError(f"{path} is damaged, or is no journal of an evaluation") from None
        if version > FORMAT_VERSION:
            raise ValueError(f"{path} has format {version}, which needs a newer pilegym")
        for name, value in header.items():
            if value != self._header.get(name):
                raise ValueError(f"{path} has {name} = {value}, not {self._header.get(name)}")
        for pairing, part in parts:
            self.parts.setdefault(pairing, []).append(part)


def _line(pairing: Pairing, part: Columns) -> str:
    columns = {name: [column.tolist(), column.dtype.str] for name, column in part.items()}
    return json.dumps({"pairing": pairing, "columns": columns}) + "\n"
