import os

import pytest
from hypothesis import HealthCheck, settings

# The suite runs in two processes, and idle torch threads would only spin against each other.
os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture
def command(capsys):
    """Runs `pilegym ...` in this process, and gives its exit code, stdout and stderr."""
    from pilegym.cli import main

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return stop.value.code, *capsys.readouterr()

    return run
