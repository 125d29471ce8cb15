"""What the trainer asks of a game."""

from collections.abc import Mapping
from typing import Any

import gymnasium
from torch import Tensor

from ...agents.base import Agent
from ...agents.neural.base import Scores
from ...envs.core.arrays import Array, Ints, Masks
from ...envs.core.engine import Engine
from ...envs.core.vector import BatchEnv
from ...envs.games import find_game
from .. import sets
from ..config import TrainConfig
from ..episodes.matches import Match


class Training:
    """As it stands, it trains the `mlp` policy on a game's registered batch env.

    The `shared` policy needs a network in `agents/<game>/v1/network.py`.
    """

    baselines: tuple[str, ...] = ("random",)  # the agents that are drawn into a run's curve
    useful_only = False  # whether the engine's masks leave legal moves out

    def env_options(self, config: TrainConfig) -> dict[str, Any]:
        """The env's options for the run's table."""
        return {}

    def form(self, config: TrainConfig) -> str:
        """The form of the observations that those options give."""
        return "plain"

    def engine(self, config: TrainConfig, snapshots: Agent) -> Engine:
        """The games to learn from. `snapshots` plays as the learner's past selves."""
        env_id, options = find_game(config.game).env_id, self.env_options(config)
        batch = gymnasium.make_vec(env_id, config.num_envs, **options)
        assert isinstance(batch, BatchEnv)
        return batch.engine

    def track(self, config: TrainConfig) -> str:
        """That of a run from new weights: "taught" if a solver helps, else "reward"."""
        return "reward"

    def plays_itself(self, config: TrainConfig) -> bool:
        """Whether the engine asks `snapshots` for moves."""
        return False

    def extra_loss(
        self, config: TrainConfig, observations: Array, masks: Masks, scores: Scores
    ) -> Tensor | float:
        """What PPO minimises beside its own loss, on a minibatch."""
        return 0.0

    def validation_deals(self, config: TrainConfig) -> range | Ints:
        return sets.validation_deals(config.validation_deals)

    def validate(self, config: TrainConfig, agent: Agent) -> float:
        """The mean score on deals that are kept for validation."""
        match = Match(find_game(config.game), agent, None, self.env_options(config))
        return float(match.play(self.validation_deals(config))["score"].mean())

    def named_agents(self, config: TrainConfig) -> Mapping[str, Any]:
        """The settings that name agents, as agents. A cluster may lack the files that they name."""
        return {}
