"""The state, rules and envs of High Card."""

from typing import ClassVar

import numpy as np
from gymnasium.spaces import Box

from pilegym.envs import States
from pilegym.envs.core.engine import Engine
from pilegym.envs.core.single import SingleEnv
from pilegym.envs.core.vector import BatchEnv
from pilegym.envs.kernels.prng import derive_each

CARDS = 4


class HighCardStates(States):
    game = "high-card"
    dtype = np.dtype(
        [("key", "i8"), ("steps", "i4"), ("ended", "?"), ("pick", "i1"), ("cards", "i1", CARDS)]
    )


class HighCardEngine(Engine):
    states_type = HighCardStates
    info_types: ClassVar = {"is_success": np.bool_, "illegal": np.bool_}

    def __init__(self, num_games=1):
        super().__init__(num_games, Box(0, 1, (CARDS,), np.float32), CARDS)

    def _deal(self, games, options):
        keys = games["key"].copy()
        games["cards"] = np.argsort([derive_each(keys, card) for card in range(CARDS)], 0).T
        games["key"], games["steps"], games["ended"] = derive_each(keys, CARDS), 0, False

    def _advance(self, games, actions):
        ended = games["ended"].copy()
        games["pick"][~ended], games["steps"] = actions[~ended], 1
        if self.restart:
            self._deal(fresh := games[ended], {})
            games[ended] = fresh

    def _observe(self, games, observations, masks):
        observations[:] = games["cards"] / (CARDS - 1)
        masks[:] = games["steps"][:, None] == 0

    def _score(self, games, outputs):
        games["ended"] = outputs.terminated[:] = games["steps"] > 0
        won = games["ended"] & (games["pick"] == games["cards"].argmax(1))
        outputs.rewards[:] = outputs.infos["is_success"][:] = won
        outputs.truncated[:] = outputs.infos["illegal"][:] = False

    def render(self, row, mode):
        cards = self.games["cards"][row]
        return np.dstack([cards] * 3).astype(np.uint8) if mode == "rgb_array" else str(cards)


def make_env(render_mode=None):
    return SingleEnv(HighCardEngine(), render_mode)


def make_vector_env(num_envs=1, autoreset_mode="next-step", render_mode=None):
    return BatchEnv(HighCardEngine(num_envs), autoreset_mode, render_mode)
