"""A Minari data set of the solver's games, and a network that clones their moves.

The data set goes into a temporary folder. To keep it, set MINARI_DATASETS_PATH.
"""

import os
import tempfile
import warnings

import gymnasium
import minari
import numpy as np
import torch
from common import print_shares, steps_flag
from minari.data_collector import EpisodeBuffer
from torch import nn

from pilegym import agents
from pilegym.envs.wrappers import one_hot
from pilegym.train import evaluate, play_out

NAME = "pile-on/solver-v0"
ENV = "PileOn4x1-v0"
DEALS = range(10_000_001, 10_008_001)  # `play_out` skips test deals' twins, and hopeless deals
BATCH = 256

steps = steps_flag(800_000)
folder = tempfile.TemporaryDirectory()
os.environ.setdefault("MINARI_DATASETS_PATH", folder.name)
warnings.filterwarnings("ignore", module="minari")  # it asks for an author and a link

episodes = []
for game in play_out(ENV, "solver", DEALS):
    last = np.arange(len(game.actions)) == len(game.actions) - 1
    episodes.append(
        EpisodeBuffer(
            options={"deal": game.deal},
            observations=game.observations,
            actions=game.actions,
            rewards=game.rewards,
            terminations=last,
            truncations=np.zeros_like(last),
            infos={"action_mask": game.action_masks},
        )
    )
env = gymnasium.make(ENV, compact=False)  # the solver sees the plain format
minari.create_dataset_from_buffers(NAME, episodes, env, algorithm_name="solver")

# From here on, only the data set is used.
dataset = minari.load_dataset(NAME)
print(f"{NAME} has {dataset.total_episodes} games and {dataset.total_steps} moves")
games = [(e.observations[:-1], e.infos["action_mask"][:-1], e.actions) for e in dataset]
observations, masks, moves = map(np.concatenate, zip(*games, strict=True))

torch.manual_seed(0)
kinds = int(dataset.observation_space.nvec[0])
inputs = observations.shape[1] * kinds
network = nn.Sequential(nn.Linear(inputs, 128), nn.ReLU(), nn.Linear(128, dataset.action_space.n))
optimizer = torch.optim.Adam(network.parameters(), 3e-3)


def logits(observations, masks):
    outputs = network(torch.as_tensor(one_hot(observations, kinds)))
    return outputs.masked_fill(torch.as_tensor(masks) == 0, -1e9)


for rows in np.random.default_rng(0).integers(len(moves), size=(steps // BATCH, BATCH)):
    guesses = logits(observations[rows], masks[rows])
    optimizer.zero_grad()
    nn.functional.cross_entropy(guesses, torch.as_tensor(moves[rows])).backward()
    optimizer.step()

players = {
    "random": "random",
    "greedy": "greedy",
    "trained": agents.from_logits(logits, form="plain"),
}
print_shares(evaluate(ENV, players, track="taught").summary, "win_rate", "of test deals won")
