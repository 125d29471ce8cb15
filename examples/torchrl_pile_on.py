"""TorchRL's PPO loss and collector on Pile-On."""

import gymnasium
import torch
from common import TINY_PILE_ON, TINY_TABLE, report_pile_on, steps_flag
from tensordict.nn import TensorDictModule
from torchrl.collectors import Collector
from torchrl.envs import GymWrapper
from torchrl.modules import MLP, MaskedCategorical, ProbabilisticActor, ValueOperator
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

from pilegym.envs.wrappers import MaskInObservation, OneHotCards, one_hot

BATCH = 1000

steps = steps_flag(20_000)
torch.manual_seed(0)
game = MaskInObservation(
    OneHotCards(gymnasium.make("pilegym:PileOn-v0", **TINY_PILE_ON)), "torchrl"
)
env = GymWrapper(game, categorical_action_encoding=True)
env.set_seed(0)

inputs = game.observation_space["observation"].shape[0]
network = MLP(inputs, int(game.action_space.n), num_cells=[64, 64])
actor = ProbabilisticActor(
    TensorDictModule(network, ["observation"], ["logits"]),
    in_keys={"logits": "logits", "mask": "action_mask"},
    distribution_class=MaskedCategorical,
    return_log_prob=True,
)
critic = ValueOperator(MLP(inputs, 1, num_cells=[64, 64]))
add_advantages = GAE(gamma=0.99, lmbda=0.95, value_network=critic)
ppo = ClipPPOLoss(actor, critic, normalize_advantage=True)
optimizer = torch.optim.Adam(ppo.parameters(), 2e-3)

collector = Collector(
    env, actor, frames_per_batch=BATCH, total_frames=steps, auto_register_policy_transforms=True
)
for batch in collector:
    with torch.no_grad():
        add_advantages(batch)
    for _ in range(4):
        for rows in torch.randperm(BATCH).chunk(4):
            losses = ppo(batch[rows])
            optimizer.zero_grad()
            (losses["loss_objective"] + losses["loss_critic"] + losses["loss_entropy"]).backward()
            optimizer.step()


@torch.no_grad()
def act(cards, mask):
    logits = network(torch.as_tensor(one_hot(cards, TINY_TABLE["ranks"] + 1)))
    return int(logits.masked_fill(torch.as_tensor(mask) == 0, -torch.inf).argmax())


report_pile_on(act)
