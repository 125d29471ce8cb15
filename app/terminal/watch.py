"""A replay, shown move by move."""

import time

from pilegym.envs.drawing import colour
from pilegym.train.episodes.recordings import Replay


def watch(replay: Replay, delay: float) -> None:
    """Each table goes under the last, so that one can scroll back to any move."""
    for index, position in enumerate(replay.positions):
        if index and colour.is_watched():
            time.sleep(delay)
        colour.show(f"\n{colour.paint(replay.title, 'bold')}\n\n{replay.render(position, 'human')}")
        if index in replay.notes:
            colour.show(colour.paint(replay.notes[index], "bold red"))
    colour.show(f"\n{colour.paint(replay.verdict, 'bold')}")
