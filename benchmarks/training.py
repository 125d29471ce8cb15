"""The trainer's speed on the track raw, in processor time on one core. It takes about a minute.

The first table sets it beside the arithmetic limit: its steps a second if only its matrix products
took time, at the core's best rate for a large product. The second sets `mlp` beside MaskablePPO
with the same network, rollout, minibatches and epochs, on the same native batch.
"""

import statistics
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


def rates(*jobs):
    """For each (function, units of work a call), its units a second in each round, by turns."""

    def rate(call, units):
        started = time.process_time()
        call()
        return units / (time.process_time() - started)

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


if __name__ == "__main__":
    keep_to_one_core()
    torch.set_num_threads(1)
    print_table(
        ["`relational` on", "in", "steps a second", *(f"{each} limit" for each in PRECISIONS)],
        [beside_the_limit(task, precision) for task in TASKS for precision in PRECISIONS],
    )
    print_table(
        ["`mlp` on", "MaskablePPO", "ours, Adam in float32", "ratio", "our defaults", "ratio"],
        [beside_sb3(task) for task in TASKS],
    )
