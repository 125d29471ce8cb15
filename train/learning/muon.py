"""Muon for a network's matrices and Adam for the rest, as the one optimiser that SB3 expects."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor


class MuonWithAdam(torch.optim.Optimizer):
    def __init__(
        self, params: Iterable[Tensor], lr: float, weight_decay: float = 0.0, eps: float = 1e-5
    ) -> None:
        matrices: list[Tensor] = []
        others: list[Tensor] = []
        for param in params:
            (matrices if param.ndim == 2 and min(param.shape) > 2 else others).append(param)
        self._parts: list[torch.optim.Optimizer] = [
            torch.optim.Muon(
                matrices, lr, weight_decay, momentum=0.9, adjust_lr_fn="match_rms_adamw"
            ),
            torch.optim.Adam(others, lr, eps=eps, fused=True),
        ]
        # The groups and the state are shared with the parts, so schedules and saving reach both.
        super().__init__([part.param_groups[0] for part in self._parts], {})

    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        for part, group in zip(self._parts, self.param_groups, strict=True):
            part.param_groups, part.state = [group], self.state  # loading replaces both
            part.step()
