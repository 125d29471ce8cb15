"""The tensor part of a network as a `torch.export` program."""

import torch
from torch import Tensor, nn

from .base import Network


class _TensorPart(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, *inputs: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        return self.network.score(*inputs)[:3]


def export_network(network: Network, inputs: tuple[Tensor, ...]) -> torch.export.ExportedProgram:
    free = tuple(dict.fromkeys(range(each.ndim), torch.export.Dim.AUTO) for each in inputs)
    return torch.export.export(_TensorPart(network), inputs, dynamic_shapes=(free,))
