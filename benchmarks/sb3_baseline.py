"""Train the suite's baseline `sb3`: stock MaskablePPO with its `MlpPolicy`.

    python benchmarks/sb3_baseline.py results/sb3
    python benchmarks/suite_data.py ship sb3 results/sb3 --protocol suite-v1 --overwrite

A second call goes on after the last finished run. The models are kept in the folder `models`.
"""

import argparse
from pathlib import Path

import torch
from sb3_contrib import MaskablePPO

from pilegym.train import make_vec_env, suite

# Close to the settings of our own PPO. SB3 finishes its rollout, and one of 5,000 steps ends
# exactly at each point of the curve.
GAMES = 500
SETTINGS = {
    "n_steps": 10,
    "batch_size": 500,
    "n_epochs": 1,
    "learning_rate": 2e-3,
    "gamma": 0.95,
    "gae_lambda": 0.8,
    "ent_coef": 0.02,
    "device": "cpu",
}


def train(folder, task, seed):
    if (folder / f"models/{task}_{seed}_{suite.STEPS}.zip").exists():
        return
    model = MaskablePPO("MlpPolicy", make_vec_env(task, GAMES), seed=seed, **SETTINGS)
    for steps in suite.CURVE:
        model.learn(steps - model.num_timesteps, reset_num_timesteps=False)
        score = suite.record(
            folder, task, model, seed=seed, steps=model.num_timesteps, track="raw", overwrite=True
        )
        model.save(folder / f"models/{task}_{seed}_{steps}.zip")
        print(f"{task}, seed {seed}, {steps:,} steps: normalised score {score:.3f}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, action="append", help="Train only this seed.")
    args = parser.parse_args()
    torch.set_num_threads(1)
    torch.distributions.Distribution.set_default_validate_args(False)  # only slows it down
    (args.folder / "models").mkdir(parents=True, exist_ok=True)
    for seed in args.seed or range(suite.SEEDS):
        for task in suite.TASKS:
            train(args.folder, task, seed)
