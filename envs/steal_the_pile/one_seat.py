"""The engine of Steal the Pile in which a learner holds one seat, and opponents the others."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from ..core import checks
from ..core.arrays import Array, Ints
from ..core.engine import BLOCK, Engine, Outputs
from ..core.policy import Actor, Policy
from . import stepping
from .engine import AllSeatsEngine
from .opponents import Lineup, Opponent
from .render import render


class StealThePileEngine(AllSeatsEngine):
    """A learner holds one seat of each game, and a step plays on until it is on turn again.

    Args:
        opponents: Each other seat is drawn from these when a game is dealt.
        in_order: Seats them in the order of the list from the learner's left instead.
        opponents_forfeit: If False, an opponent's illegal move raises an error that names it.
    """

    info_types: ClassVar = {
        "seat": np.int64,
        "cards": np.int64,
        "win_share": np.float64,
        "is_success": np.bool_,
        "illegal": np.bool_,
        "opponent_illegal": np.bool_,
    }
    reset_options: ClassVar = {"deck": 1, "seat": 0}
    _report_kernel = staticmethod(stepping.report_learner)

    def __init__(
        self,
        num_games: int = 1,
        *,
        opponents: Sequence[Opponent | Policy | Actor],
        in_order: bool = False,
        opponents_forfeit: bool = True,
        **options: Any,
    ) -> None:
        super().__init__(num_games, **options)
        self.opponents = [
            each if isinstance(each, Opponent) else Opponent(each) for each in opponents
        ]
        strict = self.raise_on_illegal or not opponents_forfeit
        rules = {"history": self.history, "strict": strict, "in_order": in_order}
        self.lineup = Lineup(self.opponents, self.num_games, self.table, self.widths, **rules)
        if not self.lineup.thread_safe:
            self.threads = 1
        self._failure: str | None = None  # what interrupted the opponents' moves

    def dealt(self, seed: Any, options: Any, rows: Ints | None = None) -> Array:
        if isinstance(seed, int | np.integer) and seed >= 0:
            self.lineup.reseed(int(seed))
        return super().dealt(seed, options, rows)

    def require_started(self) -> None:
        if self._failure:
            raise RuntimeError(
                f"the opponents' moves were interrupted by {self._failure}, so the games stand in "
                "mid-step: call reset()"
            )
        super().require_started()

    def render(self, row: int, mode: str) -> str | Array:
        return render(self.games[row], mode, int(self.games["seat"][row]))

    def _new_outputs(self, observed: bool = True) -> Outputs:
        outputs = Engine._new_outputs(self, observed)  # one column, the learner's
        if self.lineup.drawn is not None:
            outputs.infos["opponents"] = np.empty(self.num_games, object)
        return outputs

    def _report(self, games: Array, outputs: Outputs) -> None:
        if self.lineup.drawn is not None:
            self.lineup.drawn.take(games["row"], out=outputs.infos["opponents"], mode="clip")
            outputs = outputs._replace(infos={key: outputs.infos[key] for key in self.info_types})
        super()._report(games, outputs)

    def _deal(self, games: Array, options: Mapping[str, Sequence[Any]]) -> None:
        super()._deal(games, options)
        for row, seat in enumerate(options.get("seat", ())):
            if seat is not None:
                last = int(games["players"][row]) - 1
                games["seat"][row] = checks.whole_number("seat", seat, 0, last)
        self._seat_opponents(games)

    def _take_over(self, games: Array) -> None:
        super()._take_over(games)
        self._seat_opponents(games)

    def _seat_opponents(self, games: Array) -> None:
        """Start the opponents in all these games, and let them play up to the learner's turn."""
        for start in range(0, len(games), BLOCK):
            block = games[start : start + BLOCK]
            self._play_opponents(block, np.arange(len(block)))
        if len(games) == self.num_games:
            self._failure = None

    def _advance(self, games: Array, actions: Ints) -> None:
        restarts = self.restart and self.lineup.needs_start
        new = np.flatnonzero(games["ended"]) if restarts else None
        self._play_opponents(games, new, actions)

    def _play_opponents(self, games: Array, new: Ints | None, actions: Ints | None = None) -> None:
        """Play the learner's `actions`, seat the opponents in the `new` rows, and play on."""
        try:
            if actions is not None:
                super()._advance(games, actions)
            if new is not None:
                self.lineup.start(games, new)
            self.lineup.play(games)
        except BaseException as error:  # Ctrl-C too
            self._failure = type(error).__name__
            raise
