"""Writing files whole or not at all, and reading text however it was saved."""

import os
import re
import secrets
from pathlib import Path

import charset_normalizer

PARTIAL = ".partial"
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252", "latin_1"]


def write_atomically(path: Path, content: bytes | str) -> None:
    data = content.encode() if isinstance(content, str) else content
    partial = path.with_name(f".{path.name}.{secrets.token_hex(4)}{PARTIAL}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        if partial.exists():
            partial.unlink()


def check_writable(path: Path, overwrite: bool) -> None:
    """Refuse a bad output path before the work, not after it."""
    if path.is_dir():
        raise ValueError(f"{path} is a folder; give the name of a file")
    if path.exists() and not overwrite:
        raise ValueError(f"{path} exists already; choose another name or pass --overwrite")
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise ValueError(f"cannot write {path}: {folder} is not a writable folder")


def decode_text(data: bytes) -> str:
    """Unicode or Windows-1252, with any line ends."""
    # The library ranks readings as prose, which boards are not: the one nearest to ASCII is right.
    readings = charset_normalizer.from_bytes(
        data, threshold=99, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    )
    text = min(map(str, readings), key=lambda each: len(re.sub("[\t-~]+", "", each)))
    return re.sub("\r\n?", "\n", text)
