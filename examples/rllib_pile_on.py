"""RLlib's PPO and its own masking module on Pile-On, with the env in a worker process."""

from local_ray import local_ray  # isort: split

import gymnasium
import torch
from common import TINY_PILE_ON, TINY_TABLE, report_pile_on, steps_flag
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.rl_module import RLModuleSpec
from ray.rllib.examples.rl_modules.classes.action_masking_rlm import ActionMaskingTorchRLModule
from ray.tune import register_env

from pilegym.envs.wrappers import MaskInObservation, OneHotCards, one_hot

BATCH = 2048


def make_env(options):
    return MaskInObservation(OneHotCards(gymnasium.make("pilegym:PileOn-v0", **options)), "rllib")


steps = steps_flag(40_000)
register_env("pile-on", make_env)
config = (
    PPOConfig()
    .environment("pile-on", env_config=TINY_PILE_ON)
    .env_runners(num_env_runners=1, num_envs_per_env_runner=32, sample_timeout_s=600)
    .fault_tolerance(restart_failed_env_runners=False)  # so that an illegal move is fatal
    .rl_module(
        rl_module_spec=RLModuleSpec(ActionMaskingTorchRLModule),
        model_config={"fcnet_hiddens": [64, 64]},
    )
    .training(lr=2e-3, lambda_=0.95, num_epochs=4, minibatch_size=256, use_kl_loss=False)
    .training(train_batch_size_per_learner=BATCH)
    .debugging(seed=0)
)
with local_ray():
    algorithm = config.build_algo()
    for _ in range(max(1, steps // BATCH)):
        algorithm.train()
    module = algorithm.get_module()
    algorithm.stop()


def act(cards, mask):
    seen = {"observations": one_hot(cards, TINY_TABLE["ranks"] + 1), "action_mask": mask}
    batch = {"obs": {key: torch.as_tensor(each).float()[None] for key, each in seen.items()}}
    return int(module.forward_inference(batch)["action_dist_inputs"].argmax())


report_pile_on(act)
