"""Progress bars, on stderr."""

import multiprocessing
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, TimeElapsedColumn

from .tables import printable


class Bar:
    def __init__(self, display: Progress, shown: bool) -> None:
        self._display, self._shown = display, shown
        self._task = display.task_ids[0]

    def reach(self, done: int) -> None:
        self._display.update(self._task, completed=done)

    def advance(self, more: int) -> None:
        self._display.advance(self._task, more)

    def say(self, line: str) -> None:
        """A line above the bar. It also reaches a log file, where there is no bar."""
        if self._shown:
            self._display.console.print(
                printable(line), markup=False, highlight=False, soft_wrap=True
            )


@contextmanager
def progress_bar(title: str, total: int, shown: bool, done: int = 0) -> Iterator[Bar]:
    console = Console(stderr=True)
    alone = multiprocessing.parent_process() is None  # workers' bars would overwrite each other
    display = Progress(
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
        console=console,
        transient=True,
        redirect_stdout=False,
        refresh_per_second=2,
        disable=not (shown and console.is_terminal and alone),
    )
    display.add_task(printable(title), total=total, completed=done)
    with display:
        yield Bar(display, shown)
