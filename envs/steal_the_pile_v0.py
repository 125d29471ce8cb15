"""Steal the Pile, version 0, under the names that PettingZoo users expect."""

from .steal_the_pile.aec import StealThePileAEC, StealThePileParallel
from .steal_the_pile.env import AllSeatsVectorEnv
from .steal_the_pile.observation import FIELDS, decode_observation

env = raw_env = StealThePileAEC
parallel_env = StealThePileParallel
vector_env = AllSeatsVectorEnv
sample_game = StealThePileAEC.sample_game

__all__ = [
    "FIELDS",
    "decode_observation",
    "env",
    "parallel_env",
    "raw_env",
    "sample_game",
    "vector_env",
]
