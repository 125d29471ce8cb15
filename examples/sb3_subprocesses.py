"""Stock MaskablePPO on single envs, which SB3 makes by id in worker processes."""

from common import TINY_PILE_ON, report_pile_on, steps_flag
from sb3_contrib import MaskablePPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import SubprocVecEnv

if __name__ == "__main__":
    steps = steps_flag(50_000)
    env = make_vec_env("pilegym:PileOn-v0", 2, env_kwargs=TINY_PILE_ON, vec_env_cls=SubprocVecEnv)
    model = MaskablePPO(
        "MlpPolicy", env, learning_rate=2e-3, n_steps=1024, batch_size=256, n_epochs=4, seed=0
    )
    model.learn(steps)
    env.close()
    report_pile_on(model)
