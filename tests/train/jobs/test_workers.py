"""Jobs on this machine's workers, and what the Ray path does without Ray."""

import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import BrokenExecutor, Future

import filelock
import pytest
from spreading import (
    PATIENCE,
    assert_same_games,
    by_checkpoints,
    run_contents,
    tiny_config,
    wait_until,
)

from pilegym.agents import extras
from pilegym.cli import main
from pilegym.train import evaluate, train_seeds
from pilegym.train.census import census
from pilegym.train.jobs import Workers
from pilegym.train.jobs.packing import pack, pack_with_code

# Each worker holds a lock for as long as it lives.
STUCK_SCRIPT = """
import pathlib, sys, time
import filelock
from pilegym.train.jobs import Workers

def stay(name):
    with filelock.FileLock(f"{name}.lock"):
        pathlib.Path(f"{name}.started").touch()
        time.sleep(3600)

if __name__ == "__main__":
    try:
        list(Workers(2).map(stay, [(job,) for job in range(6)]))
    except KeyboardInterrupt:
        sys.exit(130)
"""


@pytest.mark.parametrize("nogil", [True, False])
def test_results_come_in_order_however_many_jobs_there_are(nogil):
    jobs = ((number, 2) for number in range(50))
    assert list(Workers(2).map(pow, jobs, nogil)) == [number**2 for number in range(50)]


def test_results_can_come_as_they_finish():
    slow = threading.Event()
    results = Workers(2).map(lambda wait: wait(), [(slow.wait,), (int,)], True, ordered=False)
    assert next(results) == 0
    slow.set()
    assert list(results) == [True]


@pytest.mark.slow
def test_workers_change_no_game_even_of_a_users_policy(tmp_path, monkeypatch):
    (tmp_path / "my_last_move.py").write_text("def act(_, mask): return mask.nonzero()[0][-1]")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    agents = ["random", "my_last_move:act", lambda _, mask: mask.argmax()]
    settings = {"opponents": "greedy", "deals": 12, "batch_size": 8}
    expected = evaluate("steal-the-pile", agents, **settings)
    assert_same_games(evaluate("steal-the-pile", agents, workers=2, **settings), expected)


def test_threads_change_no_census():
    numbers = range(5, 25_000)
    assert census(numbers, 4, 1, workers=2) == census(numbers, 4, 1)


@pytest.mark.slow
def test_runs_are_the_same_in_workers_and_checkpoint_by_checkpoint(tmp_path):
    config = tiny_config("steal-the-pile")
    expected = [run_contents(run) for run in train_seeds(config, [0, 1], tmp_path / "here")]
    assert expected[0]["best"] != expected[1]["best"]
    runs = train_seeds(config, [0, 1], tmp_path / "workers", workers=2)
    assert [run_contents(run) for run in runs] == expected
    by_checkpoints(config, tmp_path / "stages")
    assert run_contents(tmp_path / "stages") == expected[0]


def test_an_unpicklable_policy_is_refused():
    lock = threading.Lock()
    with pytest.raises(ValueError, match=r"must be picklable.*lock"):
        evaluate("pile-on", lambda *_: int(lock.locked()), deals=2, workers=2)


def test_a_jobs_error_comes_back_without_waiting_for_the_other_jobs():
    with pytest.raises(ValueError, match="must be non-negative"):
        list(Workers(2).map(time.sleep, [(-1,), (3600,), (3600,)]))


@pytest.mark.parametrize("nogil", [True, False])
def test_no_wait_is_endless_since_ctrl_c_cannot_break_one_on_windows(nogil, monkeypatch):
    result = Future.result
    monkeypatch.setattr(Future, "result", lambda future: result(future, timeout=0))
    assert list(Workers(2).map(time.sleep, [(0.3,)], nogil)) == [None]


def test_a_killed_worker_is_reported():
    with pytest.raises(BrokenExecutor, match="a worker process died"):
        list(Workers(2).map(signal.raise_signal, [(signal.SIGKILL,)] * 2))


@pytest.mark.parametrize("ctrl_c", [True, False])
def test_workers_end_with_their_owner(tmp_path, ctrl_c):
    (tmp_path / "stuck.py").write_text(STUCK_SCRIPT)
    owner = subprocess.Popen(
        [sys.executable, "stuck.py"],
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a shell's & ignores it
    )
    try:
        wait_until(lambda: len(list(tmp_path.glob("*.started"))) == 2)
        if ctrl_c:
            os.killpg(owner.pid, signal.SIGINT)
            assert owner.communicate(timeout=PATIENCE)[1] == ""
            assert owner.returncode == 130
    finally:
        owner.kill()
        owner.communicate(timeout=PATIENCE)
    for job in (0, 1):
        filelock.FileLock(tmp_path / f"{job}.lock").acquire(timeout=PATIENCE)
    assert len(list(tmp_path.glob("*.started"))) == 2


def test_a_module_that_is_not_installed_travels_with_its_job(tmp_path, monkeypatch):
    (tmp_path / "my_factor.py").write_text("def factor(): return 21")
    (tmp_path / "my_product.py").write_text(
        "import my_factor\ndef times(number): return number * my_factor.factor()"
    )
    monkeypatch.syspath_prepend(tmp_path)
    import my_product

    def elsewhere(packed):
        code = (
            "import sys, pilegym.train.jobs.packing as p\n"
            "print(p.run_packed(sys.stdin.buffer.read()))"
        )
        return subprocess.run([sys.executable, "-c", code], input=packed, capture_output=True)

    assert elsewhere(pack_with_code(my_product.times, (2,))).stdout == b"42\n"
    failure = elsewhere(pack(my_product.times, (2,))).stderr
    assert b"cannot load its job: ModuleNotFoundError: No module named 'my_product'" in failure


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("eval pile-on --ray auto", "needs the ray extra"),
        ("solve --deals 10 --ray auto", "needs the ray extra"),
        ("train pile-on --seeds 0-1 --ray auto", "needs the ray extra"),
        ("eval pile-on --ray auto --workers 2", "not both"),
        ("eval pile-on --workers 0", "workers must be a whole number"),
        ("solve --deal 1 --ray auto", "share out the deals of --deals"),
        ("train pile-on --ray auto", "share out the runs of --seeds"),
    ],
)
def test_wrong_flags_get_one_line(command, message, monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(extras, "has_extra", lambda extra: extra != "ray")
    with pytest.raises(SystemExit, match="2"):
        main(command.split())
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert not any(tmp_path.iterdir())
