"""Networks as a user would write them for `--policy`."""

import numpy as np
import torch
from torch import nn

from pilegym.agents.pile_on.v1.network import PileOnNetwork


class Plain(nn.Module):
    """With chance and a running statistic of its own, which a resumed run must get right too."""

    def __init__(self, observation_space, action_space, width):
        super().__init__()
        self.body = nn.Sequential(
            nn.Linear(observation_space.shape[0], width), nn.BatchNorm1d(width), nn.Dropout(0.2)
        )
        self.logits, self.value = nn.Linear(width, action_space.n), nn.Linear(width, 1)

    def forward(self, observations):
        hidden = self.body(observations.float()).tanh()
        return self.logits(hidden), self.value(hidden)[:, 0]


class Awkward(nn.Module):
    """With a lazy layer, an infinite buffer, a random one that is not saved, and work in place."""

    def __init__(self, observation_space, action_space):
        super().__init__()
        self.layer = nn.LazyLinear(action_space.n + 1)
        self.register_buffer("floor", torch.tensor(-torch.inf))
        self.register_buffer("noise", torch.randn(observation_space.shape), persistent=False)

    def forward(self, observations):
        outputs = self.layer(observations.add_(self.noise)).maximum(self.floor)
        return outputs[:, 1:], outputs[:, 0]


class Copying(Awkward):
    def forward(self, observations):
        return super().forward(observations.clone())


class Forgetful(Awkward):
    def __init__(self, observation_space, action_space):
        super().__init__(observation_space, action_space)
        self.offset = None

    def forward(self, observations):
        if self.offset is None:
            self.offset = torch.as_tensor(np.random.default_rng().random())
        return super().forward(observations + self.offset)


class Squeezing(Plain):
    def forward(self, observations):
        logits, values = super().forward(observations)
        return logits, values.squeeze()


class WithoutValues(Plain):
    def forward(self, observations):
        return super().forward(observations)[0]


class NotANumber(Plain):
    def forward(self, observations):
        logits, values = super().forward(observations)
        return logits * torch.nan, values


class WithoutSpaces(nn.Linear):
    def __init__(self):
        super().__init__(2, 2)


class LikeOurs(PileOnNetwork):
    pass


def first_legal(observation, mask):
    return int(mask.argmax())


def first_illegal(observation, mask):
    return int(mask.argmin())


class Convolving(nn.Module):
    """Its weights lie in memory in another order than their axes."""

    def __init__(self, observation_space, action_space):
        super().__init__()
        self.body = nn.Conv2d(2, 4, 2).to(memory_format=torch.channels_last)
        self.head = nn.Linear(16, action_space.n + 1)

    def forward(self, observations):
        outputs = self.head(self.body(observations.view(-1, 2, 5, 2)).flatten(1))
        return outputs[:, 1:], outputs[:, 0]


class ByPile(nn.Module):
    """Its weights fit a compact table of any size."""

    def __init__(self, observation_space, action_space):
        super().__init__()
        self.places, self.layer = round(action_space.n**0.5), nn.Linear(4, 2)

    def forward(self, observations):
        piles = self.layer(observations.view(-1, self.places, 4))
        return (piles[:, :, None, 0] + piles[:, None, :, 1]).flatten(1), piles.mean((1, 2))
