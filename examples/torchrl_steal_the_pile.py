"""TorchRL's PPO loss on the PettingZoo env, which it reads as it is: one network, both seats."""

import torch
from common import report_steal_the_pile, steps_flag
from tensordict.nn import TensorDictModule
from torchrl.envs import PettingZooWrapper
from torchrl.modules import MLP, MaskedCategorical, ProbabilisticActor, ValueOperator
from torchrl.objectives import ClipPPOLoss

from pilegym.envs import steal_the_pile_v0

GAMES, MOVES = 10, 48  # in a batch, and in a game of two
SEEN = ("observation", "observation")

steps = steps_flag(10_000)
torch.manual_seed(0)
game = steal_the_pile_v0.env(players=2, reward="cards", illegal="raise")
env = PettingZooWrapper(game, group_map={"seats": game.possible_agents}, use_mask=True, seed=0)

inputs = game.observation_space("player_0")["observation"].shape[0]
network = MLP(inputs, int(game.action_space("player_0").n), num_cells=[64, 64])
actor = ProbabilisticActor(
    TensorDictModule(network, [SEEN], ["logits"]),
    in_keys={"logits": "logits", "mask": "action_mask"},
    distribution_class=MaskedCategorical,
    return_log_prob=True,
)
critic = ValueOperator(MLP(inputs, 1, num_cells=[64, 64]), in_keys=[SEEN])
ppo = ClipPPOLoss(actor, critic, normalize_advantage=True)
optimizer = torch.optim.Adam(ppo.parameters(), 1e-3)


@torch.no_grad()
def play_a_game():
    """The moves made, each with the final reward of the seat that made it."""
    seen = env.rollout(
        MOVES, lambda step: step.set("seats", actor(step["seats"])), trust_policy=True
    )
    seats = critic(seen["seats"])
    seats["value_target"] = seen["next", "seats", "reward"][-1].expand_as(seats["state_value"])
    seats["advantage"] = seats["value_target"] - seats["state_value"]
    return seats[seats["mask"]]  # "mask" marks the seat on turn


for _ in range(max(1, steps // (GAMES * MOVES))):
    batch = torch.cat([play_a_game() for _ in range(GAMES)])
    for _ in range(4):
        losses = ppo(batch)
        optimizer.zero_grad()
        (losses["loss_objective"] + losses["loss_critic"] + losses["loss_entropy"]).backward()
        optimizer.step()


@torch.no_grad()
def act(observation, mask):
    logits = network(torch.as_tensor(observation))
    return int(logits.masked_fill(torch.as_tensor(mask) == 0, -torch.inf).argmax())


report_steal_the_pile(act)
