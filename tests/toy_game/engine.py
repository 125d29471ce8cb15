from typing import ClassVar

import numpy as np
from gymnasium.spaces import Box

from pilegym.envs.core.engine import Engine
from pilegym.envs.core.single import SingleEnv
from pilegym.envs.core.vector import BatchEnv

from . import rules
from .rules import CARDS


class HighCardEngine(Engine):
    info_types: ClassVar = {"is_success": np.bool_, "illegal": np.bool_}
    reset_options: ClassVar = {}

    def __init__(self, num_games=1):
        space = Box(0, 1, (CARDS,), np.float32)
        super().__init__(num_games, rules.STATE, space, CARDS, raise_on_illegal=False)

    def _deal(self, games, options):
        games["ended"] = True
        rules.deal_ended(games)

    def _advance(self, games, actions):
        games["pick"] = actions
        rules.deal_ended(games)

    def _report(self, games, outputs):
        games["ended"] = outputs.terminated[:] = games["pick"] >= 0
        outputs.observations[:] = games["cards"] / (CARDS - 1)
        outputs.masks[:] = ~games["ended"][:, None]
        outputs.rewards[:] = outputs.infos["is_success"][:] = rules.is_won(games)
        outputs.truncated[:] = outputs.infos["illegal"][:] = False

    def _first_illegal(self, actions):
        return -1

    def explain_illegal(self, row, action):
        return "any card may be picked"

    def render(self, row, mode):
        cards = self.games["cards"][row]
        return np.dstack([cards] * 3).astype(np.uint8) if mode == "rgb_array" else str(cards)


def make_env(render_mode=None):
    return SingleEnv(HighCardEngine(), render_mode)


def make_vector_env(num_envs=1, autoreset_mode="next-step", render_mode=None):
    return BatchEnv(HighCardEngine(num_envs), autoreset_mode, render_mode)
