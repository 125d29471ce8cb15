"""Tune the trainer with Optuna, which prunes the trials that fall behind."""

import tempfile

import optuna

from pilegym.train import make_config, train


def objective(trial):
    config = make_config(
        "steal-the-pile",
        steps=24_576,
        checkpoint_every=8192,
        num_envs=128,
        validation_deals=300,
        learning_rate=trial.suggest_float("learning_rate", 1e-4, 3e-2, log=True),
        ent_coef=trial.suggest_float("ent_coef", 1e-4, 0.1, log=True),
    )
    scores = []

    def report(figures):
        if "validation" in figures:
            scores.append(figures["validation"])
            trial.report(figures["validation"], figures["steps"])
        return not trial.should_prune()  # False stops the run

    with tempfile.TemporaryDirectory() as folder:
        train(config, folder, callback=report)
    if trial.should_prune():
        raise optuna.TrialPruned
    return max(scores)


study = optuna.create_study(
    direction="maximize",
    sampler=optuna.samplers.TPESampler(seed=0),
    pruner=optuna.pruners.MedianPruner(n_startup_trials=2),
)
study.optimize(objective, n_trials=5)
print(f"best validation score {study.best_value:.3f} with {study.best_params}")
