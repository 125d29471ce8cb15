"""The one place where work is spread over threads or processes."""

import collections
import multiprocessing
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, TypeVar

from ..envs import checks

Result = TypeVar("Result")

MAX_WORKERS = 1024


@dataclass(frozen=True)
class Workers:
    """Where jobs run: in this process if `count` is 1, or else in that many others."""

    count: int = 1

    def __post_init__(self) -> None:
        checks.whole_number("workers", self.count, 1, MAX_WORKERS)

    def map(
        self, function: Callable[..., Result], jobs: Iterable[tuple[Any, ...]], nogil: bool = False
    ) -> Iterator[Result]:
        """`function(*job)` for each job, in order. A `nogil` function needs only threads."""
        if self.count == 1:
            yield from (function(*job) for job in jobs)
            return
        pool: Executor = (
            ThreadPoolExecutor(self.count)
            if nogil
            else ProcessPoolExecutor(self.count, multiprocessing.get_context("spawn"))
        )
        waiting: collections.deque[Future[Result]] = collections.deque()
        try:
            for job in jobs:
                waiting.append(pool.submit(function, *job))
                if len(waiting) > 4 * self.count:  # keeps memory flat however many jobs there are
                    yield waiting.popleft().result()
            while waiting:
                yield waiting.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)
