"""Jobs on a real Ray cluster on loopback: `make test-ray`.

The nodes have another working folder and module path than the caller, so a relative path or a
user's module is as far out of their reach as on another machine.
"""

import contextlib
import http.server
import importlib.util
import json
import os
import runpy
import secrets
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import BrokenExecutor
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from spreading import (
    PATIENCE,
    TINY_RUN,
    assert_same_games,
    flags,
    run_contents,
    tiny_config,
    wait_until,
)

from pilegym.train import evaluate, suite, train, train_seeds
from pilegym.train.census import census
from pilegym.train.jobs import Workers

LOCAL_RAY = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "local_ray.py"))

import ray  # noqa: E402 (only now, since the lines above keep it on loopback)
from ray.cluster_utils import Cluster  # noqa: E402

# `trap` keeps a job in mid-game on the doomed node. The head waits for that, so that it cannot do
# all the work itself. `pause` keeps the job that follows a run's first checkpoint.
POLICIES = """
import os, pathlib, time

FOLDER = pathlib.Path({folder!r})

def first(observation, mask):
    return int(mask.argmax())

def trap(observation, mask):
    if os.environ.get("NODE") == "doomed":
        (FOLDER / "caught").touch()
        time.sleep(3600)
    while os.environ.get("NODE") == "head" and not (FOLDER / "caught").exists():
        time.sleep(0.05)
    return first(observation, mask)

def pause(observation, mask):
    if (FOLDER / "out/seed-0/progress.csv").exists() and not (FOLDER / "caught").exists():
        (FOLDER / "caught").touch()
        time.sleep(3600)
    return first(observation, mask)

def broken(observation, mask):
    raise KeyError("no idea")
"""


class Nodes:
    def __init__(self, folder):
        self.folder = folder
        self.cluster = Cluster()

    def add(self, name, **options):
        with mock.patch.dict(os.environ, NODE=name), contextlib.chdir(self.folder):
            return self.cluster.add_node(num_cpus=1, node_ip_address="127.0.0.1", **options)

    @contextlib.contextmanager
    def second(self, name):
        """Yields a function that kills the new node without warning."""
        node = self.add(name)

        def kill():
            if node in self.cluster.worker_nodes:
                self.cluster.remove_node(node, allow_graceful=False)

        try:
            yield kill
        finally:
            kill()


@pytest.fixture(scope="module")
def nodes():
    # Not pytest's folder, whose path is too long for Ray's sockets
    with tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True) as folder:
        secret = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}
        with mock.patch.dict(os.environ, RAY_TMPDIR=folder, **secret):
            started = Nodes(folder)
            try:
                with LOCAL_RAY["without_api_server"]():
                    started.add(
                        "head",
                        include_dashboard=False,
                        _system_config={"health_check_period_ms": 500},
                    )
                started.address = started.cluster.address
                yield started
            finally:
                ray.shutdown()
                started.cluster.shutdown()


@pytest.fixture
def cluster(nodes):
    return Workers(ray=nodes.address)


@pytest.fixture(autouse=True)
def callers_folder(tmp_path, monkeypatch):
    # Ray adds the caller's working folder to the workers' path, so the module lies elsewhere.
    modules = tmp_path / "modules"
    modules.mkdir()
    (modules / "mine.py").write_text(POLICIES.format(folder=str(tmp_path)))
    monkeypatch.syspath_prepend(modules)
    monkeypatch.delitem(sys.modules, "mine", raising=False)
    monkeypatch.chdir(tmp_path)


@contextlib.contextmanager
def command(*arguments):
    process = subprocess.Popen(
        [sys.executable, "-m", "pilegym", *arguments],
        env=os.environ | {"PYTHONPATH": str(Path("modules").absolute())},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a shell's & ignores it
    )
    with process:
        try:
            yield process
        finally:
            process.kill()


def printed_json(process):
    output, errors = process.communicate(timeout=PATIENCE)
    assert process.returncode == 0, errors
    return json.loads(output)


def wait_for_file(name, process):
    wait_until(lambda: Path(name).exists() or process.poll() is not None)
    assert process.poll() is None, process.communicate()


def test_evaluation_equals_the_local_one_on_nodes_that_lack_the_policies(cluster):
    assert list(cluster.map(importlib.util.find_spec, [("mine",)])) == [None]
    run = train(tiny_config("steal-the-pile"), "run")
    agents = ["random", run, "mine:first", lambda _, mask: mask.nonzero()[0][-1]]
    settings = {"opponents": "counting", "deals": 20, "batch_size": 16}
    expected = evaluate("steal-the-pile", agents, **settings)
    assert_same_games(evaluate("steal-the-pile", agents, workers=cluster, **settings), expected)


def test_a_pile_on_run_equals_the_local_one(cluster):
    config = tiny_config("pile-on", steps=64)
    (run,) = train_seeds(config, [0], "out", workers=cluster)
    assert run_contents(run) == run_contents(train(config, "local"))


def test_arrays_are_writable_at_both_ends(cluster):
    numbers = np.arange(100_000)
    (doubled,) = cluster.map(lambda array: np.add(array, array, out=array), [(numbers,)])
    doubled += 1
    assert np.array_equal(doubled, 2 * numbers + 1)


def test_results_can_come_as_they_finish(nodes, cluster):
    with nodes.second("spare"):
        jobs = [(lambda: time.sleep(3600),), (int,)]
        with contextlib.closing(cluster.map(lambda call: call(), jobs, ordered=False)) as results:
            assert next(results) == 0


def test_a_worker_with_a_gpu_stays_warm(nodes, cluster):
    node = nodes.add("with a GPU", num_gpus=1)  # Ray takes its word for it
    try:
        assert len(set(cluster.map(os.getpid, [()] * 3, gpus=1))) == 1
    finally:
        nodes.cluster.remove_node(node, allow_graceful=False)


def test_the_cluster_counts_its_gpus(cluster):
    assert cluster.cluster_gpus() == ray.cluster_resources().get("GPU", 0)
    assert Workers(2).cluster_gpus() == 0


def test_a_policys_error_reads_as_it_does_locally(cluster):
    with pytest.raises(ValueError, match=r"^mine:broken raised KeyError on deal 1: 'no idea'"):
        evaluate("pile-on", "mine:broken", deals=3, workers=cluster)


def test_short_jobs_are_not_cancelled_after_an_error(cluster):
    """Cancelling one as it ends makes Ray abort the caller."""
    list(cluster.map(int, [("1",)]))  # so that no job waits for a worker to start
    with mock.patch("ray.cancel") as cancel, pytest.raises(ValueError, match="invalid literal"):
        list(cluster.map(int, [("x",), ("x",), ("1",), ("x",)]))
    cancel.assert_not_called()


def test_long_jobs_give_their_cpus_back_after_an_error(cluster):
    with pytest.raises(ValueError, match="non-negative"):
        list(cluster.map(time.sleep, [(-1,), (3600,), (3600,)]))
    assert ray.get(ray.remote(lambda: "free").remote(), timeout=PATIENCE) == "free"


def test_runs_come_back_and_are_replaced_only_when_asked(cluster):
    train(tiny_config("steal-the-pile", seed=7), "rival")
    config = tiny_config(
        "steal-the-pile",
        opponents=["self", "rival", "mine:first"],
        validation_opponent="rival/latest.safetensors",
    )
    expected = [run_contents(run) for run in train_seeds(config, [0, 1], "local")]
    train_seeds(tiny_config("steal-the-pile", steps=128), [0], "out")
    old = run_contents(Path("out/seed-0"))
    with pytest.raises(ValueError, match="holds a run already"):
        train_seeds(config, [0, 1], "out", workers=cluster)
    refused = tiny_config("steal-the-pile", device="nonsense")
    with pytest.raises(ValueError, match="device 'nonsense' is not available"):
        train_seeds(refused, [0, 1], "out", workers=cluster, overwrite=True)
    assert run_contents(Path("out/seed-0")) == old
    runs = train_seeds(config, [0, 1], "out", workers=cluster, overwrite=True)
    assert [run_contents(run) for run in runs] == expected


def test_ctrl_c_keeps_the_checkpoints_and_resume_goes_on_from_them(nodes, cluster):
    settings = TINY_RUN | {"opponents": "mine:pause"}
    config = tiny_config("steal-the-pile", **settings)
    arguments = ["train", "steal-the-pile", "--seeds=0", "--out=out", f"--ray={nodes.address}"]
    with command(*arguments, *flags(settings)) as process:
        wait_for_file("caught", process)
        process.send_signal(signal.SIGINT)
        _, errors = process.communicate(timeout=PATIENCE)
    assert process.returncode == 130
    assert errors.endswith(f"--out out --seeds 0 --ray {nodes.address} --trust --resume\n")
    begun = Path("out/seed-0/progress.csv").read_text()
    assert len(begun.splitlines()) == 2  # the header and one checkpoint
    (run,) = train_seeds(config, [0], "out", workers=cluster, resuming=True)
    assert (run / "progress.csv").read_text().startswith(begun)
    assert run_contents(run) == run_contents(train(config, "local"))


def test_eval_survives_a_killed_node(nodes):
    arguments = ["eval", "pile-on", "--agent=mine:trap", "--deals=40", "--batch-size=5", "--json"]
    with nodes.second("doomed") as kill, command(*arguments, "--ray", nodes.address) as process:
        wait_for_file("caught", process)
        kill()
        summary = printed_json(process)
    assert summary["results"][0]["games"] == 40
    assert summary == evaluate("pile-on", "mine:trap", deals=40).summary


def test_training_survives_a_killed_node(nodes):
    settings = TINY_RUN | {"opponents": "mine:trap"}
    arguments = ["train", "steal-the-pile", "--seeds=0-2", "--out=out", "--json", *flags(settings)]
    with nodes.second("doomed") as kill, command(*arguments, "--ray", nodes.address) as process:
        wait_for_file("caught", process)
        kill()
        runs = [Path(outcome["run"]) for outcome in printed_json(process)]
    local = train_seeds(tiny_config("steal-the-pile", **settings), range(3), "local")
    assert [run_contents(run) for run in runs] == [run_contents(run) for run in local]


def test_a_census_survives_a_killed_node(nodes, cluster):
    numbers = range(1, 300_001)
    expected = census(numbers, 7, 1)
    spread = Workers.map

    def map_and_kill(*arguments, **options):
        for index, result in enumerate(spread(*arguments, **options)):
            if index == 10:
                kill()
            yield result

    with nodes.second("spare") as kill, mock.patch.object(Workers, "map", map_and_kill):
        assert census(numbers, 7, 1, workers=cluster) == expected


def test_solve_finds_the_cluster_by_auto(nodes, monkeypatch):
    monkeypatch.setenv("RAY_ADDRESS", nodes.address)  # and no other that may run on this machine
    arguments = ["solve", "--deals=150", "--ranks=5", "--optimal", "--json", "--ray=auto"]
    with command(*arguments) as process:
        assert printed_json(process) == census(range(1, 151), 5, optimal=True)


def test_a_job_that_keeps_killing_its_worker_is_given_up(cluster):
    with pytest.raises(BrokenExecutor, match="could not finish a job: WorkerCrashedError"):
        list(cluster.map(os._exit, [(1,)]))


@pytest.fixture
def web_server():
    class Quiet(http.server.BaseHTTPRequestHandler):
        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Quiet) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server.server_port
        server.shutdown()


@pytest.mark.parametrize(
    ("address", "message"),
    [
        ("127.0.0.1:{closed}", "no Ray cluster answers at 127.0.0.1:"),
        ("ray://127.0.0.1:{closed}", "no Ray cluster answers at ray://127.0.0.1:"),
        ("127.0.0.1:{web}", "cannot join the Ray cluster at 127.0.0.1:"),
        ("local", "a Ray address is HOST:PORT"),
    ],
)
def test_a_wrong_address_gets_one_line(address, message, web_server):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = address.format(closed=closed.getsockname()[1], web=web_server)
        with command("solve", "--deals=10", "--ray", address) as process:
            _, errors = process.communicate(timeout=PATIENCE)
    assert process.returncode == 2
    (line,) = [line for line in errors.splitlines() if not line.startswith("[")]  # Ray's own log
    assert message in line


def test_the_suite_records_the_same_results_from_a_cluster(cluster):
    cells = {"tasks": suite.TASKS[::4], "seeds": 1, "policy": "mlp", "steps": 256, "num_envs": 16}
    suite.run("here", **cells)
    suite.run("there", workers=cluster, **cells)
    here, there = (sorted(Path(each).glob("*.jsonl")) for each in ("here", "there"))
    assert len(there) == 2
    assert [path.read_bytes() for path in there] == [path.read_bytes() for path in here]
