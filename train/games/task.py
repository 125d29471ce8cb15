"""What a game must say about itself to be benchmarked and replayed."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np

from ...envs.core import checks
from ...envs.core.arrays import Array, Ints
from ...envs.core.engine import Engine
from ...envs.core.policy import Actor, Policy
from ...envs.games import Game
from ..io.tables import Result, Summary, TextTable, scores_table
from ..jobs import Workers
from ..stats import intervals
from .deal_sets import FIRST_VALIDATION_DEAL, DealSet

__all__ = ["Task"]

Columns = dict[str, Array]  # one row per game; a negative count means "does not apply"
Options = Mapping[str, Any]
Opponents = Sequence[Policy | Actor]


class Ends(NamedTuple):
    """A batch of games after each one's last move."""

    engine: Engine  # with each game as it ended
    deals: Ints
    seats: Ints
    returns: Array
    actions: Ints  # those that the engine was given, a row per game


class Task(ABC):
    """One game as a benchmark. The defaults suit a game for one whose return is its score.

    Attributes:
        title: The game's name in a report.
        set_size: The main test set is the deals from 1 to this.
        defaults: The env options that an evaluation takes, with their defaults.
        usual_opponent: Holds the other seats unless a user names another; None in a game for one.
        usual_budget: The search budget of its planning agents, if they share one.
        slow_agents: Shipped agents that are evaluated only when asked for.
        play_flags: The flags of `pilegym play` that this game takes beside `defaults`.
        score: The key of the main metric in a result row.
        style: The format of a score.
        spreads: The columns whose distributions a report draws, with an axis label and a caption.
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
    spreads: ClassVar[Mapping[str, tuple[str, str]]] = {}

    @abstractmethod
    def deal(
        self, deals: Ints, seats: Ints, seeds: list[int], opponents: Opponents, options: Options
    ) -> Engine:
        """An engine that has been reset to a game for each deal. Its state needs the field `steps`.

        Args:
            deals: Each game's deal number, which alone must decide its cards.
            seats: The agent's seat in each game.
            seeds: For the engine's `reset`.
            opponents: One for all other seats, or one for each in playing order. With none, a step
                is the move of whichever seat is on turn, which the info `seat` names.
        """

    @property
    def sets(self) -> list[DealSet]:
        """The test sets, the main one first."""
        return [DealSet(f"{self.game.name}-v1", lambda: np.arange(1, self.set_size + 1))]

    def validation_deals(self, count: int, env_options: Options) -> Ints:
        """Deals that an env with these options could deal, and that are in no test set."""
        return FIRST_VALIDATION_DEAL + np.arange(count)

    def kept_deals(self, deals: Ints, env_options: Options, hold_out: bool) -> Ints:
        """Those that an env with these options would deal; with `hold_out`, less any test deal."""
        return deals

    def may_meet(self, env_options: Options, deals: Ints, options: Options) -> bool:
        """Whether training in an env with `env_options` may meet these games of an evaluation."""
        return False

    def unfit_agents(self, options: Options) -> tuple[str, ...]:
        """The shipped agents that cannot play with these options."""
        return ()

    def options(self, given: Options) -> dict[str, Any]:
        """All options of an evaluation, checked."""
        checks.known_keys(f"option of the {self.game.name} benchmark", given, self.defaults)
        self.game.check_options(given)
        return {**self.defaults, **given}

    def table(self, options: Options) -> dict[str, Any]:
        """The options that change the game itself, and not just what an agent is shown."""
        return dict(options)

    def options_for(self, forms: Collection[str]) -> dict[str, Any]:
        """The options that the engine needs to show agents these observation formats."""
        return {}

    def seats(self, options: Options) -> int:
        """The number of players. The agent plays each deal once from each seat."""
        return 1

    def columns(self, ends: Ends) -> Columns:
        """At least `deal`, `score`, `illegal` and `actions`, an array of all seats' legal moves."""
        illegal = ends.engine.observe().infos["illegal"]
        actions = as_rows(ends.actions, ends.engine.games["steps"] - illegal)
        return {"deal": ends.deals, "score": ends.returns, "illegal": illegal, "actions": actions}

    def analyse(self, columns: Columns, options: Options) -> Columns:
        """Further columns that are costly, and that no score needs. A protocol skips them."""
        return {}

    def deal_columns(self, deals: Ints, options: Options) -> Columns:
        """Costly columns that follow from the deal, whoever plays it."""
        return {}

    def metrics(self, columns: Columns) -> dict[str, Any]:
        """The metrics of one result row."""
        return {self.score: intervals.mean(columns["score"])}

    def deal_metrics(self, columns: Columns) -> dict[str, Any]:
        """The metrics that follow from the deals, whoever plays them."""
        return {}

    def cautions(self, row: Result, options: Options) -> list[str]:
        """What a reader of a result row must know, each to follow the agent's name."""
        return []

    def tables(self, summary: Summary) -> list[TextTable]:
        """The game's own tables, the main one first."""
        return [scores_table("Scores", summary, {"score": (self.score, self.style)})]

    def reference(self, summary: Summary) -> tuple[str, float] | None:
        """The meaning and the place of the dashed line in the chart of scores."""
        return None

    def draw(self, engine: Engine, row: int, mode: str, seat: int, flags: Options) -> str | Array:
        """A position of a replay as `seat` sees it, under the `play_flags` that were given."""
        return engine.render(row, mode)

    def comment(self, positions: Array, seat: int, score: float) -> tuple[dict[int, str], str]:
        """Notes on the moves that decided a replayed game, by position, and a closing line."""
        return {}, f"The score is {score:g}."

    def rebuild(self, folder: Path, workers: Workers) -> Iterator[Path]:
        """Write the files of the test sets anew, and yield each one's path."""
        return iter(())


def as_rows(actions: Array, lengths: Array) -> Array:
    """The column `actions`: an array with the first `lengths` of each row."""
    kept = actions[:, : lengths.max(initial=0)].astype(np.int32)
    return np.fromiter((row[:n] for row, n in zip(kept, lengths.tolist(), strict=True)), object)


def as_matrix(moves: Sequence[int] | Ints, lengths: Sequence[int] | Ints) -> Ints:
    """The moves of games that follow one another, as a row each with at least one -1 at its end."""
    matrix = np.full((len(lengths), np.max(lengths, initial=0) + 1), -1)
    matrix[np.arange(matrix.shape[1]) < np.asarray(lengths)[:, None]] = moves
    return matrix


def action_matrix(columns: Columns) -> Ints:
    """The column `actions`, padded with -1."""
    return as_matrix(np.concatenate(list(columns["actions"])), list(map(len, columns["actions"])))


def joined(parts: Sequence[Columns]) -> Columns:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
