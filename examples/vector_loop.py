"""No framework: a plain actor-critic loop over `gymnasium.make_vec`."""

import gymnasium
import torch
from common import TINY_PILE_ON, TINY_TABLE, report_pile_on, steps_flag
from torch import nn

from pilegym.envs.wrappers import VectorOneHotCards, one_hot

GAMES, DISCOUNT = 256, 0.95

steps = steps_flag(500_000)
torch.manual_seed(0)
# In same-step mode every mask that the loop sees has a move in it.
envs = VectorOneHotCards(
    gymnasium.make_vec("pilegym:PileOn-v0", GAMES, autoreset_mode="same-step", **TINY_PILE_ON)
)
inputs, actions = envs.single_observation_space.shape[0], envs.single_action_space.n
network = nn.Sequential(nn.Linear(inputs, 128), nn.ReLU(), nn.Linear(128, actions + 1))
optimizer = torch.optim.Adam(network.parameters(), 3e-3)


def policy_and_value(observations, masks):
    outputs = network(torch.as_tensor(observations))
    logits = outputs[..., :-1].masked_fill(torch.as_tensor(masks) == 0, -1e9)
    return torch.distributions.Categorical(logits=logits), outputs[..., -1]


observations, infos = envs.reset(seed=0)
for _ in range(steps // GAMES):
    policy, values = policy_and_value(observations, infos["action_mask"])
    moves = policy.sample()
    observations, rewards, terminated, truncated, infos = envs.step(moves.numpy())
    with torch.no_grad():
        _, next_values = policy_and_value(observations, infos["action_mask"])
        going_on = torch.as_tensor(~(terminated | truncated))
        targets = torch.as_tensor(rewards).float() + DISCOUNT * going_on * next_values
    errors = targets - values
    loss = errors**2 - policy.log_prob(moves) * errors.detach() - 0.01 * policy.entropy()
    optimizer.zero_grad()
    loss.mean().backward()
    optimizer.step()


@torch.no_grad()
def act(cards, mask):
    policy, _ = policy_and_value(one_hot(cards, TINY_TABLE["ranks"] + 1), mask)
    return int(policy.mode)


report_pile_on(act)
