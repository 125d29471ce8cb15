"""A stock MaskablePPO on both forms of Pile-On: python benchmarks/stock_ppo.py"""

import time

import torch
from sb3_contrib import MaskablePPO
from timing import print_table, ratios, with_spread

from pilegym.train import make_vec_env

IDS = ("PileOnCompact-v0", "PileOn-v0")
SETTINGS = [(1, 64), (64, 512)]  # games and `batch_size`; the first are SB3's defaults


def rate(model):
    started = time.process_time()
    steps = model.n_steps * model.n_envs
    model.learn(steps, reset_num_timesteps=False)
    return steps / (time.process_time() - started)


def compare(games, batch_size, rounds=3):
    # Rollouts of four batches keep the run short, and leave the work for each step as it is.
    settings = {
        "n_steps": 4 * batch_size // games,
        "batch_size": batch_size,
        "seed": 0,
        "device": "cpu",
    }
    models = [MaskablePPO("MlpPolicy", make_vec_env(each, games), **settings) for each in IDS]
    _warming_up, *rates = ([*map(rate, models)] for _ in range(1 + rounds))
    compact, plain = zip(*rates, strict=True)
    cells = map(with_spread, (compact, plain, ratios(compact, plain)))
    return [str(games), str(batch_size), *cells]


if __name__ == "__main__":
    torch.set_num_threads(1)
    print_table(["games", "batch size", *IDS, "ratio"], [compare(*each) for each in SETTINGS])
