"""Steal the Pile for the trainer."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ....agents.base import Agent
from ....agents.loading import load
from ....envs.core.engine import Engine
from ....envs.games import STEAL_THE_PILE
from ... import sets
from ...config import SELF, TrainConfig
from ...episodes.matches import Match
from ..training import Training
from .self_play import MixedTables


class StealThePileTraining(Training):
    baselines = ("greedy", "counting")

    def env_options(self, config: TrainConfig) -> dict[str, Any]:
        table = {"players": max(config.players), "ranks": config.ranks, "hand": config.hand or None}
        return table | {"history": config.history}

    def form(self, config: TrainConfig) -> str:
        return "history" if config.history else "plain"

    def engine(self, config: TrainConfig, snapshots: Agent) -> Engine:
        named = self.named_agents(config)["opponents"]
        opponents = [snapshots if each == SELF else each for each in named]
        if len(set(config.players)) > 1 and not all(o.stateless and o.form for o in opponents):
            raise ValueError("your own policy as an opponent needs a single number of players")
        options = self.env_options(config) | {"mixed": config.players, "opponents": opponents}
        return MixedTables(config.num_envs, config.cards_weight, **options)

    def plays_itself(self, config: TrainConfig) -> bool:
        return SELF in config.opponents

    def validate(self, config: TrainConfig, agent: Agent) -> float:
        return self.win_share(config, agent, load(STEAL_THE_PILE, config.validation_opponent))

    def win_share(self, config: TrainConfig, agent: Agent, opponent: Agent) -> float:
        """The mean over the run's tables, on the deals that are kept for validation."""
        scores = {}
        for players in set(config.players):
            # Each table size gets its part of the games, which are a deck in each seat.
            games = 2 * config.validation_deals * config.players.count(players)
            deals = sets.validation_deals(max(1, round(games / len(config.players) / players)))
            options = self.env_options(config) | {"players": players}
            scores[players] = Match(STEAL_THE_PILE, agent, opponent, options).play(deals)["score"]
        return float(np.mean([scores[players].mean() for players in config.players]))

    def named_agents(self, config: TrainConfig) -> Mapping[str, Any]:
        named = {name: load(STEAL_THE_PILE, name) for name in set(config.opponents) - {SELF}}
        return {
            "opponents": tuple(named.get(name, SELF) for name in config.opponents),
            "validation_opponent": load(STEAL_THE_PILE, config.validation_opponent),
        }


TRAINING = StealThePileTraining()
