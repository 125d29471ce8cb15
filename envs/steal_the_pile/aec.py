"""Steal the Pile for PettingZoo."""

import copy
import difflib
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv, ParallelEnv

from ..core import checks
from ..core.arrays import Array
from ..core.cards import RANKS
from ..core.display import METADATA, present
from ..core.states import States
from ..kernels.prng import keys_from_seed
from . import hidden, history, stepping, validity
from .engine import AllSeatsEngine
from .options import StealThePileOptions
from .render import render, text

_ONLY_ROW = np.zeros(1, np.int64)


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

    `StealThePileOptions` explains the arguments.
    """

    metadata: ClassVar = {**METADATA, "name": "steal_the_pile_v0", "is_parallelizable": False}
    agent_selection: str
    truncations: dict[str, bool]

    def __init__(
        self,
        players: int = 2,
        decks: int | None = None,
        reward: str = "win",
        illegal: str = "forfeit",
        render_mode: str | None = None,
        viewer: int | str | None = None,
        ranks: int = RANKS,
        hand: int | None = None,
        history: bool = False,
    ) -> None:
        super().__init__()
        values = players, decks, reward, illegal, render_mode, viewer, ranks, hand, history
        self.engine = AllSeatsEngine(**vars(StealThePileOptions(*values)))
        self.table, self.render_mode = self.engine.table, self.engine.options.render_mode
        self._observation_size = self.table.observation_size(self.engine.history)
        self._num_actions = self.table.num_actions
        self.possible_agents = [f"player_{seat}" for seat in range(self.table.players)]
        self._seats = {agent: seat for seat, agent in enumerate(self.possible_agents)}
        self._viewer = self._seat_of_viewer(self.engine.options.viewer)
        self.observation_spaces = {
            agent: spaces.Dict(
                observation=copy.deepcopy(self.engine.observation_space),
                action_mask=spaces.Box(0, 1, (self._num_actions,), np.int8),
            )
            for agent in self.possible_agents
        }
        self.action_spaces = {
            agent: spaces.Discrete(self._num_actions) for agent in self.possible_agents
        }
        self.state_space = self.engine.state_space

    def observation_space(self, agent: str) -> spaces.Dict:
        """The observation space, which is the same for every seat."""
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        """The action space: `ranks * (players + 1)` actions."""
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> None:
        """Deal a new game.

        Args:
            seed: Decides this deck and those of the unseeded resets that follow.
            options: `{"deck": [rank, ...]}` plays a given deck, listed in dealing order.
        """
        seed = None if seed is None else checks.seed(seed)
        self.engine.start(seed, None if options is None else self._given_deck(options))
        self._seat_agents()

    def step(self, action: Any) -> None:
        """Play the move of `agent_selection`, or None once its game has ended."""
        games = self.games
        if not self.agents:
            raise RuntimeError("the game is over and every agent has left: call reset()")
        if self.terminations[self.agent_selection] or self.truncations[self.agent_selection]:
            if action is None and not self.terminations[self.agent_selection]:
                self.truncations = dict.fromkeys(self.agents, True)  # none can play on without it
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
        """What a seat sees and may do, whether it is on turn or not."""
        if agent not in self._seats:
            checks.one_of("agent", agent, self.possible_agents)
        observation = np.empty(self._observation_size, np.float32)
        mask = np.empty(self._num_actions, np.int8)
        stepping.observe_one(self.games, self._seats[agent], observation, mask)
        if self.engine.history:
            history.append(self.games, _ONLY_ROW, _ONLY_ROW + self._seats[agent], observation[None])
        return {"observation": observation, "action_mask": mask}

    def state(self) -> Array:
        """The whole table, hidden cards included. It fits `state_space`."""
        state: Array = self.engine.state()[0]
        return state

    def get_state(self) -> States:
        """The game as a value, for `set_state` or a simulator."""
        return self.engine.get_state()

    def set_state(self, states: States) -> None:
        """Go on from a game exactly as it would have. If it is over, every seat is paid."""
        self.engine.set_state(states)
        self._seat_agents()

    def render(self) -> str | Array | None:
        """The table as text or as a picture, by `render_mode`. `"human"` prints it."""
        game = self.games[0]
        return present(lambda mode: render(game, mode, self._viewer), self.render_mode)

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
            seat: The observer's seat in the new env. With a history it must be the true one.
            seed: Decides the hidden cards.
            options: For the new env. The table's size and the format are the observation's.
        """
        seen = observation["observation"] if isinstance(observation, dict) else observation
        if np.ndim(seen) != 1:
            raise ValueError(f"expected one flat observation, not shape {np.shape(seen)}")
        checked = validity.check_seen(seen)
        table = validity.table_of(checked[0])
        seat = checks.whole_number("seat", seat, 0, table.players - 1)
        with_history = checked.size > table.observation_size()
        keys = keys_from_seed(checks.seed(seed), 2)
        games = hidden.complete(checked, keys[:1], None if with_history else seat)
        if games["seat"][0] != seat:
            raise ValueError(f"this is the history of seat {games['seat'][0]}, not of seat {seat}")
        games["key"] = keys[1]
        options.setdefault("history", with_history)
        env = cls(table.players, table.decks, ranks=table.ranks, hand=table.hand, **options)
        env.set_state(env.engine.states_type.wrap(games, table.sizes))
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


class StealThePileParallel(ParallelEnv):  # type: ignore[misc]
    """Steal the Pile as a PettingZoo parallel env. A step is one move.

    Only the action of the seat on turn counts. The others' masks are all zero, and their actions
    may be anything or missing. Every info has `active_agent`, the name of the seat on turn.
    It takes the arguments of the AEC env.
    """

    metadata: ClassVar = {**METADATA, "name": "steal_the_pile_v0"}

    def __init__(
        self,
        players: int = 2,
        decks: int | None = None,
        reward: str = "win",
        illegal: str = "forfeit",
        render_mode: str | None = None,
        viewer: int | str | None = None,
        ranks: int = RANKS,
        hand: int | None = None,
        history: bool = False,
    ) -> None:
        values = players, decks, reward, illegal, render_mode, viewer, ranks, hand, history
        self.aec_env = aec = StealThePileAEC(*values)
        self.possible_agents, self.render_mode = aec.possible_agents, aec.render_mode
        self.observation_spaces, self.action_spaces = aec.observation_spaces, aec.action_spaces
        self.state_space = aec.state_space
        self.agents: list[str] = []

    def observation_space(self, agent: str) -> spaces.Dict:
        """The observation space, which is the same for every seat."""
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        """The action space: `ranks * (players + 1)` actions."""
        return self.action_spaces[agent]

    def reset(
        self, seed: int | None = None, options: Mapping[str, Any] | None = None
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        """Deal a new game as the AEC env does, and return every seat's observation and info."""
        self.aec_env.reset(seed, options)
        return self._views()

    def step(self, actions: Mapping[str, Any]) -> tuple[dict[str, Any], ...]:
        """Play the move of the seat on turn, out of a dict of actions by agent."""
        aec = self.aec_env
        if not self.agents:
            raise RuntimeError("there is no running game: call reset()")
        if not isinstance(actions, Mapping) or aec.agent_selection not in actions:
            raise ValueError(f"actions must be a dict with one for {aec.agent_selection}, on turn")
        aec.step(actions[aec.agent_selection])
        observations, infos = self._views()
        return observations, {**aec.rewards}, {**aec.terminations}, {**aec.truncations}, infos

    def state(self) -> Array:
        """The whole table, hidden cards included. It fits `state_space`."""
        return self.aec_env.state()

    def get_state(self) -> States:
        """The game as a value, for `set_state` or a simulator."""
        return self.aec_env.get_state()

    def set_state(self, states: States) -> tuple[dict[str, Any], dict[str, Any]]:
        """Go on from a game exactly as it would have, and return every observation and info."""
        self.aec_env.set_state(states)
        return self._views()

    def render(self) -> str | Array | None:
        """The table as text or as a picture, by `render_mode`. `"human"` prints it."""
        return self.aec_env.render()

    def _views(self) -> tuple[dict[str, Any], dict[str, Any]]:
        aec = self.aec_env
        self.agents = [agent for agent in aec.agents if not aec.terminations[agent]]
        active = {"active_agent": aec.agent_selection}
        observations = {agent: aec.observe(agent) for agent in aec.agents}
        return observations, {agent: aec.infos[agent] | active for agent in aec.agents}
