"""Language models as agents: they get the game as text, and answer in words."""

import reprlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from ..envs.core import checks
from ..envs.core.arrays import Array, Ints, Masks
from ..envs.games import Game
from ..envs.text import parse_move, to_text
from .batching import Declared
from .external import ExternalAgent, PolicySeats, no_exit
from .seats import Seats

MAX_CONCURRENCY = 1024


class _DeclaredText(Declared):
    def agent(self, game: Game, seed: int | None) -> ExternalAgent:
        return TextAgent(game, self, seed)


def from_text(
    f: Callable[[str], str],
    *,
    concurrency: int = 1,
    track: str | None = None,
    form: str | None = None,
) -> Declared:
    """A policy that reads a prompt and answers in words. It works wherever an agent does.

    An answer that names no move loses the game as an illegal move does, and is counted apart.

    Args:
        f: `f(prompt) -> answer`. Each prompt stands alone, with the rules, all that the seat
            sees and its legal moves.
        concurrency: How many threads may call `f` at once, in each worker.
        track: What help it had, as for `batched`.
        form: "history" adds every move so far to the prompts of Steal the Pile.
    """
    concurrency = checks.whole_number("concurrency", concurrency, 1, MAX_CONCURRENCY)
    return _DeclaredText(f, track=track, form=form, concurrency=concurrency)


class TextAgent(ExternalAgent):
    @property
    def concurrency(self) -> int:
        return int(self.policy.concurrency)

    def choose(self, observations: Array, masks: Masks, keys: Ints) -> Ints:
        return self.seats(len(masks), 1).choose(np.arange(len(masks)), observations, masks, keys)

    def seats(self, games: int, players: int) -> Seats:
        return _Answers(self, games, players)

    def moves(self, observations: Array, masks: Masks) -> list[int | None]:
        """The move that each row's answer names."""
        if self.concurrency == 1 or len(masks) == 1:
            return list(map(self._move, observations, masks))
        pool = ThreadPoolExecutor(self.concurrency)
        try:
            return list(pool.map(self._move, observations, masks))
        finally:
            pool.shutdown(cancel_futures=True)  # after an error, no further call is paid for

    def _move(self, observation: Array, mask: Masks) -> int | None:
        if not mask.any():
            return 0
        with no_exit():
            answer = self.policy(to_text(self.game, observation, mask))
        if not isinstance(answer, str):
            raise ValueError(f"a text policy must return a str, not {reprlib.repr(answer)}")
        return parse_move(self.game, answer, observation, mask)


class _Answers(PolicySeats):
    agent: TextAgent

    def choose(self, slots: Ints, observations: Array, masks: Masks, keys: Ints) -> Ints:
        moves = self.agent.moves(observations, masks)
        self.unparsable[slots] = missing = [move is None for move in moves]
        return np.where(missing, masks.argmin(1), [move or 0 for move in moves])
