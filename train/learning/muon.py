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
        self, params: Iterable[Tensor], lr: float, weight_decay: float = 0.0, **adam: Any
    ) -> None:
        matrices: list[Tensor] = []
        others: list[Tensor] = []
        for param in params:
            (matrices if param.ndim == 2 and min(param.shape) > 2 else others).append(param)
        self._adam = torch.optim.Adam([{"params": others}], lr, **adam)
        # The group and the state are shared with Adam, so schedules and saving reach it.
        muon = {"params": matrices, "lr": lr, "weight_decay": weight_decay}
        super().__init__([muon, self._adam.param_groups[0]], {})

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        muon, adam = self.param_groups
        self._adam.param_groups, self._adam.state = [adam], self.state  # loading replaces both
        self._adam.step()
        params = [param for param in muon["params"] if param.grad is not None]
        if not params:
            return
        for param in params:
            if not self.state[param]:
                self.state[param]["momentum_buffer"] = torch.zeros_like(param)
        grads = [param.grad for param in params]
        momenta = [self.state[param]["momentum_buffer"] for param in params]
        torch._foreach_lerp_(momenta, grads, 1 - _MOMENTUM)
        batches = collections.defaultdict(list)
        for pair in zip(params, torch._foreach_lerp(grads, momenta, _MOMENTUM), strict=True):
            batches[pair[0].shape].append(pair)
        for shape, pairs in batches.items():
            weights, updates = zip(*pairs, strict=True)
            stacked = torch.stack(updates)
            tall = shape[0] > shape[1]
            stacked = _orthogonalised(stacked.mT).mT if tall else _orthogonalised(stacked)
            stacked *= 0.2 * max(shape) ** 0.5
            stacked.add_(torch.stack(weights), alpha=muon["weight_decay"]).mul_(muon["lr"])
            torch._foreach_sub_(weights, stacked.unbind())


def _orthogonalised(wide: Tensor) -> Tensor:
    """A batch of matrices with their singular values brought close to one."""
    a, b, c = _QUINTIC
    wide = wide / wide.norm(dim=(1, 2), keepdim=True).clamp(min=1e-7)
    for _ in range(_ITERATIONS):
        gram = wide @ wide.mT
        wide = torch.baddbmm(wide, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), wide, beta=a)
    return wide
