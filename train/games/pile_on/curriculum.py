"""Games of Pile-On arranged so that training spends its steps where games are lost.

Early ends and retries ask the solver which positions to practise; the policy never sees its
answer. Cuts and rewinds do the like without it.
"""

from typing import Any

import numpy as np

from ....agents.pile_on.progress import makes_progress
from ....envs.core.arrays import Array, Ints, State
from ....envs.core.engine import Outputs
from ....envs.kernels.jit import allocating_kernel, inline
from ....envs.kernels.prng import below, derive, uniform
from ....envs.pile_on import optimised, rules
from ....envs.pile_on.engine import PileOnEngine
from ....envs.pile_on.solvability import MAX_BREAKS, find_digs
from .settings import CurriculumSettings

_MOST_DIGS_BACK = 4  # from the losing move, in a retry
_MOST_DIGS_REWOUND = 14  # from the dead end
_STALLING_COST = 0.1  # or a policy in doubt learns to shift cards to and fro instead of losing
_EARLY_END, _RETRY, _DIGS_BACK, _NEW_KEY, _CUT = range(100, 105)  # draws from a game's key


@allocating_kernel
def _note_positions(games: Array, trails: Array) -> None:
    for row in range(len(games)):
        trails[row, games[row].breaks] = games[row]


@allocating_kernel
def _stalling(games: Array, actions: Ints) -> Array:
    stalls = np.empty(len(games), np.bool_)
    for row in range(len(games)):
        source, target, count = optimised.move_of(games[row], actions[row])
        stalls[row] = not makes_progress(games[row], source, target, count)
    return stalls


@inline
def _is_easy(game: State) -> bool:
    """Few breaks are left, or two places are spare again by half time. Moves here rarely lose."""
    spare = rules.tally(game)[2] >= 2
    return bool(2 * game.breaks <= game.ranks * (3 if spare else 1) + 3)


@allocating_kernel
def _reward(games: Array, progress_weight: float, early_end_share: float) -> None:
    order = np.empty(MAX_BREAKS, np.int64)
    for row in range(len(games)):
        game = games[row]
        dug = game.reward > game.won  # the env's own reward is for progress
        if dug and uniform(game.key, _EARLY_END) < early_end_share:
            game.lost = not find_digs(games, row, order)
            game.won |= not game.lost and _is_easy(game)
        # A fixed price a break, so that a position's value does not depend on the deal behind it.
        paid_breaks = dug + (game.breaks if game.won else 0)
        game.reward = game.won + progress_weight * paid_breaks / (game.ranks * (rules.PILE - 1))


@allocating_kernel
def _cut_easy(games: Array, cut_share: float, max_steps: int) -> None:
    """Truncate some easy games, so that their return is bootstrapped from the value head."""
    for row in range(len(games)):
        if uniform(games[row].key, _CUT) < cut_share and _is_easy(games[row]):
            games[row].steps = max_steps


@allocating_kernel
def _take_back(games: Array, trails: Array, retry_share: float, rewind_share: float) -> Ints:
    """Take some lost games back to an earlier position. Returns their rows."""
    order = np.empty(MAX_BREAKS, np.int64)
    taken = np.zeros(len(games), np.bool_)
    for row in range(len(games)):
        game = games[row]
        key, dealt_breaks = game.key, game.dealt_breaks
        if not game.lost or uniform(key, _RETRY) >= retry_share + rewind_share:
            continue
        breaks, most_back = game.breaks + 1, _MOST_DIGS_REWOUND
        if uniform(key, _RETRY) < retry_share:
            most_back = _MOST_DIGS_BACK
            while breaks <= dealt_breaks and not find_digs(trails[row], breaks, order):
                breaks += 1
        if breaks <= dealt_breaks:
            breaks = min(breaks + below(key, _DIGS_BACK, most_back + 1), dealt_breaks)
            games[row] = trails[row, breaks]
            optimised.begin(game)
            game.key, game.dealt_breaks = derive(key, _NEW_KEY), dealt_breaks
            taken[row] = True
    return np.flatnonzero(taken)


class CurriculumEngine(PileOnEngine):
    """Pile-On with the trainer's shaped reward, for a learner that calls `restart_ended`.

    A win earns 1, each break that is removed its part of `progress_weight`, and a move that makes
    no progress costs a little.
    """

    def __init__(self, num_games: int, shares: CurriculumSettings, **options: Any) -> None:
        super().__init__(num_games, **options)
        self.shares = shares
        # Each game's latest position at every number of breaks
        self._trails: Array = np.zeros((self.num_games, MAX_BREAKS + 1), rules.STATE)

    def pack(self, games: Array) -> dict[str, Array]:
        return super().pack(games) | {"reward": np.zeros(len(games))}  # a shaped one is not valid

    def dump(self) -> dict[str, Array]:
        """The positions that a retry may go back to."""
        return self.pack(self._trails[self._earlier()])

    def restore(self, stored: dict[str, Array]) -> None:
        self._trails[self._earlier()] = self.unpack(stored)

    def _earlier(self) -> Array:
        breaks, games = np.arange(MAX_BREAKS + 1), self.games[:, None]
        earlier: Array = (games["breaks"] < breaks) & (breaks <= games["dealt_breaks"])
        return earlier

    def step(self, actions: Any) -> Outputs:
        _note_positions(self.games, self._trails)
        return super().step(actions)

    def restart_ended(self, outputs: Outputs) -> tuple[Ints, Outputs]:
        retries = self.games.copy()
        taken = _take_back(retries, self._trails, self.shares.retry_share, self.shares.rewind_share)
        rows, last = super().restart_ended(outputs)
        if len(taken):
            self.games[taken] = retries[taken]
            shown = self.observe()
            outputs.observations[taken] = shown.observations[taken]
            outputs.masks[taken] = shown.masks[taken]
        return rows, last

    def _advance(self, games: Array, actions: Ints) -> None:
        stalls = _stalling(games, actions)
        super()._advance(games, actions)
        _reward(games, self.shares.progress_weight, self.shares.early_end_share)
        _cut_easy(games, self.shares.cut_share, self.max_steps)
        games["reward"] -= _STALLING_COST * stalls
