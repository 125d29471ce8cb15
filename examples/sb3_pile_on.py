"""Stock MaskablePPO on Pile-On's native batch env. SB3 one-hot encodes the cards by itself."""

from common import TINY_PILE_ON, report_pile_on, steps_flag
from sb3_contrib import MaskablePPO

from pilegym.train import make_vec_env

steps = steps_flag(150_000)
env = make_vec_env("pilegym:PileOn-v0", 64, **TINY_PILE_ON)
model = MaskablePPO(
    "MlpPolicy", env, learning_rate=2e-3, n_steps=32, batch_size=256, n_epochs=4, seed=0
)
model.learn(steps)
report_pile_on(model)
