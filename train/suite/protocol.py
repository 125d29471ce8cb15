"""The protocol `suite-v1`. Other tasks, steps or reference scores need a new protocol name."""

from collections.abc import Sequence
from typing import NamedTuple

from ...envs.core import checks
from ..configs.config import fields_of
from ..learning.settings import OptimizerSettings, PPOSettings, RunSettings

PROTOCOL = "suite-v1"
STEPS = 1_000_000
SEEDS = 5
CURVE = (10_000, 100_000, 250_000, 500_000, STEPS)  # where the baselines are scored

# The scores that count as 0 and as 1: `random`, and perfect play or the shipped `ppo`.
# `python benchmarks/suite_data.py references` measures them.
REFERENCES = {
    "PileOn4x1-v0": (0.3141, 1.0),
    "PileOn6x1-v0": (0.1084, 1.0),
    "PileOn9x2-v0": (0.2022, 1.0),
    "PileOn13x2-v0": (0.01, 1.0),
    "StealThePile2p-v0": (0.2857, 0.6062),
    "StealThePile4p-v0": (0.1081, 0.3335),
}
TASKS = tuple(REFERENCES)

# The settings of our trainer that the protocol leaves open
SETTINGS = tuple(
    name
    for name in fields_of(RunSettings, OptimizerSettings, PPOSettings)
    if name not in ("seed", "algorithm", "track", "init", "save_at")
)


class Point(NamedTuple):
    """A point of one run's learning curve."""

    task: str
    seed: int
    steps: int

    def __str__(self) -> str:
        return f"{self.task} seed {self.seed} at {self.steps:,} steps"

    @property
    def file_name(self) -> str:
        return f"{self.task}_seed-{self.seed}_steps-{self.steps}.jsonl"


def normalised(task: str, score: float) -> float:
    low, high = REFERENCES[task]
    return (score - low) / (high - low)


def check_task(task: str) -> str:
    """The id without the `pilegym:` that `gymnasium.make` takes."""
    return checks.one_of("task", str(task).removeprefix("pilegym:"), TASKS)


def check_tasks(tasks: str | Sequence[str] | None) -> list[str]:
    """The tasks in the order given, each once. None stands for all six."""
    given = TASKS if tasks is None else [tasks] if isinstance(tasks, str) else tasks
    if not given:
        raise ValueError("give at least one task")
    return list(dict.fromkeys(map(check_task, given)))


def check_steps(steps: float) -> int:
    """A number of steps, which may be written as 1e6."""
    whole = isinstance(steps, float) and steps.is_integer()
    return checks.whole_number("steps", int(steps) if whole else steps, 0)
