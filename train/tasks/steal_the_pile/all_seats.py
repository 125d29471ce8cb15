"""True self-play: one network holds every seat, and learns from the moves of all of them.

It is PPO with an entropy bonus that starts large and shrinks. The bonus keeps the seats from
chasing each other in circles, and leads to a policy that mixes its moves where it must.
"""

from typing import Any, NamedTuple

import numpy as np
import torch
from gymnasium.spaces import flatdim
from torch import Tensor

from ....agents.base import Agent
from ....agents.neural.weights import Tensors
from ....envs.core.arrays import Array, Ints
from ....envs.steal_the_pile.engine import AllSeatsEngine
from ....envs.steal_the_pile.options import Table
from ...config import TrainConfig
from ...learning.ppo import ClippedPolicyGradient, Rollout
from .training import TRAINING


class _Turn(NamedTuple):
    """One move in every game."""

    games: Ints  # those in which the seat on turn had a choice
    seats: Ints
    choices: Rollout  # a row for each of those, with no advantages yet
    ended: Ints  # the games that the move ended
    rewards: Array  # a row for each of those, with a column a seat


class SelfPlay(ClippedPolicyGradient):
    """A step is one move of any seat. A run is validated against its own first checkpoint."""

    def __init__(self, config: TrainConfig) -> None:
        super().__init__(config)
        if config.rollout_steps < 2 * max(config.players):
            raise ValueError("rollout_steps must be at least twice the largest number of players")
        self.description["samples"] = config.samples
        sizes: dict[str, Any] = {"ranks": config.ranks, "hand": config.hand or None}
        self.engine = AllSeatsEngine(
            config.num_envs,
            mixed=config.players,
            history=self.agent(self.weights()).form == "history",
            **sizes,
        )
        decks = [Table.checked(players, **sizes).deck_size for players in config.players]
        self._deck_sizes = np.resize(decks, (config.num_envs, 1))
        self._players = np.resize(config.players, (config.num_envs, 1))
        self._first_checkpoint: Tensors = {}
        # Histories are long. To get new memory for each rollout's would take a fifth of the time.
        width = flatdim(self.engine.observation_space)
        self._observations = np.empty((config.rollout_size, width), np.float32)

    def state(self) -> Tensors:
        return self._first_checkpoint or self.weights(averaged=True)

    def load_state(self, tensors: Tensors) -> None:
        self._first_checkpoint = tensors

    def baselines(self) -> dict[str, float]:
        return {}

    def validate(self, agent: Agent) -> float:
        return TRAINING.win_share(self.config, agent, self.agent(self.state()))

    def begin(self, random: np.random.Generator) -> None:
        if self.steps:
            self._first_checkpoint = self.state()
        self._outputs = self.engine.reset(int(random.integers(2**62)))

    def entropy_weight(self) -> float:
        done = self.steps / self.config.total_steps
        return float(self.config.entropy_weight * self.config.entropy_decay**done)

    def gains(self, advantages: Tensor) -> Tensor:
        """They keep their scale, so the entropy's weight is a temperature in units of reward."""
        return advantages

    def collect(self) -> Rollout:
        """Estimates advantages along each seat's own choices, from the last one back.

        A seat's last choice in a game that goes on only lends its value to the one before.
        """
        config = self.config
        turns, filled = [], 0
        for _ in range(config.rollout_steps):
            turns.append(self._play(self._observations[filled:]))
            filled += len(turns[-1].games)
        following = np.full(self._outputs.rewards.shape, np.nan, np.float32)
        for turn in reversed(turns):
            following[turn.ended] = turn.rewards
            values, advantages = turn.choices.values, turn.choices.advantages
            advantages[:] = np.nan_to_num(config.gamma * following[turn.games, turn.seats] - values)
            following[turn.games, turn.seats] = values + config.gae_lambda * advantages
        columns = zip(*(turn.choices[1:] for turn in turns), strict=True)
        return Rollout(self._observations[:filled], *map(np.concatenate, columns))

    def _play(self, room: Array) -> _Turn:
        shown = self._outputs
        # Forced moves skip the network, but for the first game's, so that no batch is empty.
        has_choice, actions = shown.masks.sum(1) > 1, shown.masks.argmax(1)
        has_choice[0] = True
        games = np.flatnonzero(has_choice)
        observations, masks = room[: len(games)], shown.masks[games]
        observations[:] = shown.observations[games]
        scores = self.score(observations)
        log_probs = scores.masked(masks).log_softmax(1)
        self.require_finite(not log_probs.isnan().any())
        drawn = torch.multinomial(log_probs.exp(), 1)
        columns = drawn, log_probs.gather(1, drawn), scores.values, scores.actions.gather(1, drawn)
        picks, chosen, values, actions[games] = (each[:, 0].cpu().numpy() for each in columns)
        choices = Rollout(observations, masks, picks, chosen, values, np.empty_like(values))
        self._outputs = self.engine.step(actions)
        ended, last = self.engine.restart_ended(self._outputs)
        cards = last.infos["cards"]
        surplus = cards - cards.sum(1, keepdims=True) / self._players[ended]
        rewards = last.rewards + self.config.cards_weight * surplus / self._deck_sizes[ended]
        return _Turn(games, shown.infos["seat"][games], choices, ended, rewards)
