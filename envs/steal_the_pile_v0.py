"""Steal the Pile, version 0, under the names that PettingZoo users expect."""

from .steal_the_pile.aec import StealThePileAEC
from .steal_the_pile.observation import FIELDS, decode_observation

env = raw_env = StealThePileAEC
sample_game = StealThePileAEC.sample_game

__all__ = ["FIELDS", "decode_observation", "env", "raw_env", "sample_game"]
