"""The one place where work is spread over threads, processes or a Ray cluster."""

import collections
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import Any, TypeVar

from ..agents.extras import require_extra
from ..envs.core import checks
from .parallel.pools import Pool, ProcessPool, ThreadPool

Result = TypeVar("Result")

MAX_WORKERS = 1024


@dataclass(frozen=True)
class Workers:
    """Where jobs run: in this process, in `count` others, or on the Ray cluster at `ray`."""

    count: int = 1
    ray: str | None = None

    def __post_init__(self) -> None:
        checks.whole_number("workers", self.count, 1, MAX_WORKERS)
        if self.ray is not None:
            if self.count != 1:
                raise ValueError("give --workers or --ray, not both: a cluster uses all its CPUs")
            require_extra("ray", "a Ray cluster")

    @classmethod
    def of(cls, workers: "int | Workers") -> "Workers":
        """What a `workers` argument means: a count on this machine, or a `Workers` as it is."""
        return workers if isinstance(workers, Workers) else cls(workers)

    def disconnect(self) -> None:
        """Leave the cluster, if any. Until then its workers stay warm for the next `map`."""
        if self.ray is not None:
            from .parallel.ray_pool import disconnect

            disconnect()

    def map(
        self,
        function: Callable[..., Result],
        jobs: Iterable[tuple[Any, ...]],
        nogil: bool = False,
        *,
        cpus: int = 1,
        gpus: int = 0,
    ) -> Iterator[Result]:
        """`function(*job)` for each job, in order. A `nogil` function needs only threads.

        A cluster reserves `cpus` and `gpus` for each job. It repeats a job whose node has died, so
        there a job must do nothing but compute its result.
        """
        pool: Pool
        if self.ray is not None:
            from .parallel.ray_pool import RayPool

            pool = RayPool(self.ray, cpus, gpus)
        elif self.count > 1:
            pool = ThreadPool(self.count) if nogil else ProcessPool(self.count)
        else:
            yield from (function(*job) for job in jobs)
            return
        waiting: collections.deque[Any] = collections.deque()
        with closing(pool):
            for job in jobs:
                waiting.append(pool.submit(function, job))
                if len(waiting) > 4 * pool.size():  # keeps memory flat however many jobs there are
                    yield pool.result(waiting.popleft())
            while waiting:
                yield pool.result(waiting.popleft())
