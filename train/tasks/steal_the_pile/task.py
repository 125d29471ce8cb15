"""Steal the Pile as a benchmark."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from ....envs.core.arrays import Ints
from ....envs.games import STEAL_THE_PILE
from ....envs.steal_the_pile import options as table_options
from ....envs.steal_the_pile.engine import StealThePileEngine
from ...benchmark import intervals
from ...benchmark.tables import Summary, Table, results_table
from ...episodes.recordings import Recording, Replay
from ...io.spreadsheets import Row
from ...jobs import Workers
from ..base import Columns, Ends, Options, Spread, Start, Task, as_text
from . import replay, sets


class StealThePileTask(Task):
    game, title, set_size = STEAL_THE_PILE, "Steal the Pile", sets.SIZE
    defaults: ClassVar[Options] = {"players": 2, "decks": None}
    usual_opponent = "counting"
    slow_agents = ("ismcts",)
    play_flags = ("opponent", "seat", "budget", "open_hands")
    score = "win_share"
    spreads = (Spread("cards", "cards", "Cards at the end of a game."),)

    def options(self, given: Options) -> dict[str, Any]:
        table = table_options.Table.checked(**super().options(given))
        return {"players": table.players, "decks": table.decks}

    def seats(self, options: Options) -> int:
        return int(options.get("players", 2))

    def start(self, deals: Ints, seats: Ints, seed: Any, opponent: Any, options: Options) -> Start:
        engine = StealThePileEngine(len(deals), opponents=[opponent], **options)
        stacks = sets.decks(range(deals[0], deals[-1] + 1), engine.table.decks)[deals - deals[0]]
        return Start(engine, engine.reset(seed, {"deck": stacks, "seat": seats}))

    def columns(self, ends: Ends) -> Columns:
        games, last = ends.engine.games, ends.engine.observe().infos
        return {
            "deal": ends.deals,
            "seat": ends.seats,
            "score": last["win_share"],
            "cards": last["cards"],
            "illegal": last["illegal"],
            "offender": games["offender"].astype(np.int64),
            "actions": as_text(games["history"], games["moves"]),
        }

    def figures(self, columns: Columns) -> dict[str, Any]:
        deals = columns["deal"]
        return {
            "win_share": intervals.mean(intervals.by_deal(deals, columns["score"]), (0, 1)),
            "cards": intervals.mean(intervals.by_deal(deals, columns["cards"])),
        }

    def tables(self, summary: Summary) -> list[Table]:
        opponent, (_, even) = summary["results"][0]["opponent"], self.reference(summary)
        figures = {
            "win share": ("win_share", ".3f"),
            "cards": ("cards", ".1f"),
            "illegal": ("illegal", "d"),
        }
        title = f"Against {opponent} (an even share is {even:.3f})"
        return [results_table(title, summary, figures)]

    def reference(self, summary: Summary) -> tuple[str, float]:
        return "an even share", 1 / summary["options"]["players"]

    def recorded(self, row: Row) -> dict[str, Any]:
        return {
            "options": {name: row.whole(name) for name in ("players", "decks")},
            "opponent": row.text("opponent").removeprefix("'"),
            "seat": row.whole("seat"),
            "offender": row.whole("offender") if row.text("offender") else None,
        }

    def replay(self, recording: Recording, **view: Any) -> Replay:
        return replay.replay(recording, view.get("open_hands", False))

    def rebuild(self, folder: Path, workers: Workers) -> Iterator[Path]:
        return sets.rebuild(folder)


TASK = StealThePileTask()
