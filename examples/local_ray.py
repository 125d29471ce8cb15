"""Ray for one machine: on 127.0.0.1, with no contact to any other host. Import it before Ray."""

import contextlib
import os
from unittest import mock

# Ray reads these on import. Despite its name, the first makes it choose loopback on any system.
os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
os.environ["RAY_USAGE_STATS_ENABLED"] = "0"

import ray


def without_api_server():
    """Even with the dashboard and usage statistics off, that server asks cloud metadata hosts."""
    return mock.patch("ray._private.services.start_api_server", return_value=("", None))


@contextlib.contextmanager
def local_ray(cpus=1):
    with without_api_server():
        ray.init("local", num_cpus=cpus, include_dashboard=False, object_store_memory=200 * 2**20)
    try:
        yield
    finally:
        ray.shutdown()
