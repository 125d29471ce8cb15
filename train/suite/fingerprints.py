"""A measurement of a user's network class, by which a folder notices that it was edited.

It looks at what the class computes, not at its source: an edit may lie in any module that it calls.
"""

import gymnasium
import torch
from torch import Tensor, nn

_GAMES = 8
_NUDGE = 0.05  # of each weight, since a layer that starts at zero hides all those before it


def fingerprint(network: nn.Module, task: str) -> list[float]:
    """The sizes of a new network's weights, outputs and gradients. It changes the weights."""
    observations, _ = gymnasium.make_vec(task, _GAMES).reset(seed=0)
    weights = [each for each in network.parameters() if each.requires_grad]
    first = _size(*network.state_dict().values())
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        for each in weights:
            each.detach().add_(torch.rand_like(each) - 0.5, alpha=_NUDGE)
        scores = network.train()(observations)
        outputs = [_size(scores.logits), _size(scores.values)]
        gradients = torch.autograd.grad(outputs[0] + outputs[1], weights, materialize_grads=True)
    return [each.nan_to_num().item() for each in (first, *outputs, _size(*gradients))]


def _size(*tensors: object) -> Tensor:
    """A sum of positive terms, which rounding hardly moves, but a change of sign or order does."""
    values = torch.cat([each.flatten().double() for each in tensors if isinstance(each, Tensor)])
    values = values.nan_to_num().asinh()  # a logit of -1e9 must not drown the others
    return ((values.abs() + values / 2) * torch.linspace(1, 2, len(values))).sum()
