"""The trainer's speed on the track raw. It takes about a minute.

    python benchmarks/training.py                  # in processor time on one core
    python benchmarks/training.py --beside PYTHON  # the same, by turns with another installation
    python benchmarks/training.py --device cuda    # by the clock, with large batches too

The first table on one core sets it beside the arithmetic limit: its steps a second if only its
matrix products took time, at the core's best rate for a large product. The second sets `mlp` beside
MaskablePPO with the same network, rollout, minibatches and epochs, on the same native batch.
"""

import argparse
import os
import statistics
import subprocess
import sys
import time

import torch
from sb3_contrib import MaskablePPO
from timing import keep_to_one_core, print_table, ratios, short, with_spread
from torch.utils.flop_counter import FlopCounterMode

from pilegym.train import make_config, make_vec_env
from pilegym.train.runs.trainer import Trainer, first_checkpoint

TASKS = ("PileOn13x2-v0", "StealThePile2p-v0")
PRECISIONS = {"float32": torch.float32, "bfloat16": torch.bfloat16}
ROUNDS = 7
# Makes an update for each line that it reads, and prints its rate. Any release runs it.
_BY_TURNS = """
import sys, tempfile, time
from pilegym.train import make_config, train

def wait_for_a_turn(metrics):
    global started
    print(config.num_envs * config.rollout_steps / (time.process_time() - started), flush=True)
    go_on, started = bool(sys.stdin.readline()), time.process_time()
    return go_on

config, started = make_config(sys.argv[1], policy=sys.argv[2], validation_deals=0), 0
with tempfile.TemporaryDirectory() as folder:
    train(config, folder, callback=wait_for_a_turn)
"""


def our_update(config):
    """A function that makes one update: a rollout and its epochs."""
    config = config.replace(validation_deals=0)
    return Trainer(config, first_checkpoint(config)).updates().__next__


def stock_update(config):
    model = MaskablePPO(
        "MlpPolicy",
        make_vec_env(config.game, config.num_envs),
        n_steps=config.rollout_steps,
        batch_size=config.batch_size,
        n_epochs=config.epochs,
        policy_kwargs={"net_arch": [config.width] * config.depth},
        seed=0,
        device="cpu",
    )
    return lambda: model.learn(config.run.rollout_size, reset_num_timesteps=False)


def rates(*jobs, clock=time.process_time):
    """For each (function, units of work a call), its units a second in each round, by turns."""

    def rate(call, units):
        started = clock()
        call()
        return units / (clock() - started)

    _warming_up, *rounds = ([rate(*job) for job in jobs] for _ in range(1 + ROUNDS))
    return list(zip(*rounds, strict=True))


def large_products(dtype, count=20, size=512):
    matrix = torch.randn(size, size).to(dtype)
    return lambda: [matrix @ matrix for _ in range(count)], count * 2 * size**3


def beside_the_limit(task, precision):
    config = make_config(task, policy="relational", precision=precision)
    update, steps = our_update(config), config.run.rollout_size
    with FlopCounterMode(display=False) as counter:
        update()
    speeds, *peaks = rates((update, steps), *map(large_products, PRECISIONS.values()))
    limits = [max(peak) * steps / counter.get_total_flops() for peak in peaks]
    shares = (f"{statistics.median(speeds) / limit:.0%} of {short(limit)}" for limit in limits)
    return [task, precision, with_spread(speeds), *shares]


def beside_sb3(task):
    usual = make_config(task, policy="mlp")
    configs = [usual.replace(optimizer="adam", precision="float32"), usual]
    updates = stock_update(configs[0]), *map(our_update, configs)
    stock, *ours = rates(*((update, configs[0].run.rollout_size) for update in updates))
    cells = (cell for own in ours for cell in (own, ratios(own, stock)))
    return [task, *map(with_spread, (stock, *cells))]


def beside_another(python, task, policy):
    def turn(process):
        process.stdin.write("\n")
        return float(process.stdout.readline())

    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    with (
        subprocess.Popen([python, "-P", "-c", _BY_TURNS, task, policy], **pipes) as theirs,
        subprocess.Popen([sys.executable, "-P", "-c", _BY_TURNS, task, policy], **pipes) as ours,
    ):
        for process in (theirs, ours):
            process.stdout.readline()  # the first update, with the start
        old, new = zip(*([turn(theirs), turn(ours)] for _ in range(3 * ROUNDS)), strict=True)
        for process in (theirs, ours):
            process.communicate()
    return [task, policy, *map(with_spread, (old, new, ratios(new, old)))]


def on_a_device(device, task, policy):
    """The first updates record the graphs, and are not timed."""
    cells = []
    for file, threads in ((None, 1), ("large-batches", min(16, os.cpu_count()))):
        config = make_config(task, file, policy=policy, device=device, threads=threads)
        update = our_update(config)
        for _ in range(3):
            update()
        (speeds,) = rates((update, config.run.rollout_size), clock=time.perf_counter)
        cells.append(with_spread(speeds))
    return [task, policy, *cells]


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--device")
    parser.add_argument("--beside", metavar="PYTHON")
    given = parser.parse_args()
    cases = [(task, policy) for task in TASKS for policy in ("relational", "mlp")]
    if given.device:
        rows = [on_a_device(given.device, *case) for case in cases]
        sys.exit(print_table(["task", "network", "the defaults", "`large-batches`"], rows))
    keep_to_one_core()
    torch.set_num_threads(1)
    if given.beside:
        rows = [beside_another(given.beside, *case) for case in cases]
        sys.exit(print_table(["task", "network", "the other", "this one", "ratio"], rows))
    print_table(
        ["`relational` on", "in", "steps a second", *(f"{each} limit" for each in PRECISIONS)],
        [beside_the_limit(task, precision) for task in TASKS for precision in PRECISIONS],
    )
    print_table(
        ["`mlp` on", "MaskablePPO", "ours, Adam in float32", "ratio", "our defaults", "ratio"],
        [beside_sb3(task) for task in TASKS],
    )
