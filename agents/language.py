"""Language models as agents: they get the game as text, and answer in words."""

import reprlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from ..envs.core import checks
from ..envs.core.arrays import Array, Ints, Masks
from ..envs.text import read_answer, to_text
from .digests import digest
from .external import Declared, ExternalAgent, no_exit

MAX_CONCURRENCY = 1024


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
    return Declared(f, TextAgent, track=track, form=form, concurrency=concurrency)


class TextAgent(ExternalAgent):
    @property
    def concurrency(self) -> int:
        return int(self.policy.concurrency)

    def init(self, seeds: Ints) -> Array:
        return np.empty(len(seeds), object)

    def step(self, state: Any, observations: Array, masks: Masks, keys: Ints) -> tuple[Ints, Array]:
        pool = ThreadPoolExecutor(self.concurrency)
        try:
            each = map if self.concurrency == 1 or len(masks) == 1 else pool.map
            for row, calls in enumerate(each(self._calls_for, observations, masks)):
                state[row] = calls
        finally:
            pool.shutdown(cancel_futures=True)  # after an error, no further call is paid for
        moves = [calls[-1]["action"] if calls else 0 for calls in state]
        missing = [move is None for move in moves]
        return np.where(missing, masks.argmin(1), [move or 0 for move in moves]), state

    def exchanges(self, state: Any) -> list[list[dict[str, Any]]]:
        return list(state)

    def _digest(self) -> str:
        return self._declared("digest", str) or digest(self.policy.function, code=False)

    def _calls_for(self, observation: Array, mask: Masks) -> list[dict[str, Any]]:
        if not mask.any():
            return []
        with no_exit():
            answer = self.policy(prompt := to_text(self.game, observation, mask))
        if not isinstance(answer, str):
            raise ValueError(f"a text policy must return a str, not {reprlib.repr(answer)}")
        action = read_answer(self.game, answer, observation, mask)[0]
        return [{"prompt": prompt, "answer": answer, "action": action}]
