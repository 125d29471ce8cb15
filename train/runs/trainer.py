"""A run in memory: it learns from one checkpoint to the next, and touches no file of its own."""

import contextlib
import dataclasses
import inspect
import pkgutil
import random
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch

from ...agents.base import Agent
from ...agents.loading import find_weights, load
from ...agents.networks import user_class
from ...agents.neural.base import Network
from ...agents.neural.weights import Tensors, flat, nested, unpack
from ...envs.games import FRONTIER
from ..configs.config import TrainConfig
from ..configs.settings import RunSettings
from ..episodes.matches import Match
from ..games.deal_sets import scored_options
from ..games.registry import find_task
from ..learning.learner import Learner, Metrics
from ..learning.model import find_device

_TRACKS = ("raw", "reward", "taught", "undeclared")  # from the least help to the most


@dataclass
class Checkpoint:
    """All that a run needs to go on.

    `tensors` has the parts `latest`, `best`, `unaveraged` (if `latest` is a running mean),
    `optimizer` and `state`, which is the algorithm's own.
    """

    track: str
    trained_on_test_deals: bool = False
    trained_on: list[dict[str, Any]] = field(default_factory=list)  # env options, with `init`'s
    network: dict[str, Any] = field(default_factory=dict)  # how to build it
    baselines: dict[str, float] = field(default_factory=dict)  # their validation scores
    history: list[Metrics] = field(default_factory=list)  # a row per checkpoint
    best_row: int = -1  # of the history
    tensors: dict[str, Tensors] = field(default_factory=dict)
    # Since the checkpoint before: for each N of `save_at`, the steps taken and the weights
    saved: dict[int, tuple[int, Tensors]] = field(default_factory=dict)

    @property
    def steps(self) -> int:
        return int(self.history[-1]["steps"]) if self.history else 0

    def describe(self, total_steps: int) -> str:
        score = self.history[-1].get("validation")
        validated = "" if score is None else f", validation {score:.3f}"
        return f"{self.steps:,} of {total_steps:,} steps{validated}"


def first_checkpoint(config: TrainConfig) -> Checkpoint:
    """What a run starts from: new weights or those of `init`, and the track that follows."""
    own = config.learned_by.track
    start = Checkpoint(own if isinstance(own, str) else own(config.values))
    start.trained_on_test_deals = bool(config.env.options.get("allow_test_deals"))
    cause, game, source = "its settings", config.env.game, config.run.init
    header: dict[str, Any] = {}
    if source:
        start.tensors["latest"], header = unpack("weights", find_weights(game, source), bare=True)
        if header.get("game", game.name) != game.name:
            raise ValueError(f"{source} holds weights for {header['game']}, not for {game.name}")
        if _TRACKS.index(track := header.get("track", "undeclared")) > _TRACKS.index(start.track):
            start.track, cause = track, f"the weights of {source}"
        start.trained_on_test_deals |= header.get("trained_on_test_deals", False)
        start.trained_on = header.get("trained_on", [])
    if config.run.track not in ("auto", start.track):
        raise ValueError(f"{cause} put this run on the track {start.track}, not {config.run.track}")
    _refuse_unused_sizes(config, header.get("network", {}))
    return start


def _refuse_unused_sizes(config: TrainConfig, inherited: dict[str, Any]) -> None:
    """A user's class gets `width` and `depth` only if it takes them."""
    if ":" not in (policy := config.run.policy):
        return
    cls = config.objects.get(policy) or user_class(policy)
    usual = dataclasses.asdict(RunSettings()) | config.learned_by.defaults_for(policy, "")
    for name in sorted({"width", "depth"} - inspect.signature(cls).parameters.keys()):
        chosen = config.values[name] not in (usual[name], inherited.get(name))
        if chosen and not issubclass(cls, Network):
            raise ValueError(f"{policy} takes no {name}, so that setting would be ignored")


def make_learner(config: TrainConfig) -> Learner:
    learner: Learner = pkgutil.resolve_name(config.learned_by.learner)(config)
    return learner


class Trainer:
    """Builds the learner of a config, and puts it where a checkpoint left off."""

    def __init__(self, config: TrainConfig, checkpoint: Checkpoint) -> None:
        self.config, self.checkpoint = config, dataclasses.replace(checkpoint, saved={})
        self._device = find_device(config.run.device)
        self._saved: dict[int, tuple[int, Tensors]] = {}
        with self._isolated(0):
            self.learner = learner = make_learner(config)
            learner.steps = checkpoint.steps
            new = [each for each in learner.tables if each not in checkpoint.trained_on]
            self.checkpoint.trained_on = checkpoint.trained_on + new
            if checkpoint.tensors:
                try:
                    learner.model.load_state(checkpoint.tensors)
                except RuntimeError as error:
                    source = "the checkpoint" if checkpoint.steps else config.run.init
                    cause = " ".join(str(error).split())[:300]
                    raise ValueError(f"{source} does not fit the network: {cause}") from None
            if checkpoint.steps:
                learner.load_state(nested(checkpoint.tensors.get("state", {})))
                return
            self.checkpoint.network = learner.model.description
            names = config.learned_by.baselines if config.run.validation_deals else ()
            self.checkpoint.baselines = {n: self.validate(load(config.env.game, n)) for n in names}

    def updates(self) -> Iterator[Metrics]:
        """Learn on, and yield each update's metrics. Some updates renew `self.checkpoint`."""
        run, learner = self.config.run, self.learner
        self._started = time.perf_counter(), time.process_time()
        while learner.steps < run.total_steps:
            started, rate = time.perf_counter(), learner.learning_rate()
            size = run.rollout_size - learner.steps % run.rollout_size
            size = min(size, run.total_steps - learner.steps)
            self._save_weights(until=learner.steps + size)
            for group in learner.model.optimizer.param_groups:
                group["lr"].fill_(rate)
            with self._isolated(1, learner.steps) as generator:
                metrics = learner.update(size, generator)
            learner.steps += size
            speed = size / (time.perf_counter() - started)
            metrics = {"steps": learner.steps, "time": time.time()} | metrics
            metrics |= {"learning_rate": rate, "steps_per_second": speed}
            if learner.steps == run.total_steps:
                self._save_weights(until=np.inf)
            if learner.steps % run.checkpoint_interval == 0 or learner.steps == run.total_steps:
                self.checkpoint = self.take_checkpoint(metrics)
                metrics = self.checkpoint.history[-1]
            yield metrics

    def take_checkpoint(self, metrics: Metrics) -> Checkpoint:
        """Validate the learner as it stands after the update that gave these metrics."""
        learner, before = self.learner, self.checkpoint
        tensors, row = before.tensors | learner.model.state(), {"steps": metrics["steps"]}
        if self.config.run.validation_deals:
            with self._isolated(2):
                row["validation"] = self.validate(learner.model.agent(tensors["latest"]))
        last = before.history[-1] if before.history else {}
        now = time.perf_counter(), time.process_time()
        for name, end, start in zip(("seconds", "cpu_seconds"), now, self._started, strict=True):
            row[name] = last.get(name, 0) + end - start
        after = dataclasses.replace(before, history=[*before.history, row | metrics])
        best = before.history[before.best_row] if before.history else row
        if learner.keeps_last or row.get("validation", 0) >= best.get("validation", 0):
            after.best_row, tensors["best"] = len(before.history), tensors["latest"]
        after.tensors, after.saved = tensors | {"state": flat(learner.state())}, self._saved
        self._started, self._saved = now, {}
        return after

    def validate(self, agent: Agent) -> float:
        """The mean score over the run's tables, on deals that are kept for validation."""
        config, tables = self.config, self.config.tables()
        if config.env.id in FRONTIER and tables == TrainConfig(config.game).tables():
            tables = [scored_options(config.env.id)]
        task, opponent = find_task(config.env.game), self.learner.validation_opponent()
        if opponent is None and task.usual_opponent:
            opponent = load(task.game, task.usual_opponent)
        opponents = [opponent] if opponent else []
        score, names = 0.0, [config.values.get("validation_opponent", "")] * len(opponents)
        for table in (each for index, each in enumerate(tables) if each not in tables[:index]):
            options = task.options({key: table[key] for key in task.defaults if key in table})
            match = Match(task, agent, opponents, options, opponent_names=names)
            # Each deal is played from every seat, so a large table gets fewer deals.
            share = tables.count(table) / len(tables)
            count = max(1, round(config.run.validation_deals * share * min(1, 2 / match.seats)))
            deals = task.validation_deals(count, table)
            score += share * float(match.play(deals)["score"].mean())
        return score

    def _save_weights(self, until: float) -> None:
        steps = self.learner.steps
        for wanted in (each for each in self.config.run.save_at if steps <= each < until):
            self._saved[wanted] = steps, self.learner.model.weights()

    @contextlib.contextmanager
    def _isolated(self, *key: int) -> Iterator[np.random.Generator]:
        """Seeds all global generators and sets torch's threads, and then puts the caller's back.

        The seed follows from the run's and the key, so no generator needs to be stored.
        """
        generator = np.random.default_rng([self.config.run.seed, *key])
        seed, device = int(generator.integers(2**32)), self._device
        before = torch.get_num_threads(), random.getstate(), np.random.get_state()  # noqa: NPY002
        devices = [] if device.type == "cpu" else [device]
        try:
            with torch.random.fork_rng(devices, device_type=device.type):
                torch.set_num_threads(self.config.run.threads)
                torch.default_generator.manual_seed(seed)  # torch.manual_seed seeds every GPU too
                if devices:
                    state = torch.Generator(device).manual_seed(seed).get_state()
                    torch.get_device_module(device).set_rng_state(state, device)
                random.seed(seed)
                np.random.seed(seed)  # noqa: NPY002
                yield generator
        except (MemoryError, RuntimeError) as error:
            if isinstance(error, RuntimeError) and "allocate" not in str(error):
                raise
            raise ValueError(
                "the run needs more memory than there is: lower num_envs, rollout_steps, "
                "batch_size or width"
            ) from error
        finally:
            torch.set_num_threads(before[0])
            random.setstate(before[1])
            np.random.set_state(before[2])  # noqa: NPY002
