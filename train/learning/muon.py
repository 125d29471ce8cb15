"""Muon for a network's matrices and Adam for the rest, as one optimiser."""

import collections
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

_MOMENTUM = 0.9
_QUINTIC = (3.4445, -4.7750, 2.0315)  # Keller Jordan's coefficients for Newton-Schulz
_ITERATIONS = 5


class MuonWithAdam(torch.optim.Optimizer):
    """Muon's steps are as large as Adam's, so that one learning rate serves both.

    Unlike torch's Muon it stays in float32, and treats all matrices of one shape as a batch.
    """

    def __init__(
        self, params: Iterable[Tensor], lr: float, weight_decay: float = 0.0, eps: float = 1e-5
    ) -> None:
        matrices: list[Tensor] = []
        others: list[Tensor] = []
        for param in params:
            (matrices if param.ndim == 2 and min(param.shape) > 2 else others).append(param)
        self._adam = torch.optim.Adam([{"params": others}], lr, eps=eps, fused=True)
        # The group and the state are shared with Adam, so schedules and saving reach it.
        muon = {"params": matrices, "lr": lr, "weight_decay": weight_decay}
        super().__init__([muon, self._adam.param_groups[0]], {})

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        muon, adam = self.param_groups
        self._adam.param_groups, self._adam.state = [adam], self.state  # loading replaces both
        self._adam.step()
        batches = collections.defaultdict(list)
        for param in muon["params"]:
            if param.grad is not None:
                if not self.state[param]:
                    self.state[param]["momentum_buffer"] = torch.zeros_like(param)
                momentum = self.state[param]["momentum_buffer"].lerp_(param.grad, 1 - _MOMENTUM)
                pair = param, param.grad.lerp(momentum, _MOMENTUM)
                weights, update = (t.T for t in pair) if len(param) > param.shape[1] else pair
                batches[weights.shape].append((weights, update))
        for shape, pairs in batches.items():
            updates = _orthogonalised(torch.stack([update for _, update in pairs]))
            for (weights, _), update in zip(pairs, updates, strict=True):
                weights.mul_(1 - muon["lr"] * muon["weight_decay"])
                weights.add_(update, alpha=-muon["lr"] * 0.2 * shape[1] ** 0.5)


def _orthogonalised(wide: Tensor) -> Tensor:
    """A batch of matrices with their singular values brought close to one."""
    a, b, c = _QUINTIC
    wide = wide / wide.norm(dim=(1, 2), keepdim=True).clamp(min=1e-7)
    for _ in range(_ITERATIONS):
        gram = wide @ wide.mT
        wide = torch.baddbmm(wide, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), wide, beta=a)
    return wide
