"""A Ray cluster as a pool for `jobs.Workers`. It joins a running cluster and never starts one."""

import importlib.metadata
import logging
import os
import pickle
import socket
import sys
import urllib.parse
from collections.abc import Callable
from concurrent.futures import BrokenExecutor
from typing import Any

from .packing import pack_with_code

# Ray reads this on import. Its own 20 tries take many minutes on a wrong port of a cluster.
os.environ.setdefault("RAY_NUM_REDIS_GET_RETRIES", "1")

import ray

_CONNECT_SECONDS = 10
# What opens a gRPC connection: the HTTP/2 preface and an empty frame of type 4, "settings"
_GREETING = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + bytes([0, 0, 0, 4, 0, 0, 0, 0, 0])
_RETRIES = 5  # of a job whose worker or node has died

_joined: str | None = None  # the address of the connection that this module has made


class RayPool:
    """Jobs and results travel as plain pickles, since Ray's own form makes arrays read-only."""

    def __init__(self, address: str, cpus: int, gpus: int) -> None:
        _connect(address)
        self._task = ray.remote(num_cpus=cpus, num_gpus=gpus, max_retries=_RETRIES)(_new_task())
        self._unfinished: set[Any] = set()
        sizes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        if not any(each.get("CPU", 0) >= cpus and each.get("GPU", 0) >= gpus for each in sizes):
            # No error, since a cluster may grow when it sees the demand.
            print(f"Waiting for a Ray node with CPUs: {cpus}, GPUs: {gpus}.", file=sys.stderr)

    def size(self) -> int:
        return max(1, int(ray.cluster_resources().get("CPU", 0)))

    def submit(self, function: Callable[..., Any], job: tuple[Any, ...]) -> Any:
        ticket = self._task.remote(pack_with_code(function, job))
        self._unfinished.add(ticket)
        return ticket

    def result(self, ticket: Any) -> Any:
        try:
            packed = ray.get(ticket)
        except ray.exceptions.RayTaskError as error:
            raise error.cause from error  # the job's own error, as it would be raised here
        except ray.exceptions.RayError as error:
            cause = f"{type(error).__name__}: {error}".splitlines()[0]
            raise BrokenExecutor(f"the Ray cluster could not finish a job: {cause}") from error
        self._unfinished.remove(ticket)
        return pickle.loads(packed)

    def close(self) -> None:
        if ray.is_initialized():  # or else `cancel` would start a cluster
            for ticket in self._unfinished:
                ray.cancel(ticket, force=True)


def disconnect() -> None:
    """End the connection, if this module made it."""
    global _joined
    if _joined is not None:
        _joined = None
        ray.shutdown()


def _new_task() -> Callable[[bytes], bytes]:
    """A nested function travels whole, so it runs even on a node that lacks pilegym."""
    wanted = importlib.metadata.version("pilegym")

    def pilegym_job(packed: bytes) -> bytes:
        try:
            found = importlib.metadata.version("pilegym")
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
    """Fail at once where no Ray listens, and on "local", which would make Ray start a cluster."""
    try:
        url = urllib.parse.urlsplit(address if "://" in address else f"ray://{address}")
        host, port = url.hostname, url.port
        valid = url.scheme == "ray" and host and port and not url.path
    except ValueError:
        valid = False
    if not valid:
        raise ValueError(f"a Ray address is HOST:PORT, ray://HOST:PORT or auto, not {address!r}")
    try:
        with socket.create_connection((host, port), _CONNECT_SECONDS) as connection:
            if os.environ.get("RAY_USE_TLS", "0").lower() in ("1", "true"):
                return
            connection.sendall(_GREETING)
            with connection.makefile("rb") as answer:
                if answer.read(4)[3:] != bytes([4]):
                    raise ConnectionError("something else has that port, perhaps the dashboard")
    except OSError as error:
        cause = error.strerror or error
        raise ConnectionError(f"no Ray cluster answers at {address}: {cause}") from None
