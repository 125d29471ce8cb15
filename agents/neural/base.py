"""What the networks of both games share."""

from collections.abc import Iterable
from typing import NamedTuple

import torch
from torch import Tensor, nn

from ...envs.core.arrays import Array

RULED_OUT = -1e9  # a logit; finite, so that a row with no move at all gives no NaN


class Scores(NamedTuple):
    """Logits for each game's few real moves, which is far cheaper than for all actions."""

    logits: Tensor  # (games, most moves), RULED_OUT as padding
    actions: Tensor  # (games, most moves), the action of each logit
    values: Tensor  # (games, 1)
    # Like `logits`: whether the game can still be won after the move. Only training looks at it.
    verdicts: Tensor | None = None

    @classmethod
    def from_moves(
        cls, logits: Tensor, game: Tensor, number: Tensor, action: Tensor, values: Tensor
    ) -> "Scores":
        """Spread one list of all games' moves into rows. A second column of logits is verdicts."""
        shape = (len(values), int(number.max()) + 1 if len(number) else 1)
        dtype = torch.promote_types(logits.dtype, torch.float32)
        padded = logits.new_full((*shape, logits.shape[1]), RULED_OUT, dtype=dtype)
        logits, *verdicts = padded.index_put((game, number), logits.to(dtype)).unbind(2)
        actions = action.new_zeros(shape).index_put((game, number), action)
        return cls(logits, actions, values.to(dtype), *verdicts)

    def masked(self, masks: Array | Tensor | None) -> Tensor:
        """The logits, with the moves that `masks` forbids ruled out."""
        if masks is None:
            return self.logits
        rows = torch.as_tensor(masks, device=self.logits.device).reshape(len(self.logits), -1)
        return self.logits.masked_fill(rows.gather(1, self.actions) == 0, RULED_OUT)


class Network(nn.Module):
    """Maps a NumPy batch of checked observations to `Scores`."""

    def __init__(self, width: int, depth: int) -> None:
        super().__init__()
        self.width, self.depth = width, depth

    def tensors(self, arrays: Iterable[Array]) -> list[Tensor]:
        """The arrays on this network's device, with floats in its precision."""
        like = next(self.parameters())
        tensors = map(torch.from_numpy, arrays)
        return [t.to(like) if t.is_floating_point() else t.to(like.device) for t in tensors]


def small(layer: nn.Linear) -> nn.Linear:
    """Shrink a last layer, so that the untrained policy is close to uniform."""
    with torch.no_grad():
        layer.weight.mul_(0.05)
    return layer
