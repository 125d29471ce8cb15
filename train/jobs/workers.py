"""Where jobs run, and the loop that hands them out."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

from ...agents.extras import require_extra
from ...envs.core import checks
from .pools import Job, process_pool, thread_pool

Result = TypeVar("Result")

MAX_WORKERS = 1024


@dataclass(frozen=True)
class Workers:
    """Where jobs run: in this process, in several others, or on a Ray cluster.

    Args:
        count: The number of processes or threads on this machine. With 1, none is started.
        ray: The address of a running cluster: "HOST:PORT", "ray://HOST:PORT" or "auto".
    """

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
        """A count on this machine as a `Workers`. A `Workers` is returned as it is."""
        return workers if isinstance(workers, Workers) else cls(workers)

    def disconnect(self) -> None:
        """Leave the cluster, if any. Until then its workers stay warm for the next `map`."""
        if self.ray is not None:
            from .ray_pool import disconnect

            disconnect()

    def cluster_gpus(self) -> int:
        """The GPUs of the cluster, which is joined for this. Without one there are none."""
        if self.ray is None:
            return 0
        from .ray_pool import cluster_total

        return cluster_total(self.ray, "GPU")

    def map(
        self,
        function: Callable[..., Result],
        jobs: Iterable[tuple[Any, ...]],
        nogil: bool = False,
        *,
        cpus: int = 1,
        gpus: int = 0,
        ordered: bool = True,
    ) -> Iterator[Result]:
        """`function(*job)` for each job, in order or else as they finish.

        With `nogil`, threads will do. A cluster reserves `cpus` and `gpus` for each job, and
        repeats the job of a node that dies, so there the function must have no side effect.
        """
        if self.ray is not None:
            from .ray_pool import cluster_total, ray_pool

            pool = ray_pool(self.ray, cpus, gpus)
        elif self.count > 1:
            pool = (thread_pool if nogil else process_pool)(self.count)
        else:
            yield from (function(*job) for job in jobs)
            return
        waiting: list[Job] = []
        with pool as submit:
            for job in jobs:
                waiting.append(submit(function, job))
                size = max(1, cluster_total(self.ray, "CPU")) if self.ray else self.count
                if len(waiting) > 4 * size:  # keeps memory flat however many jobs there are
                    yield _take(waiting, ordered)
            while waiting:
                yield _take(waiting, ordered)


def _take(waiting: list[Job], ordered: bool) -> Any:
    """Waits in short spells, since on Windows Ctrl-C cannot break a wait."""
    while True:
        for index, job in enumerate(waiting[:1] if ordered else waiting):
            if job.wait(0):
                return waiting.pop(index).result()
        waiting[0].wait(0.1)
