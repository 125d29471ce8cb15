"""Self-play at tables of mixed sizes: in one seat against snapshots, or in all seats at once."""

from typing import Any, NamedTuple

import numpy as np
import torch
from gymnasium.spaces import flatdim
from torch import Tensor

from ....agents.base import Agent
from ....agents.neural.weights import Tensors
from ....envs.core.arrays import Array, Ints
from ....envs.core.engine import Outputs
from ....envs.kernels.jit import kernel
from ....envs.steal_the_pile import rules
from ....envs.steal_the_pile.engine import AllSeatsEngine
from ....envs.steal_the_pile.one_seat import StealThePileEngine
from ....envs.steal_the_pile.options import Table
from ...configs.config import TrainConfig
from ...learning.learner import Metrics
from ...learning.model import Model, with_threads
from ...learning.ppo import PPO, Batch
from .settings import RewardSettings, SelfPlaySettings, TableSettings


def largest_table(config: TrainConfig) -> dict[str, Any]:
    if config.run.policy != "shared" and len(set(config[TableSettings].players)) > 1:
        raise ValueError(
            f"the {config.run.policy} policy fits one table size; give players a single number"
        )
    return max(config.tables(), key=lambda table: table["players"])


@kernel
def _add_card_rewards(games: Array, weight: float, rewards: Array) -> None:
    for row in range(len(games)):
        rewards[row] += weight * rules.outcome(games[row], games[row].seat, True)[2]


class OneSeat(StealThePileEngine):
    """One seat, whose reward is that for a win plus `cards_weight` times that for cards."""

    def __init__(self, num_games: int, cards_weight: float, **options: Any) -> None:
        super().__init__(num_games, **options)
        self.cards_weight = cards_weight

    def _report(self, games: Array, outputs: Outputs) -> None:
        super()._report(games, outputs)
        if self.cards_weight:
            _add_card_rewards(games, self.cards_weight, outputs.rewards)


class _Turn(NamedTuple):
    """One move in every game."""

    games: Ints  # those in which the seat on turn had a choice
    seats: Ints
    values: Array
    columns: tuple[Tensor, ...]  # for those games, a `Batch` from its masks to its values
    ended: Ints  # the games that the move ended
    rewards: Array  # a row for each of those, with a column a seat


class SelfPlay(PPO):
    """PPO in which one network holds every seat, and a step is one move of any seat.

    The entropy bonus starts large and shrinks. It keeps the seats from chasing each other in
    circles, and leads to a policy that mixes its moves where it must. A run is validated against
    its own first checkpoint.
    """

    keeps_last = True

    def __init__(self, config: TrainConfig) -> None:
        run, sizes, options = config.run, config[TableSettings].players, largest_table(config)
        if run.rollout_steps < 2 * max(sizes):
            raise ValueError("rollout_steps must be at least twice the largest number of players")
        model = Model(config, options, any_form=True)
        model.description["samples"] = config[SelfPlaySettings].samples
        model.graphs.enabled = False  # the number of games with a choice varies
        options = with_threads(config, options) | {"history": model.form == "history"}
        super().__init__(config, model, AllSeatsEngine(run.num_envs, mixed=sizes, **options))
        self._entropy_decay = config[SelfPlaySettings].entropy_decay
        self._cards_weight = config[RewardSettings].cards_weight
        decks = [Table.of(table).deck_size for table in config.tables()]
        self._deck_sizes = np.resize(decks, (run.num_envs, 1))
        self._players = np.resize(sizes, (run.num_envs, 1))
        self._first_weights: Tensors = {}
        # Histories are long. To get new memory for each rollout's would take a fifth of the time.
        width = flatdim(self.engine.observation_space)
        self._observations = np.empty((run.rollout_size, width), np.float32)

    @torch.no_grad()
    def collect(self, length: int) -> Batch:
        """Estimates advantages along each seat's own choices, from the last one back.

        A seat's last choice in a game that goes on only lends its value to the one before.
        """
        turns, filled, outputs = [], 0, self.engine.observe()
        for _ in range(length):
            turn, outputs = self._play(outputs, self._observations[filled:])
            turns.append(turn)
            filled += len(turn.games)
        targets = np.full(outputs.rewards.shape, np.nan, np.float32)  # by game and seat
        advantages = []
        for games, seats, values, _, ended, rewards in reversed(turns):
            targets[ended] = rewards
            advantages.append(np.nan_to_num(targets[games, seats] - values))
            targets[games, seats] = self.ppo.gamma * (values + self.ppo.gae_lambda * advantages[-1])
        columns = map(torch.cat, zip(*(turn.columns for turn in turns), strict=True))
        observations = self.model.tensor(self._observations[:filled])
        estimates = self.model.tensor(np.concatenate(advantages[::-1]))
        return Batch._make([observations, *columns, estimates])

    def _play(self, before: Outputs, room: Array) -> tuple[_Turn, Outputs]:
        # Forced moves skip the network, but for the first game's, so that no batch is empty.
        has_choice, actions = before.masks.sum(1) > 1, before.masks.argmax(1)
        has_choice[0] = True
        games = np.flatnonzero(has_choice)
        observations, masks = room[: len(games)], self.model.tensor(before.masks[games])
        observations[:] = before.observations[games]
        sampled, *acted = self.act(self.model.tensor(observations), masks)
        actions[games], values = sampled.cpu().numpy(), acted[-1].cpu().numpy()
        outputs = self.engine.step(actions)
        ended, last = self.engine.restart_ended(outputs)
        cards = last.infos["cards"]
        surplus = cards - cards.sum(1, keepdims=True) / self._players[ended]
        rewards = last.rewards + self._cards_weight * surplus / self._deck_sizes[ended]
        seats = before.infos["seat"][games]
        return _Turn(games, seats, values, (masks, *acted), ended, rewards), outputs

    def scaled(self, advantages: Tensor) -> Tensor:
        """Advantages keep their scale, so the entropy's weight is in units of reward."""
        return advantages

    def entropy_weight(self) -> float:
        done = self.steps / self.run.total_steps
        return float(self.ppo.entropy_weight * self._entropy_decay**done)

    def episode_metrics(self) -> Metrics:
        return {}  # the seats' returns always have the same mean

    def validation_opponent(self) -> Agent:
        self._first_weights = self._first_weights or self.model.weights()
        return self.model.agent(self._first_weights)

    def state(self) -> dict[str, Tensors]:
        return super().state() | {"first": self._first_weights}

    def load_state(self, state: dict[str, Tensors]) -> None:
        super().load_state(state)
        self._first_weights = state.get("first", {})
