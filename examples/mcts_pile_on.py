"""A tree search for many games at once on the simulator, and a network that learns from it."""

import collections

import numpy as np
import torch
from common import steps_flag
from torch import nn
from torch.nn.functional import binary_cross_entropy, cross_entropy

from pilegym import agents
from pilegym.envs import simulator
from pilegym.envs.wrappers import one_hot
from pilegym.train import evaluate

TABLE = {"ranks": 4, "spaces": 1, "mask": "useful", "compact": True}
GAMES, SIMULATIONS, EXPLORATION, DISCOUNT = 256, 24, 1.0, 0.95

steps = steps_flag(60_000)
torch.manual_seed(0)
sim = simulator("PileOn4x1-v0", reward="sparse", max_episode_steps=30, **TABLE)
ACTIONS, KINDS = sim.action_space.n, TABLE["ranks"] + 1
inputs = sim.observation_space.shape[0] * KINDS
network = nn.Sequential(nn.Linear(inputs, 256), nn.ReLU(), nn.Linear(256, ACTIONS + 1))
optimizer = torch.optim.Adam(network.parameters(), 5e-3)


def judge(observations, masks):
    """The moves' logits, and the discounted probability of a win."""
    outputs = network(torch.as_tensor(one_hot(observations, KINDS)))
    return outputs[:, :-1].masked_fill(torch.as_tensor(masks) == 0, -1e9), outputs[:, -1].sigmoid()


@torch.no_grad()
def search(roots):
    """PUCT. Gives each root's visits by action, and the value of its most visited move."""
    games = np.arange(len(roots))
    priors, visits, totals = np.zeros((3, SIMULATIONS + 1, len(games), ACTIONS))
    children = np.zeros(priors.shape, int)  # node n is what simulation n found; 0 is none yet
    ended = np.zeros(priors.shape[:2], bool)
    tree, leaves, path = roots[np.tile(games, SIMULATIONS + 1)], roots, []  # room for every node
    for new in range(SIMULATIONS + 1):
        logits, values = judge(*sim.observe(leaves))
        priors[new], ended[new] = logits.softmax(1), sim.ended(leaves)
        values = np.where(ended[new], sim.won(leaves), values)
        for edge in reversed(path):
            values[edge[1]] *= DISCOUNT  # or going in circles would be as good as winning
            visits[edge] += 1
            totals[edge] += values[edge[1]]
        if new == SIMULATIONS:
            break
        nodes, actions, rows, path = np.zeros_like(games), np.zeros_like(games), games, []
        while len(rows):
            at = nodes[rows], rows
            doubt = np.sqrt(visits[at].sum(1, keepdims=True) + 1) / (1 + visits[at])
            scores = (totals[at] + 0.3) / (visits[at] + 1) + EXPLORATION * priors[at] * doubt
            actions[rows] = np.where(priors[at] > 0, scores, -1).argmax(1)
            path.append((*at, actions[rows]))
            below = children[path[-1]]
            goes_on = (below > 0) & ~ended[below, rows]
            rows = rows[goes_on]
            nodes[rows] = below[goes_on]
        leaves, _, _ = sim.step(tree[nodes * len(games) + games], actions)
        children[nodes, games, actions] = new + 1
        tree[(new + 1) * len(games) + games] = leaves
    best = 0, games, visits[0].argmax(1)
    return visits[0], totals[best] / visits[best]


states, recent = sim.reset(GAMES, seed=0), collections.deque(maxlen=8)
for step in range(1, steps // GAMES + 1):
    visits, root_values = search(states)
    recent.append(
        (states, torch.tensor(visits / SIMULATIONS).float(), torch.tensor(root_values).float())
    )
    for searched, shares, targets in recent:
        logits, values = judge(*sim.observe(searched))
        optimizer.zero_grad()
        (cross_entropy(logits, shares) + binary_cross_entropy(values, targets)).backward()
        optimizer.step()
    states, _, ended = sim.step(states, visits.argmax(1))
    states[ended] = sim.reset(GAMES, seed=step * GAMES)[ended]

players = {
    "random": "random",
    "network": agents.batched(lambda *seen: judge(*seen)[0].argmax(1), track="reward"),
    "search": agents.batched(
        lambda observations, _: search(sim.determinize(observations))[0].argmax(1), track="planning"
    ),
}
for result in evaluate("pile-on", players, deals=1000, **TABLE).summary["results"]:
    print("{agent} ({track}): {share_of_solvable[mean]:.1%} of solvable deals won".format(**result))
