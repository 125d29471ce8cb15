"""A Ray cluster as a pool for `jobs.Workers`. It joins a running cluster and never starts one."""

import contextlib
import logging
import os
import pickle
import re
import socket
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor
from typing import Any

from ... import __version__
from .packing import pack_with_code
from .pools import Job, Submit

# Ray reads these on import. Its own 20 tries of 30 seconds take many minutes on a wrong port.
os.environ.setdefault("RAY_NUM_REDIS_GET_RETRIES", "1")
os.environ.setdefault("RAY_py_gcs_connect_timeout_s", "10")

import ray

_RETRIES = 5  # of a job whose worker or node has died
_GRACE_SECONDS = 2  # for the jobs that are left when a call ends early

_joined: str | None = None  # the address of the connection that this module has made


@contextlib.contextmanager
def ray_pool(address: str, cpus: int, gpus: int) -> Iterator[Submit]:
    """Jobs and results travel as plain pickles, since Ray's own form makes arrays read-only."""
    _connect(address)
    # Without max_calls=0, Ray starts a new process for each job that has a GPU.
    task = ray.remote(num_cpus=cpus, num_gpus=gpus, max_retries=_RETRIES, max_calls=0)(_new_task())
    unfinished = []
    sizes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    if not any(each.get("CPU", 0) >= cpus and each.get("GPU", 0) >= gpus for each in sizes):
        # No error, since a cluster may grow when it sees the demand.
        print(f"Waiting for a Ray node with CPUs: {cpus}, GPUs: {gpus}.", file=sys.stderr)

    def submit(function: Callable[..., Any], job: tuple[Any, ...]) -> Job:
        unfinished.append(ticket := task.remote(pack_with_code(function, job)))
        return Job(lambda seconds: ray.wait([ticket], timeout=seconds)[0], lambda: result(ticket))

    def result(ticket: Any) -> Any:
        packed = ray.get(ticket)
        unfinished.remove(ticket)
        return pickle.loads(packed)

    try:
        yield submit
    except ray.exceptions.RayTaskError as error:
        raise error.cause from error  # the job's own error, as it would be raised here
    except ray.exceptions.RayError as error:
        cause = f"{type(error).__name__}: {error}".splitlines()[0]
        raise BrokenExecutor(f"the Ray cluster could not finish a job: {cause}") from error
    finally:
        if unfinished and ray.is_initialized():  # or Ray would start a cluster
            _stop(unfinished)


def cluster_total(address: str, resource: str) -> int:
    _connect(address)
    return int(ray.cluster_resources().get(resource, 0))


def disconnect() -> None:
    """End the connection, if this module made it."""
    global _joined
    if _joined is not None:
        _joined = None
        ray.shutdown()


def _stop(tickets: list[Any]) -> None:
    """Ray aborts this process if it cancels a job just as that ends, so short ones may finish."""
    _, running = ray.wait(tickets, num_returns=len(tickets), timeout=_GRACE_SECONDS)
    for ticket in reversed(running):  # the queued ones first, so that none of them starts
        ray.cancel(ticket, force=True)


def _new_task() -> Callable[[bytes], bytes]:
    """A nested function travels whole, so it runs even on a node that lacks pilegym."""
    wanted = __version__

    def pilegym_job(packed: bytes) -> bytes:
        try:
            from pilegym import __version__ as found
        except ImportError:
            found = "none"
        if found != wanted:
            node = socket.gethostname()
            raise ValueError(f"the Ray node {node} needs pilegym {wanted} and has {found}")
        from .packing import run_packed

        return pickle.dumps(run_packed(packed))

    return pilegym_job


def _connect(address: str) -> None:
    """The connection is kept, and so the workers stay warm. One that the user made is used too."""
    global _joined
    if address == "auto":
        address = os.environ.get("RAY_ADDRESS") or address
    if ray.is_initialized() and _joined in (None, address):
        return
    if address != "auto":
        _knock(address)
    disconnect()
    try:
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
    except Exception as error:
        cause = (str(error).strip() or repr(error)).splitlines()[-1].rstrip(".")
        raise ConnectionError(
            f"cannot join the Ray cluster at {address}: {cause}. Unless the address begins with "
            "ray://, this machine must be one of its nodes"
        ) from error
    _joined = address


def _knock(address: str) -> None:
    """Fail at once where nothing listens, and on "local", which would make Ray start a cluster."""
    parts = re.fullmatch(r"(?:ray://)?\[?([^/\]]+)\]?:([0-9]{1,5})", address)
    if parts is None or not 0 < int(parts[2]) < 2**16:
        raise ValueError(f"a Ray address is HOST:PORT, ray://HOST:PORT or auto, not {address!r}")
    try:
        socket.create_connection((parts[1], int(parts[2])), timeout=10).close()
    except OSError as error:
        cause = error.strerror or error
        raise ConnectionError(f"no Ray cluster answers at {address}: {cause}") from None
