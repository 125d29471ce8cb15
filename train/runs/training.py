"""Training: learn for a while, validate, save a checkpoint, and again."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch

from ...agents.base import Agent
from ...agents.loading import load
from ...agents.neural.weights import build_agent
from ...envs.games import PILE_ON, find_game
from .. import sets
from ..config import TrainConfig
from ..episodes.matches import Match
from ..io.progress import progress_bar
from ..learning.learner import Learner
from .folder import Checkpoint, RunFolder

_BASELINES = {"pile-on": ("greedy", "tips"), "steal-the-pile": ("greedy", "counting")}


def train(
    config: TrainConfig, out: str | Path, *, overwrite: bool = False, progress: bool = False
) -> Path:
    """Train an agent into the new run folder `out`, which `agents.load` then opens."""
    run = RunFolder(Path(out))
    run.check_free(overwrite)
    with torch_threads(config.threads):
        learner = Learner(config)  # before any file is touched, since it may refuse the config
        checkpoint = first_checkpoint(learner)
        with run.locked():
            run.check_free(overwrite)
            run.begin(config)
            _train_to_the_end(learner, checkpoint, run, progress)
    return run.path


def resume(out: str | Path, *, progress: bool = False) -> Path:
    """Go on from a run's last checkpoint, exactly as if it had never stopped."""
    run = RunFolder(Path(out))
    config = run.config()
    with torch_threads(config.threads), run.locked():
        checkpoint = run.load()
        learner = Learner(config)
        if checkpoint is None:
            checkpoint = first_checkpoint(learner)
        else:
            learner.restore(checkpoint)
            run.publish(checkpoint)
        _train_to_the_end(learner, checkpoint, run, progress)
    return run.path


def _train_to_the_end(
    learner: Learner, checkpoint: Checkpoint, run: RunFolder, progress: bool
) -> None:
    config = learner.config
    with progress_bar(config.game, config.total_steps, progress, checkpoint.steps) as bar:
        while checkpoint.steps < config.total_steps:
            train_stage(learner, checkpoint, bar.reach)
            run.save(checkpoint)
            bar.say(f"{run.path}: {checkpoint.describe(config.total_steps)}")


def train_stage(
    learner: Learner, checkpoint: Checkpoint, on_progress: Callable[[int], None] = lambda _: None
) -> None:
    """Learn until the next checkpoint is due, validate, and bring `checkpoint` up to date."""
    config = learner.config
    stage = max(1, round(config.checkpoint_every / config.rollout_size)) * config.rollout_size
    last = checkpoint.history[-1] if checkpoint.history else {"seconds": 0, "cpu_seconds": 0}
    started, cpu_started = time.perf_counter(), time.process_time()
    statistics = learner.learn(min(stage, config.total_steps - checkpoint.steps), on_progress)
    learner.save_into(checkpoint)
    agent = build_agent(find_game(config.game), checkpoint.latest, learner.network)
    row = {
        "steps": learner.model.num_timesteps,
        "validation": validate(config, agent),
        "seconds": last["seconds"] + time.perf_counter() - started,
        "cpu_seconds": last["cpu_seconds"] + time.process_time() - cpu_started,
        "time": time.time(),
    }
    checkpoint.history.append(row | statistics)
    if checkpoint.best_row is checkpoint.history[-1]:
        checkpoint.best = checkpoint.latest


def validate(config: TrainConfig, agent: Agent) -> float:
    """The win rate, or the mean win share over the run's tables, on deals kept for validation."""
    game = find_game(config.game)
    if game == PILE_ON:
        match = Match(game, agent, None, {"ranks": config.ranks, "spaces": config.spaces})
        return float(match.play(sets.validation_deals(config.validation_deals))["score"].mean())
    opponent = load(game, config.validation_opponent)
    scores = {}
    for players in set(config.players):
        # Each table size gets its part of the games, which are a deck in each seat.
        part = config.players.count(players) / len(config.players)
        deals = sets.validation_deals(max(1, round(config.validation_deals * part * 2 / players)))
        scores[players] = Match(game, agent, opponent, {"players": players}).play(deals)["score"]
    return float(np.mean([scores[players].mean() for players in config.players]))


def first_checkpoint(learner: Learner) -> Checkpoint:
    config = learner.config
    names = _BASELINES[config.game]
    baselines = {name: validate(config, load(config.game, name)) for name in names}
    return Checkpoint(config.settings(), learner.network, baselines)


@contextmanager
def torch_threads(threads: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        yield
    finally:
        torch.set_num_threads(before)
