"""A results folder, with one results file for each task, training seed and number of steps."""

import hashlib
import itertools
import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ...agents.loading import RUN_WEIGHTS, load, name_of, names, seed_runs
from ...envs.core import checks
from ...envs.core.arrays import Array, Ints
from ...envs.core.paths import user_path
from ...envs.games import suite_deals
from ..episodes.matches import MAX_SEED
from ..evaluation.evaluate import Evaluation, evaluate
from ..evaluation.results import blaming
from ..games.deal_sets import MAX_DEALS, scored_options
from ..games.registry import find_task
from ..io.files import check_writable
from ..io.progress import progress_bar
from .protocol import PROTOCOL_OF, PROTOCOLS, Point, check_steps, check_task, normalised
from .sources import (
    BASELINES,
    RESULT_NAME,
    Source,
    labelled,
    locate,
    read_curves,
    result_files,
    tasks_for,
)

SETTINGS_FILE = "settings.json"  # marks a folder of `pilegym suite`
OMITTED = "omitted_losses"  # counts the lost games that a large shipped file leaves out

Fingerprints = Mapping[str, Sequence[float]]  # of a user's network class, by task


@dataclass(frozen=True)
class PointResult:
    """What a comparison needs of one results file."""

    score: float  # not normalised
    agent: Mapping[str, Any]  # its row in the evaluation's summary
    settings: Mapping[str, Any] | None  # the trainer's, if `pilegym suite` made the result
    games_digest: str


@dataclass(frozen=True)
class ResultsFolder:
    """The verified contents of a results folder."""

    name: str
    points: Mapping[Point, PointResult]

    @property
    def final_steps(self) -> int:
        """The length of the runs, which `pilegym suite` may not have reached yet."""
        planned = [each.settings["steps"] for each in self.points.values() if each.settings]
        return int(max(*planned, *(point.steps for point in self.points), 0))

    def budget(self, steps: int) -> int:
        """The point to compare at `steps`. An agent that does not learn has only the point 0."""
        return steps if self.final_steps else 0

    def grid(self, tasks: Sequence[str], steps: int) -> list[list[Point]]:
        """The points that a score needs: a row for each seed that any of the tasks has."""
        seeds = sorted({point.seed for point in self.points if point.task in tasks}) or [0]
        return [[Point(task, seed, self.budget(steps)) for task in tasks] for seed in seeds]

    def missing(self, tasks: Sequence[str], steps: int) -> list[Point]:
        return [each for row in self.grid(tasks, steps) for each in row if each not in self.points]

    def scores(self, tasks: Sequence[str], steps: int) -> Array:
        """Normalised scores, of shape (seeds, tasks)."""
        if missing := self.missing(tasks, steps):
            raise ValueError(self._describe_holes(missing, tasks))
        grid = self.grid(tasks, steps)
        return np.array([[normalised(p.task, self.points[p].score) for p in row] for row in grid])

    def _describe_holes(self, missing: Sequence[Point], tasks: Sequence[str]) -> str:
        steps, held = missing[0].steps, sorted({point.steps for point in self.points})
        if steps not in held:
            listed = ", ".join(map(str, held))
            return f"{self.name} has no results at {steps:,} steps, only at {listed}"
        seeds = {task: [str(p.seed) for p in missing if p.task == task] for task in tasks}
        holes = "; ".join(f"{task} seed {', '.join(each)}" for task, each in seeds.items() if each)
        whole = " ".join(f"--task {task}" for task, each in seeds.items() if not each)
        advice = f". To score its complete tasks alone, pass {whole} (or tasks=)" if whole else ""
        return f"{self.name} lacks results at {steps:,} steps for {holes}{advice}"

    def repeats(self, tasks: Sequence[str], steps: int) -> list[str]:
        """A learner's seeds that are one policy, and so say nothing of the spread between runs."""
        found: list[str] = []
        for column in zip(*self.grid(tasks, steps), strict=True) if self.final_steps else ():
            for first, second in itertools.combinations(column, 2):
                a, b = self.points.get(first), self.points.get(second)
                if a and b and _same_policy(a, b):
                    found.append(f"seeds {first.seed} and {second.seed} of {first.task}")
        return found


def record(
    folder: Source,
    task: str,
    policy: Any,
    *,
    seed: int,
    steps: float,
    track: str | None = None,
    deterministic: bool | None = None,
    trust: bool = False,
    overwrite: bool = False,
) -> float:
    """Score a policy on a task's test set, and keep every game in a results folder.

    Call it at several `steps` of one run for a learning curve. Other processes may record into
    the same folder meanwhile.

    Args:
        folder: The results folder, which is made if need be.
        task: One of `TASKS` or `FRONTIER`, which decides the protocol.
        policy: Whatever `agents.load` takes. Of a run folder, the final weights are scored.
        seed: The seed of the training run. It also decides the policy's random choices.
        steps: The budget: the policy has learned from at most this many of its own steps. An agent
            that does not learn has 0, and then joins a comparison at any number of steps.
        track: The help that the policy had. The default is its own track, or "undeclared".
        deterministic: Whether a network plays its best move or samples, as in `evaluate`.
        trust: Allows files to be opened that can run any code, such as an SB3 `.zip`.
        overwrite: Whether a result of this task, seed and steps may be replaced.

    Returns:
        The normalised score.
    """
    point = Point(check_task(task), checks.whole_number("seed", seed, 0), check_steps(steps))
    path = check_writable(Path(folder, point.file_name), overwrite)
    if path.with_name(SETTINGS_FILE).exists():
        raise ValueError(f"{folder} belongs to a run of `pilegym suite`; choose another folder")
    agent = load(
        point.task, _final_weights(point.task, policy), deterministic=deterministic, trust=trust
    )
    if (trained := agent.trained_steps or 0) > point.steps:
        raise ValueError(
            f"{name_of(policy)} has learned from {trained:,} steps, more than steps={point.steps}"
        )
    evaluation = play(point, {name_of(policy): agent}, track)
    save(evaluation, point, path, overwrite=overwrite)
    return normalised(point.task, mean_score(evaluation))


def _final_weights(task: str, policy: Any) -> Any:
    """Of a run folder, `agents.load` would take the weights that did best in validation."""
    if (
        isinstance(policy, str | os.PathLike)
        and policy not in names(task)
        and not seed_runs(policy)
    ):
        best, latest = (user_path(policy) / name for name in RUN_WEIGHTS)
        if best.exists():
            return latest
    return policy


def play(point: Point, agent: Mapping[str, Any], track: str | None = None) -> Evaluation:
    return evaluate(point.task, agent, track=track, seed=point.seed % (MAX_SEED + 1))


def save(
    evaluation: Evaluation,
    point: Point,
    path: Path,
    settings: Mapping[str, Any] | None = None,
    overwrite: bool = False,
    **more: int,
) -> None:
    header = {"protocol": PROTOCOL_OF[point.task], **point._asdict(), "settings": settings, **more}
    _check_protocol(evaluation, point, header)
    evaluation.save(path, overwrite, extra=header | {"checksum": _checksum(evaluation, header)})


def scores(
    source: Source,
    *,
    tasks: str | Sequence[str] | None = None,
    steps: float | None = None,
    protocol: str | None = None,
) -> Array:
    """Normalised scores of shape (seeds, tasks), as rliable takes them. The games are verified.

    Args:
        source: A results folder, or one of the `baselines`.
        tasks: The columns. The default is all of the protocol's. Each seed must have them all.
        steps: A point of the learning curve. The default is the last one.
        protocol: "suite-v1" or "frontier-v1", for a source that has both. A baseline's default
            is the first.
    """
    chosen = tasks_for([source], tasks, protocol)
    steps = None if steps is None else check_steps(steps)
    results = read_folder(source, chosen, trust_baselines=True)
    return results.scores(chosen, results.final_steps if steps is None else steps)


def validation_deals(task: str, count: int = 1000) -> Ints:
    """Deal numbers to tune on, for `evaluate(task, policy, deals=...)`.

    They are chosen as the task's test deals are, and none is a test deal in disguise.
    """
    task, count = check_task(task), checks.whole_number("count", count, 1, MAX_DEALS)
    return find_task(task).validation_deals(count, scored_options(task))


def read_folder(
    source: Source, tasks: Sequence[str], trust_baselines: bool = False
) -> ResultsFolder:
    """Read and verify a folder's results on some tasks of one protocol.

    With `trust_baselines`, a shipped baseline's games replay, but its opponent is not run again.
    """
    name, source = labelled(source)
    folder = locate(source)
    shipped = folder.parent == BASELINES
    if not (paths := result_files(folder, tasks)):
        raise ValueError(f"{name} holds no results on these tasks of {PROTOCOL_OF[tasks[0]]}")
    points: dict[Point, PointResult] = {}
    with progress_bar("verifying", len(paths), shown=True) as bar:
        for path in paths:
            evaluation, point = read_file(path, verify=not (shipped and trust_baselines))
            if not point or path.name.removesuffix(".gz") != point.file_name or point in points:
                raise ValueError(f"{path} is a copy, or was renamed: it holds {point}")
            agent, settings = evaluation.summary["results"][0], evaluation.extra["settings"]
            points[point] = PointResult(
                mean_score(evaluation), agent, settings, _digest(evaluation)
            )
            bar.advance(1)
    _check_one_method(name, points)
    if shipped:
        points |= _curve(folder.name, points)
    return ResultsFolder(name, points)


def _check_one_method(name: str, points: Mapping[Point, PointResult]) -> None:
    """A folder has one track, and the seeds that are averaged play alike.

    Modes may differ between the tasks, since only in Pile-On can a position repeat.
    """
    first: dict[Any, tuple[Point, Any]] = {}
    networks: dict[str, Sequence[float]] = {}
    for point, result in points.items():
        column, settings = (point.task, point.steps), dict(result.settings or {})
        if not same_network(networks, network := settings.pop("network", {})):
            raise ValueError(f"{name} mixes networks: the class was edited before {point}")
        networks |= network
        for key, value in {
            ("trainer settings",): settings or None,
            ("tracks",): result.agent["track"],
            ("modes", column): result.agent["mode"],
            ("search budgets", column): result.agent["budget"],
        }.items():
            other, expected = first.setdefault(key, (point, value))
            if value != expected:
                raise ValueError(f"{name} mixes {key[0]}: {point} has {value}, {other} {expected}")


def same_network(a: Fingerprints, b: Fingerprints) -> bool:
    """The tolerance is for another processor's rounding."""
    return all(np.allclose(a[task], b[task], rtol=1e-4) for task in a.keys() & b.keys())


def read_file(path: Path, verify: bool = True) -> tuple[Evaluation, Point | None]:
    """A results file, and its place in the suite if it has one."""
    evaluation = Evaluation.load(path, verify)
    with blaming(path):
        header = evaluation.extra
        ours = "checksum" in header and header.get("protocol") in [*PROTOCOLS]
        if not ours and not RESULT_NAME.fullmatch(path.name):  # `extra` is the user's own
            return evaluation, None
        if "protocol" not in header:
            raise ValueError("it is no result of the suite, as `suite.record` writes them")
        point = Point(
            check_task(header["task"]),
            checks.whole_number("seed", header["seed"], 0),
            checks.whole_number("steps", header["steps"], 0),
        )
        if header["protocol"] != (protocol := PROTOCOL_OF[point.task]):
            raise ValueError(f"its protocol is {header['protocol']!r}, not {protocol}")
        _check_protocol(evaluation, point, header)
        if header.pop("checksum", None) != _checksum(evaluation, header):
            raise ValueError("it was changed after it was recorded: its checksum does not match")
    return evaluation, point


def mean_score(evaluation: Evaluation) -> float:
    (games,) = evaluation.games.values()
    return float(games["score"].sum() / (len(games["score"]) + evaluation.extra.get(OMITTED, 0)))


def _check_protocol(evaluation: Evaluation, point: Point, header: Mapping[str, Any]) -> None:
    summary = evaluation.summary
    agent, *others = summary["results"]
    if summary["env"] != point.task or summary["set"] != f"{point.task}-test":
        raise ValueError(f"its games are not those of the test set of {point.task}")
    omitted = header.get(OMITTED, 0) * summary["deal_count"] / agent["games"]  # in deals
    if summary["deal_count"] + omitted != len(suite_deals(point.task)):
        raise ValueError(f"it lacks games of the test set of {point.task}")
    if others or agent["opponent"] != find_task(point.task).usual_opponent:
        raise ValueError(f"its players are not one agent at the table of {point.task}")
    if agent["trained_on_test_deals"]:
        raise ValueError("the policy was trained on test deals, which the suite forbids")
    helps = {
        "engineered features": agent["handmade_inputs"],
        "a pruned mask": agent["useful_only"],
        "the history": agent["form"] == "history",
    }
    if agent["track"] == "raw" and (used := [name for name, has in helps.items() if has]):
        raise ValueError(f"the policy uses {' and '.join(used)}, so its track is not raw")


def _digest(evaluation: Evaluation) -> str:
    """The SHA-256 of every move."""
    (games,) = evaluation.games.values()
    return hashlib.sha256("\n".join(games["actions"]).encode()).hexdigest()


def _checksum(evaluation: Evaluation, header: Mapping[str, Any]) -> str:
    """Ties what no replay can prove to the games. It shows an edit, but is no signature."""
    agent = evaluation.summary["results"][0]
    claims = [header, agent["track"], agent["mode"], agent["digest"], _digest(evaluation)]
    return hashlib.sha256(json.dumps(claims, sort_keys=True).encode()).hexdigest()


def _same_policy(a: PointResult, b: PointResult) -> bool:
    """A declared digest may name a method, but a network's covers its weights."""
    weights = a.agent["mode"] and a.agent["digest"]
    return a.games_digest == b.games_digest or (bool(weights) and weights == b.agent["digest"])


def _curve(baseline: str, finals: Mapping[Point, PointResult]) -> dict[Point, PointResult]:
    runs = {point[:2]: result for point, result in finals.items()}
    curve = {}
    for name, task, seed, steps, score in read_curves():
        if name == baseline and (run := runs.get((task, int(seed)))):
            curve[Point(task, int(seed), int(steps))] = replace(run, score=float(score))
    return curve
