"""The base class of all networks, and their output."""

from collections.abc import Callable, Iterable, Sequence
from typing import ClassVar, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ...envs.core.arrays import Array, Ints

RULED_OUT = -1e9  # a logit; finite, so that a row with no move at all gives no NaN


class Scores(NamedTuple):
    """Logits for each game's few real moves, which is far cheaper than for all actions.

    Args:
        logits: A row for each game and a column for each move, with `RULED_OUT` as padding.
        actions: The action of each logit.
        values: One column, with each game's value.
        verdicts: For each move, the logit of the probability that the game stays solvable.
    """

    logits: Tensor
    actions: Tensor
    values: Tensor
    verdicts: Tensor | None = None

    @classmethod
    def from_moves(
        cls, logits: Tensor, game: Tensor, number: Tensor, actions: Tensor, values: Tensor
    ) -> "Scores":
        """Spread one list of all games' moves into rows.

        Args:
            logits: A row for each move. A second column holds `verdicts`.
            game: Each move's game.
            number: Each move's place among those of its game.
            actions: What `padded_actions` gives.
            values: A row for each game.
        """
        dtype = torch.promote_types(logits.dtype, torch.float32)
        padded = logits.new_full((*actions.shape, logits.shape[1]), RULED_OUT, dtype=dtype)
        logits, *verdicts = padded.index_put((game, number), logits.to(dtype)).unbind(2)
        return cls(logits, actions, values.to(dtype), *verdicts)

    def masked(self, masks: Array | Tensor | None) -> Tensor:
        """The logits, with the moves that `masks` forbids ruled out."""
        if masks is None:
            return self.logits
        rows = torch.as_tensor(masks, device=self.logits.device).reshape(self.logits.shape[0], -1)
        return self.logits.masked_fill(rows.gather(1, self.actions) == 0, RULED_OUT)


class Network(nn.Module):
    """Maps a NumPy batch of checked observations to `Scores`, by `encode` and then `score`.

    Args:
        width: Units in a layer.
        depth: Layers, or rounds of them.
    """

    form: ClassVar[str] = "plain"  # the observation format that it takes
    useful_only: ClassVar[bool] = False  # whether it scores the useful moves alone
    scores_legal_moves: ClassVar[bool] = False  # whether it needs no mask to leave the others out
    scores_all_actions: ClassVar[bool] = False  # whether column i of its logits is action i
    handmade_inputs: ClassVar[bool] = False
    runs_in_float64 = True  # once `double` has been called
    check: Callable[[Array], Array] | None = None  # set where users call `forward`

    def __init__(self, width: int, depth: int) -> None:
        super().__init__()
        self.width, self.depth = width, depth

    def encode(self, observations: Array) -> Sequence[Array]:
        """The arrays that `score` takes, for a batch of checked observations."""
        return [observations]

    def score(self, *inputs: Tensor) -> Scores:
        """The part that has weights: tensor operations alone, on what `encode` gave."""
        raise NotImplementedError

    def forward(self, observations: Array) -> Scores:
        refuse_tracing()
        return self.score(*self.tensors(self._encode(self._checked(observations))))

    def _checked(self, observations: Array) -> Array:
        return self.check(np.atleast_2d(observations)) if self.check else observations

    def _encode(self, observations: Array) -> Sequence[Array]:
        """`encode` for an engine's own observations, which may be padded and need no check."""
        return self.encode(observations)

    def tensors(self, arrays: Iterable[Array]) -> list[Tensor]:
        """The arrays as tensors on this network's device, with floats in its precision."""
        like = next(self.parameters())
        tensors = map(torch.from_numpy, arrays)
        return [t.to(like) if t.is_floating_point() else t.to(like.device) for t in tensors]


def refuse_tracing() -> None:
    """A trace would hold what NumPy computed as constants, and so ignore its input."""
    if torch.jit.is_tracing():  # type: ignore[attr-defined, no-untyped-call]
        raise RuntimeError(
            "this network computes its inputs outside torch, so it cannot be traced; "
            "NetworkAgent.export gives its tensor part"
        )


def padded_actions(move_index: Ints, games: int) -> Ints:
    """A row of actions for each game, from rows that begin with game, number and action."""
    game, number, action = move_index.T[:3]
    actions = np.zeros((games, number.max(initial=1) + 1), np.int64)  # 2 wide, for export
    actions[game, number] = action
    return actions


def small(layer: nn.Linear) -> nn.Linear:
    """Shrink a last layer, so that the untrained policy is close to uniform."""
    with torch.no_grad():
        layer.weight.mul_(0.05)
    return layer
