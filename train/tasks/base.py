"""What a game must say about itself to be benchmarked, replayed and trained on."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np

from ...envs.core import checks
from ...envs.core.arrays import Array, Ints
from ...envs.core.engine import Engine, Outputs
from ...envs.games import Game
from ..benchmark import intervals
from ..benchmark.tables import Summary, Table, scores_table
from ..episodes.recordings import Recording, Replay
from ..io.spreadsheets import Row
from ..jobs import Workers
from ..sets import DealSet

__all__ = ["Start", "Task"]

Columns = dict[str, Array]  # one row per game; a negative count means "does not apply"
Options = Mapping[str, Any]


class Start(NamedTuple):
    """A batch of games before the agent's first move.

    Args:
        engine: Holds the games.
        outputs: What its `reset` gave.
        live: Flags the games that are to be played, if not all are.
    """

    engine: Engine
    outputs: Outputs
    live: Array | None = None


class Ends(NamedTuple):
    """A batch of games after each one's last move."""

    engine: Engine  # with each game as it ended
    deals: Ints
    seats: Ints
    returns: Array
    actions: Ints  # the agent's, a row per game


class Spread(NamedTuple):
    """A chart of how a per-game column is distributed."""

    column: str
    label: str
    caption: str


class Task(ABC):
    """One game as a benchmark. The defaults suit a game for one whose return is its score.

    Attributes:
        game: The game.
        title: Its name in a report.
        set_size: The benchmark is the deals from 1 to this.
        defaults: The env options that an evaluation takes, with their defaults.
        usual_opponent: Holds the other seats unless a user names another; None in a game for one.
        usual_budget: That of its planning agents, if they share one.
        slow_agents: Shipped agents that are evaluated only when asked for.
        play_flags: The flags of `pilegym play` that this game takes beside `defaults`.
        score: The key of the main figure in a result row.
        style: The format of a score.
        spreads: The charts of a report beside that of the scores.
    """

    game: Game
    title: str
    set_size: int
    defaults: ClassVar[Options] = {}
    usual_opponent: str | None = None
    usual_budget: int | None = None
    slow_agents: tuple[str, ...] = ()
    play_flags: tuple[str, ...] = ()
    score = "score"
    style = ".3f"
    spreads: tuple[Spread, ...] = ()

    @property
    def sets(self) -> list[DealSet]:
        """Its benchmark sets, the main one first."""
        return [DealSet(f"{self.game.name}-v1", lambda: np.arange(1, self.set_size + 1))]

    def opponents(self, given: Any) -> Any:
        """The opponents that a user gave, or a list with the usual one. A game for one has none."""
        if self.usual_opponent is None and given is not None:
            raise ValueError(f"{self.title} is a game for one, and takes no opponents")
        return [each for each in [self.usual_opponent] if each] if given is None else given

    def options(self, given: Options) -> dict[str, Any]:
        """All options of an evaluation, checked."""
        checks.known_keys(f"option of the {self.game.name} benchmark", given, self.defaults)
        self.game.check_options(given)
        return {**self.defaults, **given}

    def options_for(self, forms: Collection[str]) -> dict[str, Any]:
        """What the engine needs, so that agents can be shown these forms."""
        return {}

    def seats(self, options: Options) -> int:
        """The seats at the table. The agent plays each deal once from each."""
        return 1

    @abstractmethod
    def start(self, deals: Ints, seats: Ints, seed: Any, opponent: Any, options: Options) -> Start:
        """Set up a game for each deal and seat. `seed` is for the engine's `reset`."""

    def scores(self, ends: Ends) -> Array:
        """The score of each game."""
        return ends.returns

    def columns(self, ends: Ends) -> Columns:
        """At least `deal`, `score` and `illegal`, and with opponents `opponent_illegal`."""
        illegal = ends.engine.observe().infos["illegal"]
        return {"deal": ends.deals, "score": self.scores(ends), "illegal": illegal}

    def deal_columns(self, deals: Ints, options: Options) -> Columns:
        """What an evaluation notes of each deal, whoever plays it."""
        return {}

    def cautions(self, row: Mapping[str, Any], options: Options) -> list[str]:
        """What a reader of a result row must know, each to follow the agent's name."""
        return []

    def figures(self, columns: Columns) -> dict[str, Any]:
        """The figures of one result row."""
        return {self.score: intervals.mean(columns["score"])}

    def deal_figures(self, columns: Columns) -> dict[str, Any]:
        """The figures that follow from the deals, whoever plays them."""
        return {}

    def tables(self, summary: Summary) -> list[Table]:
        """The game's own tables, the main one first."""
        return [scores_table("Scores", summary, {"score": (self.score, self.style)})]

    def reference(self, summary: Summary) -> tuple[str, float] | None:
        """The meaning and the place of the dashed line in the chart of scores."""
        return None

    def recorded(self, row: Row) -> dict[str, Any]:
        """The fields of a `Recording` that are this game's own, from a row of the games CSV."""
        raise ValueError(f"games of {self.game.name} cannot be replayed")

    def replay(self, recording: Recording, **view: Any) -> Replay:
        """Every position of a recorded game."""
        raise ValueError(f"games of {self.game.name} cannot be replayed")

    def rebuild(self, folder: Path, workers: Workers) -> Iterator[Path]:
        """Write the benchmark's files anew, and yield each one's path."""
        return iter(())

    def training(self) -> Any:
        """How the game is learned. Unlike the rest of a task, this needs torch."""
        return self.game.module("training", "train.tasks").TRAINING


def as_text(actions: Array, lengths: Array) -> Array:
    """The column `actions`: the first `lengths` of each row, with spaces between them."""
    rows = zip(actions.tolist(), lengths.tolist(), strict=True)
    return np.array([" ".join(map(str, row[:length])) for row, length in rows], object)
