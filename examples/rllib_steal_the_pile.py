"""RLlib's multi-agent PPO on the PettingZoo env: one network holds both seats."""

from local_ray import local_ray  # isort: split

import torch
from common import report_steal_the_pile, steps_flag
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.rl_module import MultiRLModuleSpec, RLModuleSpec
from ray.rllib.env.wrappers.pettingzoo_env import PettingZooEnv
from ray.rllib.examples.rl_modules.classes.action_masking_rlm import ActionMaskingTorchRLModule
from ray.tune import register_env

from pilegym.envs import steal_the_pile_v0
from pilegym.envs.wrappers import AECMaskInObservation

BATCH = 2048


def make_env(options):
    return PettingZooEnv(AECMaskInObservation(steal_the_pile_v0.env(**options), "rllib"))


steps = steps_flag(40_000)
register_env("steal-the-pile", make_env)
player = RLModuleSpec(ActionMaskingTorchRLModule, model_config={"fcnet_hiddens": [64, 64]})
config = (
    PPOConfig()
    .environment(
        "steal-the-pile",
        env_config={"players": 2, "reward": "cards", "illegal": "raise"},
        disable_env_checking=True,  # the check plays a move that ignores the mask
    )
    .env_runners(num_env_runners=0, num_envs_per_env_runner=16, batch_mode="complete_episodes")
    .multi_agent(policies={"player"}, policy_mapping_fn=lambda *_, **__: "player")
    .rl_module(rl_module_spec=MultiRLModuleSpec(rl_module_specs={"player": player}))
    .training(lr=2e-3, gamma=1.0, lambda_=0.8, num_epochs=4, minibatch_size=256, use_kl_loss=False)
    .training(train_batch_size_per_learner=BATCH)
    .debugging(seed=0)
)
with local_ray():
    algorithm = config.build_algo()
    for _ in range(max(1, steps // BATCH)):
        algorithm.train()
    module = algorithm.get_module("player")
    algorithm.stop()


def act(observation, mask):
    seen = {"observations": observation, "action_mask": mask}
    batch = {"obs": {key: torch.as_tensor(each).float()[None] for key, each in seen.items()}}
    return int(module.forward_inference(batch)["action_dist_inputs"].argmax())


report_steal_the_pile(act)
