"""A user's 2x64 MLP, one game a call and batched, on one thread: python benchmarks/policies.py"""

import time
import warnings

import gymnasium
import torch
from timing import print_table, ratios, with_spread
from torch import nn

from pilegym import agents
from pilegym.train import ScoreWarning, evaluate

ROUNDS, GAMES = 3, 4096
IDS = {"pile-on": "PileOn-v0", "steal-the-pile": "StealThePile-v0"}


def mlp(game):
    """Takes one observation or a batch."""
    env = gymnasium.make(IDS[game])
    inputs, actions = env.observation_space.shape[0], int(env.action_space.n)
    layers = nn.Linear(inputs, 64), nn.Tanh(), nn.Linear(64, 64), nn.Tanh(), nn.Linear(64, actions)
    network = nn.Sequential(*layers)

    @torch.no_grad()
    def policy(observations, masks):
        logits = network(torch.as_tensor(observations).float())
        return logits.masked_fill_(torch.as_tensor(masks == 0), -torch.inf).numpy().argmax(-1)

    return policy


def per_second(count, work, *arguments, **options):
    started = time.process_time()
    work(*arguments, **options)
    return count / (time.process_time() - started)


def as_entrant(game, policy, deals):
    return per_second(deals, evaluate, game, policy, deals=deals)


def as_opponent(policy, steps):
    env = gymnasium.make_vec("StealThePile-v0", GAMES, opponents=policy)

    def play(infos):
        for _ in range(steps):
            infos = env.step(infos["action_mask"].argmax(1))[-1]

    return per_second(steps * GAMES, play, env.reset(seed=0)[1])


def main():
    torch.set_num_threads(1)
    torch.manual_seed(0)
    warnings.simplefilter("ignore", ScoreWarning)  # an untrained network goes in circles
    pile_on, steal = map(mlp, IDS)
    cases = {
        "`evaluate`, Pile-On, deals": (
            lambda: as_entrant("pile-on", pile_on, 100),
            lambda: as_entrant("pile-on", agents.batched(pile_on), 10_000),
        ),
        "`evaluate`, Steal the Pile, decks": (
            lambda: as_entrant("steal-the-pile", steal, 200),
            lambda: as_entrant("steal-the-pile", agents.batched(steal), 5000),
        ),
        f"opponent of {GAMES:,} games, steps": (
            lambda: as_opponent(steal, 8),
            lambda: as_opponent(agents.batched(steal), 200),
        ),
    }
    rows = []
    for name, ways in cases.items():
        _warm_up, *rounds = ([way() for way in ways] for _ in range(1 + ROUNDS))
        alone, together = zip(*rounds, strict=True)
        rows.append([name, *map(with_spread, (alone, together, ratios(together, alone)))])
    print_table(["a second", "one game a call", "`agents.batched`", "ratio"], rows)


if __name__ == "__main__":
    main()
