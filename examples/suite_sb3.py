"""Score an agent from another framework on the suite, beside the shipped baselines.

The defaults are the whole protocol, which takes hours. For a first look, in about a minute:

    python examples/suite_sb3.py --steps 10000 --seeds 2 --task PileOn4x1-v0

A second person checks the folder with `pilegym verify results/my-ppo`, and needs no torch.
"""

import argparse
from pathlib import Path

from sb3_contrib import MaskablePPO

from pilegym.train import make_vec_env, suite

parser = argparse.ArgumentParser()
parser.add_argument("--steps", type=int, default=suite.STEPS, choices=suite.CURVE)
parser.add_argument("--seeds", type=int, default=suite.SEEDS)
parser.add_argument("--task", action="append", choices=suite.TASKS)
parser.add_argument("--out", type=Path, default=Path("results/my-ppo"))
args = parser.parse_args()
tasks = args.task or suite.TASKS

for task in tasks:
    for seed in range(args.seeds):
        # SB3 finishes its rollout, so one of 2,000 steps ends exactly at each point of the curve.
        env = make_vec_env(task, 50)
        model = MaskablePPO(
            "MlpPolicy", env, learning_rate=1e-3, n_steps=40, batch_size=250, n_epochs=4, seed=seed
        )
        for steps in (point for point in suite.CURVE if point <= args.steps):
            model.learn(steps - model.num_timesteps, reset_num_timesteps=False)
            # A function `f(observation, action_mask) -> action` can stand in the model's place.
            score = suite.record(args.out, task, model, seed=seed, steps=steps, track="raw")
            print(f"{task}, seed {seed}, {steps:,} steps: normalised score {score:.3f}")

comparison = suite.compare(args.out, *suite.baselines(), tasks=tasks, steps=args.steps)
comparison.write_report(args.out / "report.html")
print(comparison)
print(suite.verify(args.out))
