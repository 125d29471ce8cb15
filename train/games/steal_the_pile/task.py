"""Steal the Pile as a benchmark."""

import math
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from ....agents.steal_the_pile.search import DEFAULT_BUDGET
from ....envs.core.arrays import Array, Ints
from ....envs.core.cards import RANKS, counted
from ....envs.core.engine import Engine
from ....envs.games import STEAL_THE_PILE
from ....envs.steal_the_pile.engine import AllSeatsEngine
from ....envs.steal_the_pile.one_seat import StealThePileEngine
from ....envs.steal_the_pile.options import Table
from ....envs.steal_the_pile.render import render
from ....envs.steal_the_pile.render.scene import scene_of
from ...io.tables import Summary, TextTable, scores_table
from ...jobs import Workers
from ...stats import intervals
from ..task import Columns, Ends, Opponents, Options, Task, as_rows
from . import sets

_COUNTLESS = 10**12  # decks, with ranks renamed. A million games meet a test deck once in 200 runs.


class StealThePileTask(Task):
    game, title, set_size = STEAL_THE_PILE, "Steal the Pile", sets.SIZE
    defaults: ClassVar[Options] = {"players": 2, "decks": None, "ranks": RANKS, "hand": None}
    usual_opponent = "counting"
    usual_budget = DEFAULT_BUDGET
    slow_agents = ("ismcts",)
    play_flags = ("open_hands",)
    score = "win_share"
    spreads: ClassVar = {"cards": ("cards", "Cards at the end of a game.")}

    def deal(
        self, deals: Ints, seats: Ints, seeds: list[int], opponents: Opponents, options: Options
    ) -> Engine:
        table = Table.of(options)
        decks = {"deck": sets.decks(deals, table.decks, table.ranks)}
        if opponents:
            engine: Engine = StealThePileEngine(
                len(deals), opponents=opponents, in_order=True, restart=False, **options
            )
            engine.reset(seeds, decks | {"seat": seats})
        else:
            engine = AllSeatsEngine(len(deals), restart=False, **options)
            engine.reset(seeds, decks)
        return engine

    def options(self, given: Options) -> dict[str, Any]:
        """Ranks and hand size are named only where they make the game a small one."""
        table = Table.of(super().options(given))
        usual = Table.checked(table.players)
        small = [name for name in ("ranks", "hand") if table.sizes[name] != usual.sizes[name]]
        return {name: table.sizes[name] for name in ("players", "decks", *small)}

    def may_meet(self, env_options: Options, deals: Ints, options: Options) -> bool:
        """No deck is held out, and a small game has few enough for chance to deal the test's."""
        table = Table.of(options)
        alike = math.factorial(table.deck_size // table.ranks) ** table.ranks
        orders = math.factorial(table.deck_size) // alike // math.factorial(table.ranks)
        return Table.of(env_options) == table and orders < _COUNTLESS

    def options_for(self, forms: Collection[str]) -> dict[str, Any]:
        return {"history": "history" in forms}

    def seats(self, options: Options) -> int:
        return int(options.get("players", 2))

    def columns(self, ends: Ends) -> Columns:
        games, infos = ends.engine.games, ends.engine.observe().infos
        shares, cards, offender = infos["win_share"], infos["cards"], games["offender"]
        if shares.ndim == 2:  # an engine of all seats has a column for each
            shares, cards = (each[np.arange(len(games)), ends.seats] for each in (shares, cards))
        return {
            "deal": ends.deals,
            "seat": ends.seats,
            "score": shares,
            "cards": cards,
            "illegal": offender == ends.seats,
            "opponent_illegal": (offender >= 0) & (offender != ends.seats),
            "offender": offender.astype(np.int64),
            "actions": as_rows(games["history"], games["moves"]),
        }

    def metrics(self, columns: Columns) -> dict[str, Any]:
        deals = columns["deal"]
        return {
            "win_share": intervals.mean(intervals.by_deal(deals, columns["score"]), (0, 1)),
            "cards": intervals.mean(intervals.by_deal(deals, columns["cards"])),
        }

    def tables(self, summary: Summary) -> list[TextTable]:
        opponent, (_, even) = summary["results"][0]["opponent"], self.reference(summary)
        metrics = {"win share": ("win_share", ".3f"), "cards": ("cards", ".1f")}
        return [scores_table(f"Against {opponent} (an even share is {even:.3f})", summary, metrics)]

    def reference(self, summary: Summary) -> tuple[str, float]:
        return "an even share", 1 / summary["options"]["players"]

    def draw(self, engine: Engine, row: int, mode: str, seat: int, flags: Options) -> str | Array:
        return render(engine.games[row], mode, None if flags.get("open_hands") else seat)

    def comment(self, positions: Array, seat: int, score: float) -> tuple[dict[int, str], str]:
        scene = scene_of(positions[-1], None)
        if scene.offender is not None:
            closing = f"Move {scene.moves + 1} was illegal: player_{scene.offender} forfeits."
            return {scene.moves + 1: closing}, closing
        others = [each.pile + each.leftovers for each in scene.seats]
        own, best = others.pop(seat), max(others)
        result = "Won" if own > best else "Tied" if own == best else "Lost"
        return {}, f"{result} with {counted(own, 'card')} against {best}."

    def rebuild(self, folder: Path, workers: Workers) -> Iterator[Path]:
        return sets.rebuild(folder)
