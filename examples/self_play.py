"""Self-play in one file: PPO with your own MLP in every seat of Steal the Pile."""

import argparse
import time

import torch
from torch import nn

from pilegym import agents
from pilegym.envs import steal_the_pile_v0
from pilegym.train import evaluate

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--steps", type=int, default=2_500_000, help="moves to learn from")
parser.add_argument("--num-envs", type=int, default=1024, help="games at once")
parser.add_argument("--batch-size", type=int, default=1024, help="moves in a minibatch")
parser.add_argument("--width", type=int, default=64, help="units in a hidden layer")
parser.add_argument("--learning-rate", type=float, default=5e-3, help="falls linearly to zero")
parser.add_argument("--gae-lambda", type=float, default=0.7)
parser.add_argument("--clip-range", type=float, default=0.2)
parser.add_argument("--ent-coef", type=float, default=0.01)
parser.add_argument("--vf-coef", type=float, default=10.0)
parser.add_argument("--seed", type=int, default=0)
args = parser.parse_args()
torch.manual_seed(args.seed)
torch.set_num_threads(1)

# "cards" pays for the margin, which says more about a move than the bare win does.
envs = steal_the_pile_v0.vector_env(args.num_envs, players=2, reward="cards", illegal="raise")
inputs, actions = envs.single_observation_space.shape[0], envs.single_action_space.n
network = nn.Sequential(
    nn.Linear(inputs, args.width),
    nn.ReLU(),
    nn.Linear(args.width, args.width),
    nn.ReLU(),
    nn.Linear(args.width, actions + 1),
)
optimizer = torch.optim.Adam(network.parameters(), args.learning_rate, fused=True)


def log_probs_and_values(observations, masks):
    outputs = network(observations)
    return outputs[:, :-1].masked_fill(masks == 0, -1e9).log_softmax(1), outputs[:, -1]


@torch.no_grad()
def play_games(seed):
    """One whole game in each env. All are equally long, so they end in the same step."""
    observations, infos = envs.reset(seed=seed)
    turns, over = [], False
    while not over:
        seen = torch.from_numpy(observations), torch.from_numpy(infos["action_mask"])
        log_probs, values = log_probs_and_values(*seen)
        gumbel_noise = -(-torch.rand_like(log_probs).log()).log()  # samples faster than multinomial
        moves = (log_probs + gumbel_noise).argmax(1, keepdim=True)
        seats = torch.from_numpy(infos["seat"])
        turns.append((*seen, moves, log_probs.gather(1, moves)[:, 0], values, seats))
        observations, rewards, terminated, _, infos = envs.step(moves[:, 0].numpy())
        over = terminated.all()

    # Each seat's lambda-return runs back along its own moves, from its own column of the rewards.
    games, following, rows = torch.arange(args.num_envs), torch.tensor(rewards).float(), []
    for *turn, values, seats in reversed(turns):
        returns = following[games, seats]
        following[games, seats] = values.lerp(returns, args.gae_lambda)
        rows.append((*turn, returns - values, returns))
    return [torch.cat(column) for column in zip(*rows, strict=True)]


def learn(observations, masks, moves, old_log_probs, advantages, returns):
    log_probs, values = log_probs_and_values(observations, masks)
    ratio = (log_probs.gather(1, moves)[:, 0] - old_log_probs).exp()
    clipped = ratio.clamp(1 - args.clip_range, 1 + args.clip_range)
    advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
    objective = torch.min(ratio * advantages, clipped * advantages)
    entropy = -(log_probs.softmax(1) * log_probs).sum(1)
    loss = args.vf_coef * (values - returns).square() - objective - args.ent_coef * entropy
    optimizer.zero_grad()
    loss.mean().backward()
    optimizer.step()


play_games(args.seed)  # the first call loads the compiled rules
steps, started = 0, time.process_time()
while steps < args.steps:
    optimizer.param_groups[0]["lr"] = args.learning_rate * (1 - steps / args.steps)
    rollout = play_games(None)
    steps += len(rollout[0])
    choices = (rollout[1].sum(1) > 1).nonzero()[:, 0]  # a forced move has nothing to teach
    for rows in choices[torch.randperm(len(choices))].split(args.batch_size):
        learn(*(column.index_select(0, rows) for column in rollout))
seconds = time.process_time() - started
print(f"{steps:,} moves in {seconds:.0f} s on one core: {steps / seconds:,.0f} moves a second")


@torch.no_grad()
def act(observations, masks):
    return log_probs_and_values(torch.tensor(observations), torch.tensor(masks))[0].argmax(1)


entrants = {"random": "random", "greedy": "greedy", "trained": agents.batched(act, track="reward")}
summary = evaluate("steal-the-pile", entrants, opponents=["random", "greedy"], deals=2000).summary
for result in summary["results"]:
    share = "{mean:.1%} ({low:.1%} to {high:.1%})".format(**result["win_share"])
    if result["opponent"] == "random":
        outcome = f"{share} of games won against random, {result['illegal']} illegal moves"
        print(f"{result['agent']} ({result['track']}): {outcome}")
    elif result["agent"] == "trained":
        print(f"Against greedy, trained ({result['track']}) wins {share}.")
