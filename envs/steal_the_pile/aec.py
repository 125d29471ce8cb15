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
from . import hidden, stepping
from .engine import AllSeatsEngine
from .observation import observation_size
from .render import text, view


class StealThePileAEC(AECEnv):  # type: ignore[misc]
    """Steal the Pile for 2 to 12 players, as a PettingZoo AEC env.

    Play a card to steal a pile that shows its rank. The most cards win. `player_0` begins, and
    `player_1` sits on its left. The env checks order and bounds itself, so it needs no wrappers.

    Observation: a dict of `"observation"`, a flat float32 array in [0, 1] that
    `decode_observation` takes apart, and `"action_mask"`, all zero for a seat that is not on turn.

    Action: `(rank - 1) * (players + 1) + target`. Target 0 is the centre, 1 the own pile, and
    1 + k the pile k seats to the left.

    End: when the last card is played, or a seat forfeits. Only then is anything paid, and the
    rewards sum to zero. The last info has `cards`, `win_share` and `illegal`.

    Args:
        players: 2 to 12.
        decks: 1 or 2. By default one, and two from seven players on.
        reward: "win" pays `(players * win_share - 1) / (players - 1)`. "cards" pays the seat's
            cards less the table's mean, divided by the size of the deck.
        illegal: "forfeit" ends the game with -1 for the offender. "raise" gives a `ValueError`.
        render_mode: "ansi", "human" or "rgb_array".
        viewer: The seat, by number or name, whose view is drawn. By default all hands are shown.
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
        self.engine = AllSeatsEngine(players=players, decks=decks, reward=reward, illegal=illegal)
        self.table = self.engine.table
        self.render_mode = check_render_mode(render_mode)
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
        self.state_space = spaces.Box(0.0, 1.0, (hidden.state_size(self.table),), np.float32)

    def observation_space(self, agent: str) -> spaces.Dict:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> None:
        """Deal a new game.

        Args:
            seed: Decides this deck and those of the unseeded resets that follow.
            options: `{"deck": [rank, ...]}` plays a given deck, listed in dealing order.
        """
        seed = None if seed is None else checks.whole_number("seed", seed, 0)
        self.engine.start(seed, None if options is None else self._given_deck(options))
        self._seat_agents()

    def step(self, action: Any) -> None:
        """Play for `agent_selection`.

        Args:
            action: Its move, or None once its game has ended.
        """
        games = self.games
        if not self.agents:
            raise RuntimeError("the game is over and every agent has left: call reset()")
        if self.terminations[self.agent_selection]:
            self._was_dead_step(action)
            return
        if type(action) is not int or not 0 <= action < self._num_actions:
            action = checks.whole_number("action", action, 0, self._num_actions - 1)
        turn = stepping.step_one(games, action, not self.engine.raise_on_illegal)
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
        """What a seat sees and may do.

        Args:
            agent: Any of `possible_agents`, on turn or not.
        """
        if agent not in self._seats:
            checks.one_of("agent", agent, self.possible_agents)
        observation = np.empty(self._observation_size, np.float32)
        mask = np.empty(self._num_actions, np.int8)
        stepping.observe_one(self.games, self._seats[agent], observation, mask)
        return {"observation": observation, "action_mask": mask}

    def state(self) -> Array:
        """The whole table, hidden cards included. It fits `state_space`."""
        return hidden.full_state(self.games[0])

    def render(self) -> str | Array | None:
        game = self.games[0]
        return present(lambda mode: view.render(game, mode, self._viewer), self.render_mode)

    def close(self) -> None:
        """There is nothing to release."""

    @property
    def games(self) -> Array:
        """The game's state, in an array of one."""
        if not self.engine.started:
            self.engine.require_started()
        return self.engine.games

    @classmethod
    def sample_game(
        cls, observation: Any, seat: int = 0, seed: int | None = None, **options: Any
    ) -> "StealThePileAEC":
        """A random game in mid-play, in which `seat` has exactly this observation.

        Args:
            observation: One flat observation, or the dict that `observe` gives.
            seat: The observer's seat in the new env.
            seed: Decides the hidden cards.
            options: Those of the new env. The table's size is read off the observation.
        """
        seed = secrets.randbits(64) if seed is None else seed
        games = hidden.complete(observation, seed, seat)
        games["key"] = keys_from_seed(seed + 1, 1)
        env = cls(int(games["players"][0]), int(games["decks"][0]), **options)
        env.engine.games, env.engine.started = games, True
        env._seat_agents()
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

    def _seat_agents(self) -> None:
        games = self.games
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
            cards, share, reward = stepping.outcome_one(self.games, seat, self.engine.reward_cards)
            self.rewards[agent] = reward
            self.infos[agent] = {"cards": cards, "win_share": share, "illegal": seat == offender}
        self._cumulative_rewards = self.rewards.copy()
        self.terminations = dict.fromkeys(self.agents, True)
        self.agent_selection = self.agents[0]
