"""A trained network as an agent: one forward pass a move, and no search."""

import copy
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ..envs.core.arrays import Array, Ints, Masks
from ..envs.games import Game
from .digests import digest
from .logits import LogitsAgent
from .neural.base import RULED_OUT, Network
from .registry import find_agents


class NetworkAgent(LogitsAgent):
    """Plays the moves of a `Network`.

    Args:
        deterministic: Whether it plays its best move or samples, as for `agents.load`.
        useful_only: Keeps it to the useful mask, if it was trained with that.
        observation_size: The size that observations must have, if the network is tied to a table.
    """

    _close_call = 2e-4  # well above the rounding error of a float32 logit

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
        self._in_float64: tuple[Tensor | None, Network] = None, network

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

    def _digest(self) -> str | None:
        return digest(self.network)

    @torch.no_grad()
    def _logits(self, observations: Array, masks: Masks, precise: bool) -> tuple[Array, Ints]:
        network = self.network
        if precise and network.runs_in_float64:
            # Only the weights themselves show a change: a fused optimiser leaves no other trace.
            tensors = *network.parameters(), *network.buffers()
            copied, weights = self._in_float64[0], torch.cat([t.flatten() for t in tensors]).cpu()
            if copied is None or not torch.equal(copied, weights):
                self._in_float64 = weights, copy.deepcopy(network).double()
            network = self._in_float64[1]
        scores = network.score(*network.tensors(network._encode(observations)))
        if network.scores_all_actions and (width := scores.logits.shape[1]) != masks.shape[1]:
            raise ValueError(
                f"this network has {width} actions, not {masks.shape[1]}: "
                "it was trained on a table of another size"
            )
        logits = scores.masked(masks).cpu().numpy()
        if np.isnan(logits).any():
            raise ValueError("the network gave a logit that is not a number")
        return np.where(logits > RULED_OUT / 2, logits, -np.inf), scores.actions.cpu().numpy()

    def _allowed(self, observations: Array, masks: Masks) -> Masks:
        if self.observation_size not in (None, observations.shape[1]):
            raise ValueError(
                f"this network takes observations of {self.observation_size} entries, not "
                f"{observations.shape[1]}: it was trained on a table of another size"
            )
        return masks if self.network.useful_only else super()._allowed(observations, masks)


class _TensorPart(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, *inputs: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        if self.network.scores_legal_moves:
            return self.network.score(*inputs)[:3]
        scores = self.network.score(*inputs[:-1])
        return scores.masked(inputs[-1]), scores.actions, scores.values
