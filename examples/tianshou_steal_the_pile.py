"""Tianshou's DQN on the PettingZoo env, which it reads as it is: one learner holds both seats."""

import logging

import numpy as np
import torch
from common import report_steal_the_pile, steps_flag
from tianshou.algorithm import DQN, MultiAgentOffPolicyAlgorithm
from tianshou.algorithm.modelfree.dqn import DiscreteQLearningPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Batch, Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv, PettingZooEnv
from tianshou.trainer import OffPolicyTrainerParams
from tianshou.utils.net.common import Net

from pilegym.envs import steal_the_pile_v0

TABLES = 16


def make_env():
    return PettingZooEnv(steal_the_pile_v0.env(players=2, reward="cards", illegal="raise"))


steps = steps_flag(30_000)
logging.getLogger("tianshou").setLevel(logging.ERROR)  # or it warns of a return for each seat
np.random.seed(0)  # noqa: NPY002 (Tianshou explores with the global generator)
torch.manual_seed(0)
env, envs = make_env(), DummyVectorEnv([make_env] * TABLES)
envs.seed(0)
network = Net(
    state_shape=env.observation_space["observation"].shape,
    action_shape=env.action_space.n,
    hidden_sizes=[64, 64],
)
policy = DiscreteQLearningPolicy(model=network, action_space=env.action_space, eps_training=0.2)
# Tianshou looks ahead by the table's moves, not the seat's, so its targets span the whole game.
learner = DQN(policy=policy, optim=AdamOptimizerFactory(lr=1e-3), n_step_return_horizon=48)
algorithm = MultiAgentOffPolicyAlgorithm(algorithms=[learner, learner], env=env)
buffer = VectorReplayBuffer(50_000, TABLES)
algorithm.run_training(
    OffPolicyTrainerParams(
        training_collector=Collector(algorithm, envs, buffer, exploration_noise=True),
        max_epochs=1,
        epoch_num_steps=steps,
        collection_step_num_env_steps=48 * TABLES,
        batch_size=256,
        update_step_num_gradient_steps_per_sample=0.02,
        show_progress=False,
        verbose=False,
    )
)


@torch.no_grad()
def act(observation, mask):
    return int(policy(Batch(obs=Batch(obs=observation[None], mask=mask[None]), info={})).act[0])


report_steal_the_pile(act)
