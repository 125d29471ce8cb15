"""Reading, writing and locking files. A symbolic link is written through, never replaced."""

import contextlib
import logging
import os
import re
import secrets
from collections.abc import Iterable, Iterator
from pathlib import Path

import filelock

from ...envs.core.paths import user_path

PARTIAL = ".partial"
logging.getLogger("bs4").addHandler(logging.NullHandler())  # it reports an empty text as a failure


def real_path(path: Path) -> Path:
    """Unlike `Path.resolve`, this raises no RuntimeError on a loop of links."""
    return Path(os.path.realpath(path))


def write_atomically(path: Path, content: bytes | str) -> None:
    data, target = content.encode() if isinstance(content, str) else content, real_path(path)
    if path.exists() and not path.is_file():  # such as /dev/null, or a pipe
        path.write_bytes(data)
        return
    partial = target.with_name(f".{target.name}.{secrets.token_hex(4)}{PARTIAL}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        if partial.exists():
            partial.unlink()


def append(texts: Iterable[tuple[Path, str]]) -> None:
    """Add a text to each file in one write, so that several processes may do so side by side."""
    with contextlib.ExitStack() as stack:
        files = [(stack.enter_context(path.open("ab", 0)), text.encode()) for path, text in texts]
        for file, data in files:
            if file.write(data) != len(data):
                raise OSError(f"{file.name} could not be written whole: is the disk full?")
        for file, _ in files[-1:]:  # only now, so that a kill hardly comes between the writes
            os.fsync(file.fileno())


def check_writable(given: str | os.PathLike[str], overwrite: bool) -> Path:
    """A user's output path. A bad one is refused before the work, not after it."""
    if (path := user_path(given)).is_dir():
        raise ValueError(f"{path} is a folder; give the name of a file")
    if path.exists() and not overwrite:
        raise ValueError(f"{path} exists already; choose another name or pass --overwrite")
    folder = next(parent for parent in real_path(path).parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise ValueError(f"cannot write {path}: {folder} is not a writable folder")
    return path


@contextlib.contextmanager
def locked(lock_file: Path, busy_message: str) -> Iterator[None]:
    """Keep a second process out. The lock ends with its process, even after `kill -9`.

    A file system with no locks gets none: a marker file would outlive a killed cluster job.
    """
    lock_file.parent.mkdir(parents=True, exist_ok=True)
    with contextlib.ExitStack() as held:
        try:
            held.enter_context(filelock.FileLock(lock_file, timeout=0, fallback_to_soft=False))
        except filelock.Timeout:
            raise ValueError(busy_message) from None
        except (OSError, NotImplementedError):
            pass
        yield


def decode_text(data: bytes) -> str:
    """A file that a user wrote or edited: Unicode or Windows-1252, with any line ends."""
    from bs4 import UnicodeDammit

    text = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252", "latin-1"]).unicode_markup
    return re.sub("\r\n?", "\n", text or "")
