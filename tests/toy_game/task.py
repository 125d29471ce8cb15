from pilegym.train.tasks.base import Start, Task

from . import HIGH_CARD
from .engine import HighCardEngine


class HighCardTask(Task):
    game, title, set_size = HIGH_CARD, "High Card", 200

    def start(self, deals, seats, seed, opponent, options):
        engine = HighCardEngine(len(deals))
        return Start(engine, engine.reset(deals.tolist()))  # a deal's number is its seed


TASK = HighCardTask()
