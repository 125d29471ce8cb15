"""From logits to moves: the one way in which our networks and a user's are played."""

import inspect
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from ..envs.core.arrays import Array, Ints, Masks
from .base import as_array
from .digests import is_module
from .external import Declared, ExternalAgent, no_exit
from .modes import LearnedAgent, new_visits, visit
from .registry import find_agents
from .uniform import choose_uniformly, gumbel_noise

_CHUNK, _PRECISE_CHUNK = 512, 128  # rows a forward pass; more fall out of the cache
_TIE_NOISE = 0.01  # small enough to change only a choice between moves that are nearly equal


class LogitsAgent(LearnedAgent):
    """Plays in any mode from what a subclass's `_logits` gives. A forced move needs none."""

    keeps_to_mask = True
    _close_call = 0.0  # a move that leads by less is decided again, from precise logits

    def init(self, seeds: Ints) -> Array | None:
        return (
            new_visits(len(seeds)) if self._avoids_loops and not self._overrides("choose") else None
        )

    def step(
        self, state: Array | None, observations: Array, masks: Masks, keys: Ints
    ) -> tuple[Ints, Array | None]:
        if state is None:
            return super().step(None, observations, masks, keys)
        temperatures = np.maximum(visit(state, observations), _TIE_NOISE)
        return self._sample(observations, masks, keys, temperatures), state

    def distribution(self, state: Array | None, observations: Array, masks: Masks) -> Array | None:
        found: Array | None = self._unchecked("probabilities", observations, masks)
        return found

    def _logits(self, observations: Array, masks: Masks, precise: bool) -> tuple[Array, Ints]:
        """A row of logits for each game, -inf where a move is ruled out, and each one's action."""
        raise NotImplementedError

    def _choose(self, observations: Array, masks: Masks, keys: Ints) -> Ints:
        return self._sample(observations, masks, keys, np.full(len(masks), self._temperature))

    def _probabilities(self, observations: Array, masks: Masks) -> Array:
        probabilities: Array = masks / np.maximum(masks.sum(1, keepdims=True), 1)
        allowed = self._allowed(observations, masks)
        for rows in _chunks(np.flatnonzero((masks.sum(1) > 1) & allowed.any(1)), _PRECISE_CHUNK):
            logits, actions = self._logits(observations[rows], allowed[rows], True)
            row, column = np.nonzero(logits > -np.inf)
            behind = logits[row, column].astype(np.float64) - logits.max(1)[row]
            odds = np.exp(behind / self._temperature)
            probabilities[rows[np.unique(row)]] = 0
            shares = odds / np.bincount(row, odds)[row]
            np.add.at(probabilities, (rows[row], actions[row, column]), shares)
        return probabilities

    @property
    def _temperature(self) -> float:
        return 1.0 if self.deterministic is False else _TIE_NOISE

    def _sample(self, observations: Array, masks: Masks, keys: Ints, temperatures: Array) -> Ints:
        actions = choose_uniformly(masks, keys)  # stays where the network has no allowed move
        allowed = self._allowed(observations, masks)

        def decide(rows: Ints, precise: bool) -> Ints:
            """Write the actions of `rows`, and return the rows that were close calls."""
            logits, candidates = self._logits(observations[rows], allowed[rows], precise)
            moves = np.nonzero(logits > -np.inf)
            noise = gumbel_noise(keys[rows[moves[0]]], candidates[moves][:, None])
            logits = logits.astype(np.float64)
            logits[moves] += noise[:, 0] * temperatures[rows[moves[0]]]
            best = np.arange(len(rows)), logits.argmax(1)
            found = logits[best] > -np.inf
            actions[rows[found]] = candidates[best][found]
            close: Ints = rows[(logits > logits[best][:, None] - self._close_call).sum(1) > 1]
            return close

        for rows in _chunks(np.flatnonzero((masks.sum(1) > 1) & allowed.any(1)), _CHUNK):
            # Rounding differs with the batch size. It must not decide a move, so look closer.
            if len(close := decide(rows, False)) and self.deterministic is not False:
                decide(close, True)
        return actions

    def _allowed(self, observations: Array, masks: Masks) -> Masks:
        if not (self.useful_only and (masks_of := find_agents(self.game).masks)):
            return masks
        useful = masks_of(observations, True)
        if useful.shape != masks.shape:
            useful = self.game.to_form(observations, useful, self.game.forms[0])[1]
        return masks & useful


def from_logits(
    f: Callable[..., Any],
    *,
    track: str | None = None,
    form: str | None = None,
    useful_only: bool | None = None,
    handmade_inputs: bool | None = None,
    digest: str | None = None,
) -> Declared:
    """Your network as a policy that plays as ours do: masked, and in the same modes.

    By default it plays its best move, and samples in a position that has come up before. Logits
    within about 0.01 of the best are ties, which fall by chance, so scale Q-values up first.

    Args:
        f: `f(observations, action_masks) -> logits`, which gets NumPy arrays with a row a game and
            returns a NumPy, torch or JAX array of the masks' shape. Or a torch module that maps
            float observations to logits, or to logits and values; it gets boolean masks too if it
            requires them. It runs on its own device, in eval mode, and is left as it was.
        track: What help it had, as for `batched`.
        form: The observation format that it needs, as for `batched`.
        useful_only: Keeps it to Pile-On's useful moves.
        handmade_inputs: Declares that it gets engineered features.
        digest: Identifies a function in results and journals. A module is known by its weights.
    """
    helps = {"useful_only": useful_only, "handmade_inputs": handmade_inputs}
    return Declared(f, UserLogitsAgent, track=track, form=form, digest=digest, **helps)


class UserLogitsAgent(LogitsAgent, ExternalAgent):
    """The adapter of `from_logits`."""

    _is_jax = False

    def _logits(self, observations: Array, masks: Masks, precise: bool) -> tuple[Array, Ints]:
        # JAX compiles a function anew for each batch size, so it gets powers of two alone.
        size = 2 ** (len(masks) - 1).bit_length() if self._is_jax else len(masks)
        rows, f = np.arange(size) % len(masks), self.policy.function
        with no_exit():
            seen = observations[rows], masks[rows]
            given = _forward(f, *seen) if is_module(f) else f(*seen)
        given = given[0] if isinstance(given, tuple) else given
        self._is_jax = hasattr(given, "block_until_ready")
        if (logits := as_array("logits", given)).shape != seen[1].shape:
            raise ValueError(f"it must return logits of shape {seen[1].shape}, not {logits.shape}")
        logits = np.where(masks, logits[: len(masks)], -np.inf)
        if not np.isfinite(logits.max(1)).all():
            raise ValueError("it returned logits that are not finite for the legal moves")
        return logits, np.broadcast_to(np.arange(masks.shape[1]), masks.shape)


def _forward(module: Any, observations: Array, masks: Masks) -> Any:
    torch = sys.modules["torch"]
    floats = [
        each for each in (*module.parameters(), *module.buffers()) if each.is_floating_point()
    ]
    inputs = [torch.from_numpy(observations).to(floats[0] if floats else torch.float32)]
    if not isinstance(module, torch.jit.ScriptModule):  # which has no signature
        _, *further = inspect.signature(module.forward).parameters.values()
        if any(each.default is each.empty and str(each)[0] != "*" for each in further):
            inputs.append(torch.from_numpy(masks != 0).to(inputs[0].device))
    modes = [(each, each.training) for each in module.modules()]
    try:
        with torch.no_grad():
            given = module.eval()(*inputs)
    finally:
        for each, training in modes:  # a parent before its children, which may differ from it
            if each.training != training:
                each.train(training)
    return tuple(given) if isinstance(given, list) else given


def _chunks(rows: Ints, size: int) -> list[Ints]:
    return [rows[start : start + size] for start in range(0, len(rows), size)]
