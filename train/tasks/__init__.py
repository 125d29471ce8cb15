"""All that benchmarking and training know of each game: a folder with a `Task` for each."""

from typing import TYPE_CHECKING

from ...envs.games import Game, find_game

if TYPE_CHECKING:
    from .base import Task


def find_task(game: str | Game) -> "Task":
    task: Task = find_game(game).module("task", "train.tasks").TASK
    return task
