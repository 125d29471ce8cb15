"""A trained network as an agent: one forward pass a move, and no search."""

import copy
import functools
from typing import Any

import numpy as np
import torch

from ...envs.core.arrays import Array, Ints, Masks
from ...envs.games import Game
from ...envs.kernels.jit import kernel
from ...envs.kernels.prng import uniform
from ..base import Agent
from ..uniform import choose_uniformly
from .base import RULED_OUT, Network
from .export import export_network

_CHUNK = 512  # rows a forward pass; more fall out of the cache
_TIE_NOISE = 0.01  # small enough to change only a choice between moves that are nearly equal
_CLOSE_CALL = 2e-4  # well above the rounding error of a float32 logit


@kernel
def _gumbel_noise(keys: Ints, actions: Ints, noise: Array) -> None:
    for row in range(len(keys)):
        for column in range(actions.shape[1]):
            noise[row, column] = -np.log(-np.log(uniform(keys[row], actions[row, column] + 1)))


class NetworkAgent(Agent):
    """Plays the network's best move, or with `deterministic=False` samples as in training.

    Args:
        game: The game that it plays.
        network: Its network.
        seed: Decides its random choices.
        deterministic: Whether it plays the best move.
        useful_only: Keeps it to the useful mask, if it was trained with that.
        observation_size: That of its table, if the network is tied to one.
    """

    keeps_to_mask = True

    def __init__(
        self,
        game: Game,
        network: Network,
        seed: int | None = None,
        *,
        deterministic: bool = True,
        useful_only: bool = False,
        observation_size: int | None = None,
    ) -> None:
        super().__init__(game, seed)
        self.network = network
        self.deterministic = deterministic
        self.useful_only = useful_only or network.useful_only
        self.handmade_inputs = network.handmade_inputs
        self.form = network.form
        self.observation_size = observation_size
        self._narrows = useful_only and not network.useful_only

    def choose(self, observations: Array, masks: Masks, keys: Ints) -> Ints:
        actions = choose_uniformly(masks, keys)  # stays where the network has no allowed move
        choices = np.flatnonzero(masks.sum(1) > 1)
        masks = self._allowed(observations, masks)
        for rows in _chunks(choices):
            close = self._decide(self.network, rows, observations, masks, keys, actions)
            # Rounding differs with the batch size. It must not decide a move, so look closer.
            if self.deterministic and len(close):
                self._decide(self._precise_network, close, observations, masks, keys, actions)
        return actions

    def probabilities(self, observations: Array, masks: Masks) -> Array:
        """The chance of each action under `choose`.

        Args:
            observations: A row for each game.
            masks: Likewise.
        """
        chances = masks / np.maximum(masks.sum(1, keepdims=True), 1)
        allowed = self._allowed(observations, masks)
        for rows in _chunks(np.flatnonzero(masks.sum(1) > 1)):
            logits, actions = self._logits(self._precise_network, observations[rows], allowed[rows])
            shares = torch.from_numpy(logits).double().div(self._temperature).softmax(1)
            spread = torch.zeros(masks[rows].shape, dtype=shares.dtype)
            spread.scatter_add_(1, torch.from_numpy(actions), shares)
            has_move = logits.max(1) > RULED_OUT / 2
            chances[rows[has_move]] = spread.numpy()[has_move]
        return np.asarray(chances)

    def inputs(self, observations: Any) -> list[torch.Tensor]:
        """What the program from `export` takes.

        Args:
            observations: A row for each game, in this agent's `form`.
        """
        checked, _ = self.game.check_observations(np.asarray(observations))
        return self.network.tensors(self.network.encode(checked))

    def export(self, observations: Any) -> torch.export.ExportedProgram:
        """The network's tensor part, for batches of any size.

        It maps `inputs` to logits, the action of each logit, and values.

        Args:
            observations: An example batch of several games, in this agent's `form`.
        """
        return export_network(self.network, tuple(self.inputs(observations)))

    @property
    def _temperature(self) -> float:
        return _TIE_NOISE if self.deterministic else 1.0

    @functools.cached_property
    def _precise_network(self) -> Network:
        network = self.network
        return copy.deepcopy(network).double() if network.runs_in_float64 else network

    def _allowed(self, observations: Array, masks: Masks) -> Masks:
        if self.observation_size not in (None, observations.shape[1]):
            raise ValueError(
                f"this network takes observations of {self.observation_size} entries, not "
                f"{observations.shape[1]}: it was trained on a table of another size"
            )
        if self._narrows:
            masks = self.game.module("useful", "agents").keep_useful(observations, masks)
        return masks

    @torch.no_grad()
    def _logits(self, network: Network, observations: Array, masks: Masks) -> tuple[Array, Ints]:
        scores = network(observations)
        logits = scores.masked(masks).cpu().numpy()
        if np.isnan(logits).any():
            raise ValueError("the network gave a logit that is not a number")
        return logits, np.ascontiguousarray(scores.actions.cpu().numpy())

    def _decide(
        self, network: Network, rows: Ints, observations: Array, masks: Masks, keys: Ints, out: Ints
    ) -> Ints:
        """Write the actions of `rows` into `out`, and return the rows that were close calls."""
        logits, candidates = self._logits(network, observations[rows], masks[rows])
        noise = np.empty(logits.shape)
        _gumbel_noise(keys[rows], candidates, noise)
        logits = logits + noise * self._temperature
        best = logits.argmax(1)[:, None]
        highest = np.take_along_axis(logits, best, 1)
        allowed = highest[:, 0] > RULED_OUT / 2
        out[rows[allowed]] = np.take_along_axis(candidates, best, 1)[allowed, 0]
        close: Ints = rows[allowed & ((logits > highest - _CLOSE_CALL).sum(1) > 1)]
        return close


def _chunks(rows: Ints) -> list[Ints]:
    return [rows[start : start + _CHUNK] for start in range(0, len(rows), _CHUNK)]
