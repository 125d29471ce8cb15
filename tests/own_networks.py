"""Networks as a user would write them for `--policy`."""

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
