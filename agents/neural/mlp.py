"""The network of SB3's stock `MlpPolicy`, which fits any game."""

import torch
from torch import Tensor, nn

from .base import Network, Scores


class MlpNetwork(Network):
    """Its layers have SB3's names. `categories` is the size of each entry's one-hot code, or 0."""

    scores_all_actions = True

    def __init__(self, width: int, depth: int, inputs: int, categories: int, actions: int) -> None:
        super().__init__(width, depth)
        self.categories = categories

        def layers() -> nn.Sequential:
            sizes = [inputs * max(categories, 1)] + [width] * (depth - 1)
            return nn.Sequential(*(m for size in sizes for m in (_linear(size, width), nn.Tanh())))

        self.mlp_extractor = nn.ModuleDict({"policy_net": layers(), "value_net": layers()})
        self.action_net = _linear(width, actions, gain=0.01)
        self.value_net = _linear(width, 1, gain=1)

    def score(self, *inputs: Tensor) -> Scores:
        (flat,) = inputs
        dtype, device = self.action_net.weight.dtype, flat.device.type
        if torch.is_autocast_enabled(device):  # or each half would cast the input again
            dtype = torch.get_autocast_dtype(device)
        if self.categories:
            codes = flat.new_zeros((*flat.shape, self.categories), dtype=dtype)
            flat = codes.scatter_(2, flat.long()[:, :, None], 1).flatten(1)
        flat = flat.to(dtype)
        logits = self.action_net(self.mlp_extractor["policy_net"](flat))
        actions = torch.arange(logits.shape[1], device=logits.device).expand_as(logits)
        return Scores(logits, actions, self.value_net(self.mlp_extractor["value_net"](flat)))


def _linear(inputs: int, outputs: int, gain: float = 2**0.5) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    nn.init.orthogonal_(layer.weight, gain)
    nn.init.zeros_(layer.bias)
    return layer
