"""The protocols. Other tasks, steps or reference scores need a new protocol name."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ...envs.core import checks
from ..configs.algorithms import all_algorithms
from ..configs.config import fields_of, groups_of
from ..configs.settings import EnvSettings

STEPS = 1_000_000
SEEDS = 5
CURVE = (10_000, 100_000, 250_000, 500_000, STEPS)  # where the baselines are scored


class Protocol(NamedTuple):
    """A set of tasks. All protocols have the same `STEPS` and `SEEDS`.

    Attributes:
        references: By task, the scores that count as 0 and as 1: `random`, and perfect play or the
            shipped `ppo`. `python benchmarks/suite_data.py references` measures them.
        headline: The statistic to quote: "iqm" or "mean".
    """

    references: Mapping[str, tuple[float, float]]
    headline: str


PROTOCOL = "suite-v1"
REFERENCES = {
    "PileOn4x1-v0": (0.3141, 1.0),
    "PileOn6x1-v0": (0.1084, 1.0),
    "PileOn9x2-v0": (0.2022, 1.0),
    "PileOn13x2-v0": (0.01, 1.0),
    "StealThePile2p-v0": (0.2857, 0.6062),
    "StealThePile4p-v0": (0.1081, 0.3335),
}
_FRONTIER_REFERENCES = {
    "PileOn13x2Sparse-v0": (0.01, 1.0),
    "PileOn26x3-v0": (0.0, 1.0),
    "PileOn20x2-v0": (0.0, 1.0),
    "PileOn13x2Deep6-v0": (0.0001, 1.0),
    "PileOn13x2Deep8-v0": (0.0, 1.0),
    "PileOnTransfer-v0": (0.0, 1.0),
}
PROTOCOLS = {
    PROTOCOL: Protocol(REFERENCES, "iqm"),
    "frontier-v1": Protocol(_FRONTIER_REFERENCES, "mean"),
}
TASKS = tuple(REFERENCES)
FRONTIER = tuple(_FRONTIER_REFERENCES)
PROTOCOL_OF = {task: name for name, each in PROTOCOLS.items() for task in each.references}

# The settings of our trainer that the protocols leave open
SETTINGS = {
    name
    for algorithm in all_algorithms().values()
    if algorithm.track == "raw"
    for name in fields_of(*(g for g in groups_of(algorithm) if not issubclass(g, EnvSettings)))
} - {"seed", "track", "init", "save_at"}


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
    low, high = PROTOCOLS[PROTOCOL_OF[task]].references[task]
    return (score - low) / (high - low)


def check_task(task: str) -> str:
    """The id without the `pilegym:` that `gymnasium.make` takes."""
    return checks.one_of("task", str(task).removeprefix("pilegym:"), PROTOCOL_OF)


def check_tasks(tasks: str | Sequence[str] | None, protocol: str | None = None) -> list[str]:
    """Tasks of one protocol, in the order given and each once. None stands for all of its tasks."""
    if protocol is not None:
        checks.one_of("protocol", protocol, PROTOCOLS)
    if tasks is None:
        return list(PROTOCOLS[protocol or PROTOCOL].references)
    chosen = list(dict.fromkeys(map(check_task, [tasks] if isinstance(tasks, str) else tasks)))
    if not chosen:
        raise ValueError("give at least one task")
    protocol = protocol or PROTOCOL_OF[chosen[0]]
    for task in chosen:
        if PROTOCOL_OF[task] != protocol:
            raise ValueError(f"{task} is a task of {PROTOCOL_OF[task]}, not of {protocol}")
    return chosen


def check_steps(steps: float) -> int:
    """A number of steps, which may be written as 1e6."""
    whole = isinstance(steps, float) and steps.is_integer()
    return checks.whole_number("steps", int(steps) if whole else steps, 0)
