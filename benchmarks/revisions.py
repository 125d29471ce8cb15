"""Running the code of an earlier commit beside today's."""

import contextlib
import io
import multiprocessing
import os
import subprocess
import sys
import tempfile
import zipfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

RELEASE = "c588e98"
ROOT = Path(__file__).resolve().parent.parent


@contextlib.contextmanager
def source(revision):
    """A temporary folder with that revision's `pilegym`. It goes first on `PYTHONPATH`."""
    with tempfile.TemporaryDirectory() as folder:
        for part in ("app", "agents", "envs", "seeds", "train"):
            command = ["git", "archive", "--format=zip", f"{revision}:{part}"]
            archive = zipfile.ZipFile(io.BytesIO(subprocess.check_output(command, cwd=ROOT)))
            archive.extractall(Path(folder, "pilegym", "" if part == "app" else part))
        yield folder


def _import_from(folder):
    assert "pilegym" not in sys.modules, "the script must import pilegym only inside functions"
    sys.path.insert(0, folder)


@contextlib.contextmanager
def process(revision=None):
    """An executor with one new process, whose `pilegym` is that of the revision, or today's."""
    context = multiprocessing.get_context("spawn")
    with contextlib.ExitStack() as stack:
        start = (_import_from, (stack.enter_context(source(revision)),)) if revision else ()
        yield stack.enter_context(ProcessPoolExecutor(1, context, *start))


def keep_to_one_core():
    """So that all that is compared, in later processes too, meets the same core's speed."""
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
