"""The registry of tasks. No other shared code imports a game's package, and this does so lazily."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from ...envs.core import checks
from ...envs.games import PILE_ON, STEAL_THE_PILE, Game, find_env, find_game
from ..configs.algorithms import ALGORITHMS, Algorithm, raw_algorithms

if TYPE_CHECKING:
    from .task import Options, Task


class _Loaders(NamedTuple):
    task: Callable[[], Task]
    best_response: Callable[[], Any] | None = None


@functools.cache
def _pile_on() -> Task:
    from .pile_on.task import PileOnTask

    return PileOnTask()


@functools.cache
def _steal_the_pile() -> Task:
    from .steal_the_pile.task import StealThePileTask

    return StealThePileTask()


def _steal_the_pile_best_response() -> Any:
    from .steal_the_pile import exploit

    return exploit


_TASKS = {
    PILE_ON.name: _Loaders(_pile_on),
    STEAL_THE_PILE.name: _Loaders(_steal_the_pile, _steal_the_pile_best_response),
}


def register_task(task: Task, algorithms: Sequence[Algorithm] = ()) -> None:
    """Let `evaluate`, `pilegym play` and the trainer take a registered game of your own.

    Args:
        task: The game as a benchmark.
        algorithms: The ways to learn it. By default they are plain PPO and PQN.
    """
    if task.game.name in _TASKS and type(find_task(task.game)) is not type(task):
        raise ValueError(f"{task.game.name} has another task already")
    _TASKS[task.game.name] = _Loaders(lambda: task)
    ALGORITHMS[task.game.name] = algorithms or raw_algorithms()


def _loaders(game: str | Game) -> _Loaders:
    name = find_game(game).name
    if name not in _TASKS:
        raise ValueError(f"{name} has no task: give it one with pilegym.train.register_task")
    return _TASKS[name]


def find_task(game: str | Game) -> Task:
    return _loaders(game).task()


def find_best_response(game: str | Game) -> Any:
    if (load := _loaders(game).best_response) is None:
        raise ValueError(
            f"{find_game(game).name} has no exploitability: that takes a game in which one seat "
            "responds to another, such as steal-the-pile"
        )
    return load()


class Setup(NamedTuple):
    """What a game's name or an env id means, together with the options that a user gave."""

    task: Task
    env_id: str
    options: dict[str, Any]  # the task's, checked
    form: str  # the observation format for a policy that names none


def find_setup(name: str | Game, given: Options) -> Setup:
    env_id, game, registered = find_env(name)
    task = find_task(game)
    options = {key: registered[key] for key in (*task.defaults, *game.forms) if key in registered}
    options |= given
    forms = [form for form in game.forms if checks.flag(form, options.pop(form, False))]
    return Setup(task, env_id, task.options(options), [*forms, "plain"][0])
