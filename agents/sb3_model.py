"""A saved Stable-Baselines3 model as an agent. Loading one runs the code that is pickled in it."""

from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.save_util import load_from_zip_file

from ..envs.arrays import Array, Ints, Masks
from ..envs.games import Game
from .base import Agent


class SB3Agent(Agent):
    """Plays the model's most likely action. Only a maskable policy is given the mask."""

    def __init__(self, game: Game, policy: Any, seed: int | None = None) -> None:
        super().__init__(game, seed)
        self.policy = policy

    def choose(self, observations: Array, masks: Masks, keys: Ints) -> Ints:
        space = self.policy.observation_space
        inputs: Any = observations
        if isinstance(space, spaces.Dict):  # trained with the mask in the observation
            inputs = {key: masks if key == "action_mask" else observations for key in space}
        maskable = isinstance(self.policy, MaskableActorCriticPolicy)
        options = {"action_masks": masks} if maskable else {}
        return np.asarray(self.policy.predict(inputs, deterministic=True, **options)[0], np.int64)


def load_policy(path: Path) -> Any:
    try:
        data, _, _ = load_from_zip_file(path, device="cpu")
        assert data is not None, "it holds no model"
        kind = data["policy_class"]
        algorithm: Any = DQN
        if issubclass(kind, MaskableActorCriticPolicy | ActorCriticPolicy):
            algorithm = MaskablePPO if issubclass(kind, MaskableActorCriticPolicy) else PPO
        return algorithm.load(path, device="cpu").policy
    except Exception as error:
        raise ValueError(f"{path} is no PPO, MaskablePPO or DQN model of SB3: {error}") from error
