"""Pools of threads and of processes on this machine, behind `jobs.Workers`."""

import contextlib
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing.connection import Connection
from typing import Any, Protocol

from .packing import pack, run_packed


class Pool(Protocol):
    def size(self) -> int:
        """How many jobs it can run at once."""

    def submit(self, function: Callable[..., Any], job: tuple[Any, ...]) -> Any:
        """Start `function(*job)`, and return a ticket for its result."""

    def result(self, ticket: Any) -> Any:
        """Wait for a job. If it raised an error, so does this."""

    def close(self) -> None:
        """Abandon the jobs that are left."""


class ThreadPool:
    def __init__(self, count: int) -> None:
        self._count = count
        self._executor = ThreadPoolExecutor(count)

    def size(self) -> int:
        return self._count

    def submit(self, function: Callable[..., Any], job: tuple[Any, ...]) -> Future[Any]:
        return self._executor.submit(function, *job)

    def result(self, ticket: Future[Any]) -> Any:
        return ticket.result()

    def close(self) -> None:
        self._executor.shutdown(cancel_futures=True)


class ProcessPool:
    """Its processes end as soon as it is closed or its owner dies, even in mid-job."""

    def __init__(self, count: int) -> None:
        context = multiprocessing.get_context("spawn")  # forking does not mix with threads
        self._count = count
        self._unfinished = 0
        self._lifeline = far_end, _ = context.Pipe(duplex=False)
        threads = max(1, (os.cpu_count() or 1) // count)
        self._executor = ProcessPoolExecutor(count, context, _start_worker, (far_end, threads))

    def size(self) -> int:
        return self._count

    def submit(self, function: Callable[..., Any], job: tuple[Any, ...]) -> Future[Any]:
        packed = pack(function, job)
        self._unfinished += 1
        with _explaining_deaths(), _interrupts_held():
            return self._executor.submit(run_packed, packed)

    def result(self, ticket: Future[Any]) -> Any:
        with _explaining_deaths():
            result = ticket.result()
        self._unfinished -= 1
        return result

    def close(self) -> None:
        if not self._unfinished:
            self._executor.shutdown()  # an orderly exit flushes what the jobs have printed
        for end in self._lifeline:
            end.close()
        self._executor.shutdown(cancel_futures=True)


def _start_worker(lifeline: Connection, threads: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the owner's to handle
    os.environ.setdefault("OMP_NUM_THREADS", str(threads))  # or each torch takes every core

    def exit_once_cut() -> None:
        with contextlib.suppress(EOFError, OSError):
            lifeline.recv_bytes()
        os._exit(1)

    threading.Thread(target=exit_once_cut, daemon=True).start()


@contextlib.contextmanager
def _interrupts_held() -> Iterator[None]:
    """A process that starts in here inherits the hold, so Ctrl-C cannot break its start-up."""
    if not hasattr(signal, "pthread_sigmask"):  # Windows
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


@contextlib.contextmanager
def _explaining_deaths() -> Iterator[None]:
    try:
        yield
    except BrokenExecutor:
        raise BrokenExecutor(
            "a worker process died: it was killed, ran out of memory, or was started by a script "
            'that lacks an `if __name__ == "__main__":` guard'
        ) from None
