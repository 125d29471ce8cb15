"""High Card, a toy game that plugs in through the three registries: pick the highest of four."""

import gymnasium
import numpy as np

from pilegym import agents, train
from pilegym.envs import Simulator
from pilegym.envs.games import Game, Hooks, register_game

from . import prose
from .engine import CARDS, HighCardEngine


def check_observations(observations, width):
    if observations.shape[1] != CARDS:
        raise ValueError(f"an observation of High Card has {CARDS} entries")
    return observations.astype(np.float32), CARDS


def hooks():
    return Hooks(
        HighCardEngine,
        ("render_mode",),
        check_observations,
        simulator=lambda: Simulator(HighCardEngine()),
        prose=prose,
    )


HIGH_CARD = Game("high-card", "HighCard-v0", hooks)


class HighestAgent(agents.Agent):
    track = "rules"

    def choose(self, observations, masks, keys):
        return observations.argmax(1)


class HighCardTask(train.Task):
    game, title, set_size = HIGH_CARD, "High Card", 200

    def deal(self, deals, seats, seeds, opponents, options):
        engine = HighCardEngine(len(deals))
        engine.reset(deals.tolist())  # a deal's number is its seed
        return engine


def register():
    gymnasium.register(
        HIGH_CARD.env_id,
        entry_point="toy_game.engine:make_env",
        vector_entry_point="toy_game.engine:make_vector_env",
    )
    register_game(HIGH_CARD)
    agents.register_agents(HIGH_CARD, agents.GameAgents({"highest": HighestAgent}))
    train.register_task(HighCardTask())
