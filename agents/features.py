"""The engineered features of the `ppo` networks, as observations for any network.

They follow from the observation alone, with no search and no hidden card.
"""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.utils import RecordConstructorArgs
from gymnasium.vector import VectorEnv

from ..envs.core.arrays import Array
from ..envs.core.engine import Engine
from ..envs.games import Game, find_game, simulator
from ..envs.wrappers import BatchWrapper, Info, SingleWrapper
from .registry import find_agents

__all__ = ["Features", "VectorFeatures", "encode", "encode_parts"]

BOUND = 16  # the largest input is a count of Steal the Pile's seats


def encode_parts(game: str | Game, observations: Any) -> dict[str, Array]:
    """The inputs by name, as float32 arrays whose shapes depend only on the table's size.

    Pile-On has `piles` (places, 72), `ranks` (13, 16), `links` (13, places * 4) and `moves`
    (places, places, 16), by source and target. Steal the Pile has `table` (24,), `ranks` (13, 24),
    `seats` (players, 20) and `moves` (actions, 20). `moves` is 0 but for the useful or legal ones.
    A batch of observations, in any format, adds a first axis. Pile-On's are made for at most 13
    ranks, 4 spaces and a capacity of 4.
    """
    game, given = find_game(game), np.asarray(observations)
    if given.ndim not in (1, 2) or not given.size:
        raise ValueError(f"expected one flat observation, or one row per game, not {given.shape}")
    checked, actions = game.check_observations(np.atleast_2d(given))
    masks = np.zeros((len(checked), actions), np.int8)
    plain, masks, _ = game.to_form(checked, masks, "plain")
    if (encoder := find_agents(game).features) is None:
        raise ValueError(f"{game.name} has no engineered features")
    parts = encoder(plain, masks.shape[1])
    return {name: part[0] for name, part in parts.items()} if given.ndim == 1 else parts


def encode(game: str | Game, observations: Any) -> Array:
    """What `Features` shows for observations: the parts of `encode_parts`, flat and in order."""
    rows = np.shape(observations)[:-1]
    parts = encode_parts(game, observations).values()
    return np.concatenate([part.reshape(*rows, -1) for part in parts], axis=-1)


def describe(engine: Engine) -> tuple[str, dict[str, tuple[int, ...]], spaces.Box]:
    """An engine's game, the shapes of the parts at its table, and the space of the whole."""
    game = engine.states_type.game
    rules = simulator(game, **engine.sizes)
    parts = encode_parts(game, rules.observe(rules.reset(seed=0))[0][0])
    size = sum(part.size for part in parts.values())
    shapes = {name: part.shape for name, part in parts.items()}
    return game, shapes, spaces.Box(-BOUND, BOUND, (size,), np.float32)


def _engine_under(env: Any, observations: spaces.Space[Any]) -> Engine:
    inner = env.unwrapped
    engine = getattr(inner, "engine", None)
    if engine is None and hasattr(inner, "get_attr"):  # one of Gymnasium's own batches
        engine = inner.get_attr("engine")[0]
    if not isinstance(engine, Engine) or observations != engine.observation_space:
        raise ValueError("features need a pilegym env's own observations: wrap for them first")
    return engine


class Features(SingleWrapper, RecordConstructorArgs):
    """Shows `encode` of each observation. `shapes` has the shape of each part, in order."""

    def __init__(self, env: gymnasium.Env[Any, Any]) -> None:
        RecordConstructorArgs.__init__(self)
        SingleWrapper.__init__(self, env)
        engine = _engine_under(env, env.observation_space)
        self._game, self.shapes, self.observation_space = describe(engine)

    def _convert(self, observation: Any, info: Info) -> Any:
        return encode(self._game, observation)


class VectorFeatures(BatchWrapper):
    """`Features` for a vector env."""

    def __init__(self, env: VectorEnv[Any, Any, Any]) -> None:
        super().__init__(env)
        self._game, self.shapes, space = describe(_engine_under(env, env.single_observation_space))
        self._observe_as(space)

    def _convert(self, observations: Any, infos: Info) -> Any:
        return encode(self._game, observations)

    def _convert_finals(self, finals: Array, last: Info, ended: Array) -> Any:
        # The other rows are all zeros, which is no position.
        shown = encode(self._game, finals[ended])
        converted = np.zeros((len(finals), shown.shape[1]), np.float32)
        converted[ended] = shown
        return converted
