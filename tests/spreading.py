"""What the tests of local workers and of Ray share."""

import csv
import time

import numpy as np

from pilegym.agents.neural.weights import unpack
from pilegym.train.configs.config import make_config
from pilegym.train.jobs import Workers
from pilegym.train.runs.folder import RunWriter
from pilegym.train.runs.trainer import make_learner
from pilegym.train.runs.training import train_on_cluster

PATIENCE = 300  # seconds until a test that hangs is given up

# Three checkpoints of next to nothing
TINY_RUN = {
    "steps": 96,
    "checkpoint_every": 32,
    "num_envs": 4,
    "rollout_steps": 8,
    "batch_size": 16,
    "width": 8,
    "depth": 1,
    "validation_deals": 4,
}


def tiny_config(game, **settings):
    sizes = dict(TINY_RUN)
    if settings.get("policy", "shared") not in ("shared", "relational", "mlp"):
        del sizes["width"], sizes["depth"]  # which a class need not take
    return make_config(game, **sizes | settings)


def learner_of(game, **settings):
    return make_learner(tiny_config(game, **settings))


def by_checkpoints(config, out, workers=None):
    """Train as a cluster does: the run is built anew from each checkpoint."""
    with RunWriter(config, out, resuming=False, overwrite=False) as writer:
        train_on_cluster([writer], workers or Workers())


def flags(settings):
    return [f"--{name.replace('_', '-')}={value}" for name, value in settings.items()]


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)


def run_contents(run):
    """All of a run folder that does not depend on the clock."""
    with (run / "progress.csv").open() as file:
        history = [(row["steps"], row.get("validation")) for row in csv.DictReader(file)]
    return {
        "files": sorted(path.name for path in run.glob("[!.]*")),
        "config": (run / "config.toml").read_text(),
        "history": history,
        "checkpoint": unpack("checkpoint", run / "checkpoint.safetensors")[1]["sha256"],
        "best": unpack("weights", run / "best.safetensors")[1]["sha256"],
    }


def assert_same_games(found, expected):
    assert found.summary == expected.summary
    assert found.games.keys() == expected.games.keys()
    for match, columns in expected.games.items():
        for name, column in columns.items():
            assert np.array_equal(found.games[match][name], column), (match, name)
