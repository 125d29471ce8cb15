"""Pools of threads and of processes on this machine, behind `jobs.Workers`.

A pool is a context that gives a `Submit`. Leaving it abandons the jobs that are left.
"""

import contextlib
import multiprocessing
import os
import signal
import threading
import weakref
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor, ThreadPoolExecutor, wait
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

from .packing import pack, run_packed


class Job(NamedTuple):
    wait: Callable[[float], bool]  # for at most so many seconds; says whether the job is done
    result: Callable[[], Any]  # or raises the job's error


Submit = Callable[[Callable[..., Any], tuple[Any, ...]], Job]  # starts `function(*arguments)`


@contextlib.contextmanager
def thread_pool(count: int) -> Iterator[Submit]:
    executor = ThreadPoolExecutor(count)
    try:
        yield lambda function, job: _job(executor.submit(function, *job))
    finally:
        executor.shutdown(cancel_futures=True)


@contextlib.contextmanager
def process_pool(count: int) -> Iterator[Submit]:
    """Its processes end with it or with its owner, even in mid-job. loky's outlive their owner."""
    context = multiprocessing.get_context("spawn")  # forking does not mix with threads
    far_end, lifeline = context.Pipe(duplex=False)
    threads = max(1, (os.cpu_count() or 1) // count)
    executor = ProcessPoolExecutor(count, context, _start_worker, (far_end, threads))
    futures: weakref.WeakSet[Future[Any]] = weakref.WeakSet()

    def submit(function: Callable[..., Any], job: tuple[Any, ...]) -> Job:
        with _interrupts_held():
            futures.add(future := executor.submit(run_packed, pack(function, job)))
        return _job(future)

    try:
        yield submit
    except BrokenExecutor:
        raise BrokenExecutor(
            "a worker process died: it was killed, ran out of memory, or was started by a script "
            'that lacks an `if __name__ == "__main__":` guard'
        ) from None
    finally:
        with far_end, lifeline:
            if all(future.done() for future in futures):
                executor.shutdown()  # an orderly exit flushes what the jobs have printed
        executor.shutdown(cancel_futures=True)


def _job(future: Future[Any]) -> Job:
    return Job(lambda seconds: bool(wait([future], seconds).done), future.result)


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
