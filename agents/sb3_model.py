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

from ..envs.core.arrays import Array, Ints, Masks
from ..envs.games import Game
from ..envs.wrappers import CONVENTIONS, one_hot
from .base import Agent

_MASK_KEYS = {convention.mask_key for convention in CONVENTIONS.values()}


class SB3Agent(Agent):
    """Plays the model's most likely action. Only a maskable policy is given the mask."""

    def __init__(self, game: Game, policy: Any, seed: int | None = None) -> None:
        super().__init__(game, seed)
        self.policy = policy

    def choose(self, observations: Array, masks: Masks, keys: Ints) -> Ints:
        space = self.policy.observation_space
        inputs: Any
        if isinstance(space, spaces.Dict):  # trained with the mask in the observation
            inputs = {
                key: masks if key in _MASK_KEYS else _as_trained(observations, part)
                for key, part in space.items()
            }
        else:
            inputs = _as_trained(observations, space)
        maskable = isinstance(self.policy, MaskableActorCriticPolicy)
        options = {"action_masks": masks} if maskable else {}
        return np.asarray(self.policy.predict(inputs, deterministic=True, **options)[0], np.int64)


def _as_trained(observations: Array, space: spaces.Space[Any]) -> Array:
    """Pile-On's cards as one-hot floats, if that is what `space` holds."""
    if isinstance(space, spaces.Box) and observations.dtype.kind == "i":
        kinds = int(observations.max()) + 1  # every rank is on the table
        if space.shape == (observations.shape[1] * kinds,):
            return one_hot(observations, kinds)
    return observations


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
