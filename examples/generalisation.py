"""How many deals a network must train on before it wins unseen ones. Writes generalisation.png."""

import gymnasium
import torch
from common import steps_flag
from matplotlib.figure import Figure
from torch import nn

from pilegym import agents
from pilegym.envs.wrappers import one_hot
from pilegym.train import evaluate

TABLE = {"ranks": 4, "spaces": 1, "mask": "useful", "compact": True}
POOLS = (10, 1000, 100_000)
FIRST = 10_000_001  # past the benchmark and the hard set
GAMES, DISCOUNT = 512, 0.95


def train(deals, steps):
    """One-step actor-critic, on games that are all drawn from `deals`."""
    torch.manual_seed(0)
    envs = gymnasium.make_vec(
        "pilegym:PileOn-v0",
        GAMES,
        deals=deals,
        reward="sparse",
        autoreset_mode="same-step",
        **TABLE,
    )
    kinds, actions = TABLE["ranks"] + 1, envs.single_action_space.n
    inputs = envs.single_observation_space.shape[0] * kinds
    network = nn.Sequential(nn.Linear(inputs, 256), nn.ReLU(), nn.Linear(256, actions + 1))
    optimizer = torch.optim.Adam(network.parameters(), 5e-3)

    def judge(observations, masks):
        outputs = network(torch.as_tensor(one_hot(observations, kinds)))
        return outputs[:, :-1].masked_fill(torch.as_tensor(masks) == 0, -1e9), outputs[:, -1]

    observations, infos = envs.reset(seed=0)
    for _ in range(steps // GAMES):
        logits, values = judge(observations, infos["action_mask"])
        policy = torch.distributions.Categorical(logits=logits, validate_args=False)
        moves = policy.sample()
        observations, rewards, terminated, truncated, infos = envs.step(moves.numpy())
        with torch.no_grad():
            later = judge(observations, infos["action_mask"])[1].numpy() * ~(terminated | truncated)
        errors = torch.as_tensor(rewards + DISCOUNT * later).float() - values
        loss = errors**2 - policy.log_prob(moves) * errors.detach() - 0.01 * policy.entropy()
        optimizer.zero_grad()
        loss.mean().backward()
        optimizer.step()
    return agents.batched(lambda *seen: judge(*seen)[0].argmax(1), track="reward")


def percent_won(agent, deals):
    (result,) = evaluate("pile-on", agent, deals=deals, **TABLE).summary["results"]
    return 100 * result["share_of_solvable"]["mean"]


steps, unseen = steps_flag(2_000_000), range(1, 2001)
seen_won, unseen_won = [], []
for size in POOLS:
    pool = range(FIRST, FIRST + size)
    agent = train(pool, steps)
    seen_won.append(percent_won(agent, pool[:2000]))
    unseen_won.append(percent_won(agent, unseen))
    print(f"{size} deals: {seen_won[-1]:.1f}% of its own won, {unseen_won[-1]:.1f}% of unseen ones")

figure = Figure(figsize=(7, 3.6), dpi=130, layout="constrained")
axes = figure.add_subplot(xscale="log", xlabel="deals in the training pool", ylim=(0, 104))
axes.plot(POOLS, seen_won, "o-", label="its training deals")
axes.plot(POOLS, unseen_won, "o-", label="unseen deals")
axes.axhline(percent_won("random", unseen), color="0.4", linestyle=":", label="random moves")
axes.set_ylabel("% of solvable deals won")
axes.legend(frameon=False)
figure.savefig("generalisation.png")
