"""Work on a range of rows in blocks, on ordinary threads. Numba's own pools break under fork."""

import functools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait

MAX_THREADS = 256


@functools.cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(MAX_THREADS, thread_name_prefix="pilegym")  # starts them on demand


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        after_in_child=_pool.cache_clear
    )  # a child has none of its parent's threads


def for_blocks(work: Callable[[slice], None], rows: int, block: int, threads: int) -> None:
    """Call `work` on slices of at most `block` rows that together cover `range(rows)`."""
    block = min(block, -(-rows // threads))
    starts = iter(range(0, rows, block))

    def drain() -> None:
        for start in starts:
            work(slice(start, start + block))

    if threads == 1:
        drain()
        return
    helpers = [_pool().submit(drain) for _ in range(threads - 1)]
    try:
        drain()
    finally:
        helpers = [helper for helper in helpers if not helper.cancel()]  # those that ever began
        wait(helpers)
    for helper in helpers:
        helper.result()
