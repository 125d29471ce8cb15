"""Paths as users give them."""

import os
from pathlib import Path


def user_path(path: str | os.PathLike[str]) -> Path:
    """`~` is the home folder. Every path that a user gives passes here, to read or to write."""
    return Path(os.path.expanduser(path))  # noqa: PTH111 (Path raises for an unknown user)
