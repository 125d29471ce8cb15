"""What a user's words stand for: a folder or a shipped baseline, its label and its protocol."""

import csv
import os
import re
from collections.abc import Sequence
from pathlib import Path

from ...envs.core.paths import user_path
from ..io.tables import printable
from .protocol import PROTOCOL, PROTOCOL_OF, PROTOCOLS, STEPS, check_steps, check_tasks

BASELINES = Path(__file__).with_name("baselines")
RESULT_NAME = re.compile(r"(.+)_seed-[0-9]+_steps-[0-9]+\.jsonl(\.gz)?")

Source = str | os.PathLike[str]


def baselines(protocol: str = PROTOCOL, steps: float = STEPS) -> list[str]:
    """The shipped baselines of a protocol that can be compared at this number of steps."""
    tasks, steps = check_tasks(None, protocol), check_steps(steps)
    curves = {row[0] for row in read_curves() if row[1] in tasks and int(row[3]) == steps}
    files = [path for name in _shipped() for path in result_files(BASELINES / name, tasks)]
    finals = {path.parent.name for path in files if re.search(f"steps-(0|{steps})[.]", path.name)}
    return sorted(finals | curves.intersection(_shipped()))


def read_curves() -> list[list[str]]:
    """Rows of baseline, task, seed, steps and score: the points whose games are not shipped."""
    return list(csv.reader((BASELINES / "curves.csv").read_text("utf-8").splitlines()))[1:]


def _shipped() -> list[str]:
    return sorted(path.name for path in BASELINES.glob("*") if path.is_dir())


def locate(source: Source) -> Path:
    """The folder or file that a user means by a path or a baseline's name."""
    path = user_path(source)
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
    return source in _shipped() or (source != "" and os.path.exists(user_path(source)))  # noqa: PTH110


def labelled(source: Source) -> tuple[str, Source]:
    """The label and the source in `NAME=source`. A path that exists is never split."""
    if isinstance(source, str) and not _exists(source):
        for sign in re.finditer("(?<=.)=", source):
            if _exists(source[sign.end() :]):
                return printable(source[: sign.start()]), source[sign.end() :]
    return printable(os.fspath(source)), source


def result_files(folder: Path, tasks: Sequence[str] = tuple(PROTOCOL_OF)) -> list[Path]:
    """The files that are named as results of these tasks."""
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
