"""Steal the Pile as a benchmark."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from ....agents.steal_the_pile.search import DEFAULT_BUDGET
from ....envs.core.arrays import Array, Ints
from ....envs.core.cards import RANKS
from ....envs.games import STEAL_THE_PILE
from ....envs.steal_the_pile import options as table_options
from ....envs.steal_the_pile.engine import StealThePileEngine
from ...benchmark import intervals
from ...benchmark.tables import Summary, Table, scores_table
from ...episodes.recordings import Recording, Replay
from ...io.spreadsheets import Row
from ...jobs import Workers
from ..base import Columns, Ends, Options, Spread, Start, Task, as_text
from . import replay, sets

_SMALL = ("ranks", "hand")  # results name them only where they make the game a small one


class StealThePileTask(Task):
    game, title, set_size = STEAL_THE_PILE, "Steal the Pile", sets.SIZE
    defaults: ClassVar[Options] = {"players": 2, "decks": None, "ranks": RANKS, "hand": None}
    usual_opponent = "counting"
    usual_budget = DEFAULT_BUDGET
    slow_agents = ("ismcts",)
    play_flags = ("opponent", "seat", "open_hands")
    score = "win_share"
    spreads = (Spread("cards", "cards", "Cards at the end of a game."),)

    def options(self, given: Options) -> dict[str, Any]:
        options = super().options(given)
        table = table_options.Table.of(options)
        small = {
            name: int(options[name]) for name in _SMALL if options[name] != self.defaults[name]
        }
        return {"players": table.players, "decks": table.decks, **small}

    def options_for(self, forms: Collection[str]) -> dict[str, Any]:
        return {"history": "history" in forms}

    def seats(self, options: Options) -> int:
        return int(options.get("players", 2))

    def start(self, deals: Ints, seats: Ints, seed: Any, opponent: Any, options: Options) -> Start:
        engine = StealThePileEngine(len(deals), opponents=[opponent], restart=False, **options)
        stacks = sets.decks(deals, engine.table.decks, engine.table.ranks)
        return Start(engine, engine.reset(seed, {"deck": stacks, "seat": seats}))

    def scores(self, ends: Ends) -> Array:
        return ends.engine.observe().infos["win_share"]

    def columns(self, ends: Ends) -> Columns:
        games, last = ends.engine.games, ends.engine.observe().infos
        return {
            "deal": ends.deals,
            "seat": ends.seats,
            "score": last["win_share"],
            "cards": last["cards"],
            "illegal": last["illegal"],
            "opponent_illegal": last["opponent_illegal"],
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
        figures = {"win share": ("win_share", ".3f"), "cards": ("cards", ".1f")}
        title = f"Against {opponent} (an even share is {even:.3f})"
        return [scores_table(title, summary, figures)]

    def reference(self, summary: Summary) -> tuple[str, float]:
        return "an even share", 1 / summary["options"]["players"]

    def recorded(self, row: Row) -> dict[str, Any]:
        sizes = ["players", "decks", *(name for name in _SMALL if name in row.columns)]
        return {
            "options": {name: row.whole(name) for name in sizes},
            "opponent": row.text("opponent").removeprefix("'"),
            "seat": row.whole("seat"),
            "offender": row.whole("offender") if row.text("offender") else None,
        }

    def replay(self, recording: Recording, **view: Any) -> Replay:
        return replay.replay(recording, view.get("open_hands", False))

    def rebuild(self, folder: Path, workers: Workers) -> Iterator[Path]:
        return sets.rebuild(folder)


TASK = StealThePileTask()
