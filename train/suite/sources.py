"""What a user's words stand for: a folder or a shipped baseline, its label and its protocol."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from ..io.tables import printable
from .protocol import PROTOCOL, PROTOCOL_OF, PROTOCOLS, check_tasks

BASELINES = Path(__file__).with_name("baselines")
RESULT_NAME = re.compile(r"(.+)_seed-[0-9]+_steps-[0-9]+\.jsonl(\.gz)?")

Source = str | os.PathLike[str]


def expanded(source: Source) -> Path:
    return Path(os.path.expanduser(source))  # noqa: PTH111 (Path raises for an unknown user)


def baselines(protocol: str = PROTOCOL) -> list[str]:
    """The names of a protocol's shipped baselines, which `scores` and `compare` take."""
    tasks = check_tasks(None, protocol)
    return [name for name in _shipped() if result_files(BASELINES / name, tasks)]


def _shipped() -> list[str]:
    return sorted(path.name for path in BASELINES.glob("*") if path.is_dir())


def locate(source: Source) -> Path:
    """The folder or file that a user means by a path or a baseline's name."""
    path = expanded(source)
    if isinstance(source, str) and source in _shipped():
        if path.exists():
            raise ValueError(
                f"{source} is both a shipped baseline and a path here: write ./{source} for the "
                "path, or rename it to use the baseline"
            )
        return BASELINES / source
    if not _exists(source):
        raise ValueError(
            f"{os.fspath(source)!r} is no folder, file or shipped baseline "
            f"({', '.join(_shipped())})"
        )
    return path


def _exists(source: Source) -> bool:
    return source in _shipped() or (source != "" and os.path.exists(expanded(source)))  # noqa: PTH110


def labelled(source: Source) -> tuple[str, Source]:
    """The label and the source in `NAME=source`. A path that exists is never split."""
    if isinstance(source, str) and not _exists(source):
        for sign in re.finditer("(?<=.)=", source):
            if _exists(source[sign.end() :]):
                return printable(source[: sign.start()]), source[sign.end() :]
    return printable(os.fspath(source)), source


def result_files(folder: Path, tasks: Sequence[str] = tuple(PROTOCOL_OF)) -> list[Path]:
    """The files that are named as results of these tasks. All others are none of our business."""
    names = {path: RESULT_NAME.fullmatch(path.name) for path in sorted(folder.glob("*"))}
    return [path for path, name in names.items() if name and name[1] in tasks]


def protocols_in(source: Source) -> list[str]:
    folder = locate(source)
    held = [name for name in PROTOCOLS if result_files(folder, check_tasks(None, name))]
    if not held:
        raise ValueError(f"{labelled(source)[0]} holds no results")
    return held


def tasks_for(
    sources: Sequence[Source], tasks: str | Sequence[str] | None, protocol: str | None
) -> list[str]:
    """The tasks that were asked for, or else those of the protocol that all the sources have."""
    if tasks is None and protocol is None:
        held = {labelled(source)[0]: protocols_in(source) for source in sources}
        shared = [name for name in PROTOCOLS if all(name in each for each in held.values())]
        listed = "; ".join(f"{name} has {' and '.join(each)}" for name, each in held.items())
        if not shared:
            raise ValueError(f"the protocols differ: {listed}")
        if len(shared) > 1 and any(locate(source).parent != BASELINES for source in sources):
            raise ValueError(f"choose a protocol with --protocol (or protocol=): {listed}")
        protocol = shared[0]
    return check_tasks(tasks, protocol)
