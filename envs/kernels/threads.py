"""Work on a range of rows in blocks, on ordinary threads. Numba's own pools break under fork."""

import functools
import os
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait

MAX_THREADS = 256


@functools.cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(MAX_THREADS, thread_name_prefix="pilegym")  # starts them on demand


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # a child inherits no threads


def for_blocks(work: Callable[[slice], None], rows: int, block: int, threads: int) -> None:
    """Call `work` on slices of at most `block` rows that together cover `range(rows)`."""
    if threads == 1 and rows <= block:
        work(slice(0, rows))
        return
    block = min(block, -(-rows // threads)) or 1
    # A deque hands out each item once, even without the GIL. Each thread stops at a None.
    blocks = deque([*range(0, rows, block), *[None] * threads])

    def drain() -> None:
        while (start := blocks.popleft()) is not None:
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
