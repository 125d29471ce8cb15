"""A trained network as an agent: one forward pass a move, and no search."""

import copy
import functools

import numpy as np
import torch

from ...envs.core.arrays import Array, Ints, Masks
from ...envs.games import Game
from ...envs.kernels.jit import kernel
from ...envs.kernels.prng import uniform
from ..base import Agent
from ..uniform import choose_uniformly
from .base import RULED_OUT, Network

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
        self.useful_only = useful_only
        self.observation_size = observation_size

    def choose(self, observations: Array, masks: Masks, keys: Ints) -> Ints:
        if self.observation_size not in (None, observations.shape[1]):
            raise ValueError(
                f"this network takes observations of {self.observation_size} entries, not "
                f"{observations.shape[1]}: it was trained on a table of another size"
            )
        actions = choose_uniformly(masks, keys)  # stays where the network has no allowed move
        if self.useful_only:
            masks = self.game.module("useful", "agents").keep_useful(observations, masks)
        for start in range(0, len(masks), _CHUNK):
            rows = np.arange(start, min(start + _CHUNK, len(masks)))
            close = self._decide(self.network, rows, observations, masks, keys, actions)
            # Rounding differs with the batch size. It must not decide a move, so look closer.
            if self.deterministic and len(close):
                self._decide(self._precise_network, close, observations, masks, keys, actions)
        return actions

    @functools.cached_property
    def _precise_network(self) -> Network:
        return copy.deepcopy(self.network).double()

    def _decide(
        self, network: Network, rows: Ints, observations: Array, masks: Masks, keys: Ints, out: Ints
    ) -> Ints:
        """Write the actions of `rows` into `out`, and return the rows that were close calls."""
        with torch.no_grad():
            scores = network(observations[rows])
            logits = scores.masked(masks[rows]).cpu().numpy()
        candidates = np.ascontiguousarray(scores.actions.cpu().numpy())
        noise = np.empty(logits.shape)
        _gumbel_noise(keys[rows], candidates, noise)
        logits = logits + noise * (_TIE_NOISE if self.deterministic else 1.0)
        best = logits.argmax(1)[:, None]
        highest = np.take_along_axis(logits, best, 1)
        allowed = highest[:, 0] > RULED_OUT / 2
        out[rows[allowed]] = np.take_along_axis(candidates, best, 1)[allowed, 0]
        close: Ints = rows[allowed & ((logits > highest - _CLOSE_CALL).sum(1) > 1)]
        return close
