"""The network of SB3's stock `MlpPolicy`, so that its weights play without pickle."""

import torch
from torch import nn

from ...envs.core.arrays import Array
from .base import Network, Scores


class MlpNetwork(Network):
    """Its layers have SB3's names. `categories` is the size of each entry's one-hot code, or 0."""

    def __init__(self, width: int, depth: int, inputs: int, categories: int, actions: int) -> None:
        super().__init__(width, depth)
        self.categories = categories

        def layers() -> nn.Sequential:
            sizes = [inputs * max(categories, 1)] + [width] * (depth - 1)
            return nn.Sequential(
                *(m for size in sizes for m in (nn.Linear(size, width), nn.Tanh()))
            )

        self.mlp_extractor = nn.ModuleDict({"policy_net": layers(), "value_net": layers()})
        self.action_net = nn.Linear(width, actions)
        self.value_net = nn.Linear(width, 1)

    def forward(self, observations: Array) -> Scores:
        (inputs,) = self.tensors([observations])
        if self.categories:
            inputs = nn.functional.one_hot(inputs, self.categories).flatten(1)
        inputs = inputs.to(self.action_net.weight)
        logits = self.action_net(self.mlp_extractor["policy_net"](inputs))
        actions = torch.arange(logits.shape[1], device=logits.device).expand_as(logits)
        return Scores(logits, actions, self.value_net(self.mlp_extractor["value_net"](inputs)))
