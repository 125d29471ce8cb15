"""Language models as agents: they get the game as text, and answer in words."""

import reprlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from ..envs.core import checks
from ..envs.core.arrays import Array, Ints, Masks
from ..envs.text import illegal_action, read_answer, to_text
from .external import Declared, ExternalAgent, no_exit

MAX_CONCURRENCY = 1024
MAX_RETRIES = 100

Calls = list[dict[str, Any]]  # the calls of the model for one move, as lines of a transcript


def from_text(
    f: Callable[[str], str | None],
    *,
    retries: int = 2,
    concurrency: int = 1,
    track: str | None = None,
    form: str | None = None,
    digest: str | None = None,
) -> Declared:
    """A policy that reads a prompt and answers in words. It works wherever an agent does.

    Answers are read as by `pilegym.envs.text.parse_move`. A forced move is played without a call.

    Args:
        f: `f(prompt) -> answer`, where None counts as an empty answer. Each prompt stands alone,
            with the rules, all that the seat sees and its legal moves. An exception ends the
            evaluation, so let your client retry network errors.
        retries: Further tries after an unreadable or illegal answer, each with the reason. If the
            last fails too, the game is lost, and counted as `unparsable` or `illegal`.
        concurrency: How many threads may call `f` at once, in each worker.
        track: What help it had, as for `batched`.
        form: "history" adds every move so far to the prompts of Steal the Pile.
        digest: Names all that decides the answers, such as the model and its temperature. A
            journal is continued while it stays the same, or else only with `resume=True`.
    """
    retries = checks.whole_number("retries", retries, 0, MAX_RETRIES)
    concurrency = checks.whole_number("concurrency", concurrency, 1, MAX_CONCURRENCY)
    declared = {"track": track, "form": form, "digest": digest}
    return Declared(f, TextAgent, retries=retries, concurrency=concurrency, **declared)


class TextAgent(ExternalAgent):
    """The adapter of `from_text`. A seat's state is the calls that its latest move took."""

    @property
    def concurrency(self) -> int:
        return int(self.policy.concurrency)

    def identity(self) -> dict[str, Any]:
        return super().identity() | {"retries": self.policy.retries}

    def init(self, seeds: Ints) -> Array:
        return np.empty(len(seeds), object)

    def step(self, state: Any, observations: Array, masks: Masks, keys: Ints) -> tuple[Ints, Array]:
        pool = ThreadPoolExecutor(self.concurrency)
        try:
            each = map if self.concurrency == 1 or len(masks) == 1 else pool.map
            actions, calls = zip(*each(self._ask, observations, masks), strict=True)
        finally:
            pool.shutdown(cancel_futures=True)  # after an error, no further call is paid for
        return np.array(actions), np.fromiter(calls, object)

    def exchanges(self, state: Any) -> list[Calls]:
        return list(state)

    def _ask(self, observation: Array, mask: Masks) -> tuple[int, Calls]:
        if mask.sum() <= 1:
            return int(mask.argmax()), []
        prompt, calls = to_text(self.game, observation, mask), []
        for _ in range(1 + self.policy.retries):
            with no_exit():
                answer = self.policy(prompt)
            if not isinstance(answer, str | None):
                raise ValueError(f"a text policy must return a str, not {reprlib.repr(answer)}")
            action, error = read_answer(self.game, answer, observation, mask)
            calls.append({"prompt": prompt, "answer": answer, "action": action, "error": error})
            if not error:
                break
            prompt += f"\n\nYour answer was refused: {error}. Answer again."
        return illegal_action(mask) if action is None else action, calls
