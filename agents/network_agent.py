"""A trained network as an agent: one forward pass a move, and no search."""

import copy
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ..envs.core.arrays import Array, Ints, Masks
from ..envs.games import Game
from .digests import digest
from .modes import LearnedAgent, new_visits, visit
from .neural.base import RULED_OUT, Network
from .registry import find_agents
from .uniform import choose_uniformly, gumbel_noise

_CHUNK = 512  # rows a forward pass; more fall out of the cache
_TIE_NOISE = 0.01  # small enough to change only a choice between moves that are nearly equal
_CLOSE_CALL = 2e-4  # well above the rounding error of a float32 logit


class NetworkAgent(LearnedAgent):
    """Plays the moves of a `Network`.

    Args:
        deterministic: Whether it plays its best move or samples, as for `agents.load`.
        useful_only: Keeps it to the useful mask, if it was trained with that.
        observation_size: The size that observations must have, if the network is tied to a table.
    """

    keeps_to_mask = True

    def __init__(
        self,
        game: Game,
        network: Network,
        seed: int | None = None,
        *,
        deterministic: bool | None = None,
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
        self._in_float64: tuple[Any, Network] = None, network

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

    def inputs(self, observations: Any, masks: Any = None) -> list[Tensor]:
        """What the program from `export` takes, for a batch. `masks` defaults to the legal ones."""
        if masks is None:
            checked, actions = self.game.check_observations(np.atleast_2d(observations))
            legal = find_agents(self.game).masks
            masks = legal(checked, False) if legal else np.ones((len(checked), actions))
        observations, masks, _ = self._checked(observations, masks)
        masks = self._allowed(observations, masks)
        arrays = [*self.network.encode(observations), masks]
        return self.network.tensors(arrays[:-1] if self.network.scores_legal_moves else arrays)

    def export(self, observations: Any) -> torch.export.ExportedProgram:
        """The network's tensor part, for batches of any size. `observations` is an example batch.

        The program maps `inputs` to logits, the action of each logit, and values. The logits of
        illegal moves are ruled out.
        """
        batch = np.atleast_2d(observations)
        inputs = tuple(self.inputs(batch.repeat(2, 0)))  # torch takes a size of 1 for a constant
        free = tuple(dict.fromkeys(range(each.ndim), torch.export.Dim.AUTO) for each in inputs)
        program = torch.export.export(_TensorPart(self.network), inputs, dynamic_shapes=(free,))
        try:
            for size in (1, 3):
                program.module()(*self.inputs(batch[[0] * size]))
            assert all(map(len, inputs)), "the example has no move left"
        except (AssertionError, RuntimeError) as error:
            raise ValueError(f"the program would not take every batch: {error}") from error
        return program

    def _choose(self, observations: Array, masks: Masks, keys: Ints) -> Ints:
        return self._sample(observations, masks, keys, np.full(len(masks), self._temperature))

    def _probabilities(self, observations: Array, masks: Masks) -> Array:
        probabilities = masks / np.maximum(masks.sum(1, keepdims=True), 1)
        allowed, network = self._allowed(observations, masks), self._precise_network()
        for rows in _chunks(np.flatnonzero(masks.sum(1) > 1)):
            logits, actions = _logits(network, observations[rows], allowed[rows])
            shares = torch.from_numpy(logits).double().div(self._temperature).softmax(1)
            spread = torch.zeros(masks[rows].shape, dtype=shares.dtype)
            spread.scatter_add_(1, torch.from_numpy(actions), shares)
            has_move = logits.max(1) > RULED_OUT / 2
            probabilities[rows[has_move]] = spread.numpy()[has_move]
        return np.asarray(probabilities)

    def _digest(self) -> str:
        return digest(type(self), self.network)

    @property
    def _temperature(self) -> float:
        return 1.0 if self.deterministic is False else _TIE_NOISE

    def _sample(self, observations: Array, masks: Masks, keys: Ints, temperatures: Array) -> Ints:
        actions = choose_uniformly(masks, keys)  # stays where the network has no allowed move
        allowed = self._allowed(observations, masks)

        def decide(network: Network, rows: Ints) -> Ints:
            """Write the actions of `rows`, and return the rows that were close calls."""
            logits, candidates = _logits(network, observations[rows], allowed[rows])
            logits = logits + gumbel_noise(keys[rows], candidates) * temperatures[rows, None]
            best = logits.argmax(1)[:, None]
            highest = np.take_along_axis(logits, best, 1)
            found = highest[:, 0] > RULED_OUT / 2
            actions[rows[found]] = np.take_along_axis(candidates, best, 1)[found, 0]
            close: Ints = rows[found & ((logits > highest - _CLOSE_CALL).sum(1) > 1)]
            return close

        for rows in _chunks(np.flatnonzero(masks.sum(1) > 1)):
            # Rounding differs with the batch size. It must not decide a move, so look closer.
            if len(close := decide(self.network, rows)) and self.deterministic is not False:
                decide(self._precise_network(), close)
        return actions

    def _precise_network(self) -> Network:
        """A float64 copy, which is made anew after the weights have changed."""
        versions = [(id(each), each._version) for each in self.network.parameters()]
        if self._in_float64[0] != versions and self.network.runs_in_float64:
            self._in_float64 = versions, copy.deepcopy(self.network).double()
        return self._in_float64[1]

    def _allowed(self, observations: Array, masks: Masks) -> Masks:
        if self.observation_size not in (None, observations.shape[1]):
            raise ValueError(
                f"this network takes observations of {self.observation_size} entries, not "
                f"{observations.shape[1]}: it was trained on a table of another size"
            )
        masks_of = find_agents(self.game).masks
        if self.useful_only and not self.network.useful_only and masks_of:
            return (
                masks & self.game.to_form(observations, masks_of(observations, True), self.form)[1]
            )
        return masks


class _TensorPart(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, *inputs: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        if self.network.scores_legal_moves:
            return self.network.score(*inputs)[:3]
        scores = self.network.score(*inputs[:-1])
        return scores.masked(inputs[-1]), scores.actions, scores.values


@torch.no_grad()
def _logits(network: Network, observations: Array, masks: Masks) -> tuple[Array, Ints]:
    scores = network.score(*network.tensors(network._encode(observations)))
    logits = scores.masked(masks).cpu().numpy()
    if np.isnan(logits).any():
        raise ValueError("the network gave a logit that is not a number")
    return logits, np.ascontiguousarray(scores.actions.cpu().numpy())


def _chunks(rows: Ints) -> list[Ints]:
    return [rows[start : start + _CHUNK] for start in range(0, len(rows), _CHUNK)]
