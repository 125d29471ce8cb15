"""Steal the Pile for PettingZoo."""

import difflib
import secrets
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

from ..core import checks
from ..core.arrays import Array
from ..core.display import METADATA, check_render_mode, present
from ..kernels.prng import keys_from_seed
from . import hidden, rules, stepping
from .observation import observation_size
from .options import Table, raises_on_illegal, rewards_cards
from .render import text, view
from .state import full_state, state_size


class StealThePileAEC(AECEnv):  # type: ignore[misc]
    """The env makes its own checks of order and bounds, so it needs no slow wrappers.

    `render()` shows all hands, or only that of `viewer`: a seat's number or its agent's name.
    """

    metadata: ClassVar = {**METADATA, "name": "steal_the_pile_v0", "is_parallelizable": False}
    agent_selection: str

    def __init__(
        self,
        players: int = 2,
        decks: int | None = None,
        reward: str = "win",
        illegal: str = "forfeit",
        render_mode: str | None = None,
        viewer: int | str | None = None,
    ) -> None:
        super().__init__()
        self.table = Table.checked(players, decks)
        self.render_mode = check_render_mode(render_mode)
        self._reward_cards = rewards_cards(reward)
        self._forfeit = not raises_on_illegal(illegal)
        self._observation_size = observation_size(self.table.players)
        self._num_actions = self.table.num_actions
        self.possible_agents = [f"player_{seat}" for seat in range(self.table.players)]
        self._seats = {agent: seat for seat, agent in enumerate(self.possible_agents)}
        self._viewer = self._seat_of_viewer(viewer)
        self.observation_spaces = {
            agent: spaces.Dict(
                observation=self.table.observation_space(),
                action_mask=spaces.Box(0, 1, (self._num_actions,), np.int8),
            )
            for agent in self.possible_agents
        }
        self.action_spaces = {
            agent: spaces.Discrete(self._num_actions) for agent in self.possible_agents
        }
        self.state_space = spaces.Box(0.0, 1.0, (state_size(self.table),), np.float32)
        self._games: Array | None = None

    def observation_space(self, agent: str) -> spaces.Dict:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> None:
        deck = self._given_deck({} if options is None else options)
        games = np.zeros(1, rules.GAME)
        games["players"], games["decks"] = self.table.players, self.table.decks
        if seed is None and self._games is not None:
            games["key"] = self._games["key"]
        else:
            seed = secrets.randbits(64) if seed is None else checks.whole_number("seed", seed, 0)
            games["key"] = keys_from_seed(seed, 1)
        stepping.draw(games, 1)
        if deck is not None:
            games["deck"][0, : len(deck)] = deck
        stepping.begin(games)
        self._take_up(games)

    def step(self, action: Any) -> None:
        games = self.games
        if not self.agents:
            raise RuntimeError("the game is over and every agent has left: call reset()")
        if self.terminations[self.agent_selection]:
            self._was_dead_step(action)
            return
        if type(action) is not int or not 0 <= action < self._num_actions:
            action = checks.whole_number("action", action, 0, self._num_actions - 1)
        turn = stepping.step_one(games, action, self._forfeit)
        if turn >= 0:
            self.agent_selection = self.possible_agents[turn]
        elif turn == stepping.OVER:
            self._finish()
        else:
            reason = text.explain_illegal(games[0], action)
            raise ValueError(f"action {action} is illegal: {reason}")
        if self.render_mode == "human":
            self.render()

    def observe(self, agent: str) -> dict[str, Array]:
        if agent not in self._seats:
            checks.one_of("agent", agent, self.possible_agents)
        observation = np.empty(self._observation_size, np.float32)
        mask = np.empty(self._num_actions, np.int8)
        stepping.observe_one(self.games, self._seats[agent], observation, mask)
        return {"observation": observation, "action_mask": mask}

    def state(self) -> Array:
        return full_state(self.games[0])

    def render(self) -> str | Array | None:
        game = self.games[0]
        return present(lambda mode: view.render(game, mode, self._viewer), self.render_mode)

    def close(self) -> None:
        """There is nothing to release."""

    @property
    def games(self) -> Array:
        """The game record, in an array of one."""
        if self._games is None:
            raise RuntimeError("there is no game yet: call reset() first")
        return self._games

    @classmethod
    def sample_game(
        cls, observation: Any, seat: int = 0, seed: int | None = None, **options: Any
    ) -> "StealThePileAEC":
        """A random game in mid-play, in which `seat` has exactly this observation."""
        seed = secrets.randbits(64) if seed is None else seed
        games = hidden.complete(observation, seed, seat)
        games["key"] = keys_from_seed(seed + 1, 1)
        env = cls(int(games["players"][0]), int(games["decks"][0]), **options)
        env._take_up(games)
        return env

    def _seat_of_viewer(self, viewer: Any) -> int | None:
        if viewer is None:
            return None
        if isinstance(viewer, str):
            return self._seats[checks.one_of("viewer", viewer, self.possible_agents)]
        return checks.whole_number("viewer", viewer, 0, self.table.players - 1)

    def _given_deck(self, options: Mapping[str, Any]) -> Array | None:
        if not isinstance(options, Mapping):
            raise ValueError(f"reset options must be a dict, not {type(options).__name__}")
        # PettingZoo wants unknown options ignored, so only a likely slip is refused.
        slips = difflib.get_close_matches("deck", [str(key) for key in options])
        checks.known_keys("reset option", slips, ["deck"])
        return None if options.get("deck") is None else self.table.check_deck(options["deck"])

    def _take_up(self, games: Array) -> None:
        self._games = games
        self.agents = self.possible_agents.copy()
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos: dict[str, dict[str, Any]] = {agent: {} for agent in self.agents}
        self.agent_selection = self.possible_agents[games["turn"][0]]
        self._skip_agent_selection = None
        if games["over"][0]:
            self._finish()
        if self.render_mode == "human":
            self.render()

    def _finish(self) -> None:
        offender = int(self.games["offender"][0])
        # New dicts, since callers may still hold those of earlier steps.
        self.rewards, self.infos = {}, {}
        for agent, seat in self._seats.items():
            cards, share, reward = stepping.outcome_one(self.games, seat, self._reward_cards)
            self.rewards[agent] = reward
            self.infos[agent] = {"cards": cards, "win_share": share, "illegal": seat == offender}
        self._cumulative_rewards = self.rewards.copy()
        self.terminations = dict.fromkeys(self.agents, True)
        self.agent_selection = self.agents[0]
