"""Wrappers that give the observations the format that an RL library expects."""

from collections.abc import Callable
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.utils import RecordConstructorArgs
from gymnasium.vector import VectorEnv, VectorWrapper
from gymnasium.vector.utils import batch_space
from pettingzoo import AECEnv
from pettingzoo.utils.wrappers import BaseWrapper

from .core import checks
from .core.arrays import Array, Masks
from .text import AECAsText, AsText

__all__ = [
    "AECAsText",
    "AECMaskInObservation",
    "AsText",
    "MaskInObservation",
    "OneHotCards",
    "VectorMaskInObservation",
    "VectorOneHotCards",
    "one_hot",
]

Info = dict[str, Any]


class Convention(NamedTuple):
    """How a library wants an observation and its mask in one dict."""

    observation_key: str
    mask_key: str
    mask_type: Any

    def space(self, observations: spaces.Space[Any], actions: Any) -> spaces.Dict:
        masks = spaces.Box(0, 1, (int(actions.n),), self.mask_type)
        return spaces.Dict({self.observation_key: observations, self.mask_key: masks})

    def join(self, observation: Any, mask: Masks) -> dict[str, Any]:
        return {self.observation_key: observation, self.mask_key: mask.astype(self.mask_type)}


CONVENTIONS = {
    "pettingzoo": Convention("observation", "action_mask", np.int8),
    "rllib": Convention("observations", "action_mask", np.float32),
    "tianshou": Convention("obs", "mask", np.bool_),
    "torchrl": Convention("observation", "action_mask", np.bool_),
}


def one_hot(cards: Array, kinds: int) -> Array:
    """Pile-On observations, one or a batch, with each card as `kinds` floats: the ranks plus 1."""
    cards, kinds = np.asarray(cards), checks.whole_number("kinds", kinds, 1)
    if cards.dtype.kind not in "iu" or not cards.ndim or ((cards < 0) | (cards >= kinds)).any():
        raise ValueError(f"cards must be an array of whole numbers from 0 to {kinds - 1}")
    return np.eye(kinds, dtype=np.float32)[cards].reshape(
        *cards.shape[:-1], cards.shape[-1] * kinds
    )


class SingleWrapper(gymnasium.Wrapper[Any, Any, Any, Any]):
    """The base of the wrappers that change a single env's observations."""

    def __init__(self, env: gymnasium.Env[Any, Any]) -> None:
        _check_kind(self, env, gymnasium.Env)
        super().__init__(env)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        """Reset the env, and convert its observation."""
        observation, info = self.env.reset(seed=seed, options=options)
        return self._convert(observation, info), info

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, Info]:
        """Step the env, and convert its observation."""
        observation, reward, terminated, truncated, info = self.env.step(action)
        return self._convert(observation, info), reward, terminated, truncated, info

    def action_masks(self) -> Masks:
        """The current mask, as sb3-contrib asks for it."""
        mask: Masks = self.env.get_wrapper_attr("action_masks")()
        return mask

    def _convert(self, observation: Any, info: Info) -> Any:
        raise NotImplementedError


class MaskInObservation(SingleWrapper, RecordConstructorArgs):
    """A dict of the observation and the mask, with the keys and the dtype that `library` reads.

    Args:
        library: `"pettingzoo"`, `"rllib"`, `"tianshou"` or `"torchrl"`.
    """

    def __init__(self, env: gymnasium.Env[Any, Any], library: str = "pettingzoo") -> None:
        RecordConstructorArgs.__init__(self, library=library)
        SingleWrapper.__init__(self, env)
        self._convention = _convention(library, env.observation_space)
        self.observation_space = self._convention.space(env.observation_space, env.action_space)

    def _convert(self, observation: Any, info: Info) -> Any:
        return self._convention.join(observation, _mask_in(info))


class OneHotCards(SingleWrapper, RecordConstructorArgs):
    """Pile-On's cards as one-hot floats: `reshape(places, capacity, ranks + 1)`, 0 for no card."""

    def __init__(self, env: gymnasium.Env[Any, Any]) -> None:
        RecordConstructorArgs.__init__(self)
        SingleWrapper.__init__(self, env)
        self._kinds, self.observation_space = _one_hot_space(env.observation_space)

    def _convert(self, observation: Any, info: Info) -> Any:
        return one_hot(observation, self._kinds)


class BatchWrapper(VectorWrapper):
    """The base of the wrappers that change a vector env's observations."""

    def __init__(self, env: VectorEnv[Any, Any, Any]) -> None:
        _check_kind(self, env, VectorEnv)
        super().__init__(env)
        self.autoreset_mode = env.metadata.get("autoreset_mode")  # TorchRL reads it here

    def reset(self, *, seed: Any = None, options: Info | None = None) -> tuple[Any, Info]:
        """Reset the batch, and convert its observations."""
        observations, infos = self.env.reset(seed=seed, options=options)
        return _through_numpy(self._convert, observations, infos), infos

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, Info]:
        """Step the batch, and convert its observations, `final_obs` included."""
        observations, rewards, terminated, truncated, infos = self.env.step(actions)
        if "final_obs" in infos:
            infos = infos | {"final_obs": _through_numpy(self._finals, infos["final_obs"], infos)}
        observations = _through_numpy(self._convert, observations, infos)
        return observations, rewards, terminated, truncated, infos

    def action_masks(self) -> Masks:
        """The current masks of a native batch, one row per game."""
        batch: Any = self.env.unwrapped
        masks: Masks = batch.action_masks()
        return masks

    def _convert(self, observations: Any, infos: Info) -> Any:
        raise NotImplementedError

    def _observe_as(self, space: spaces.Space[Any]) -> None:
        self.single_observation_space = space
        self.observation_space = batch_space(space, self.num_envs)

    def _convert_finals(self, finals: Array, last: Info, ended: Array) -> Any:
        return self._convert(finals, last)

    def _finals(self, finals: Array, infos: Info) -> Any:
        """The last observations of the games that a same-step batch has just restarted."""
        last, ended = infos["final_info"], infos["_final_obs"]
        if finals.dtype != object:
            return self._convert_finals(finals, last, ended)
        converted = finals.copy()  # Gymnasium's own vector envs have None for the other games
        for row in np.flatnonzero(ended):
            converted[row] = self._convert(finals[row], {"action_mask": _mask_in(last)[row]})
        return converted


class VectorMaskInObservation(BatchWrapper):
    """`MaskInObservation` for a vector env."""

    def __init__(self, env: VectorEnv[Any, Any, Any], library: str = "pettingzoo") -> None:
        super().__init__(env)
        self._library, observations = library, env.single_observation_space
        self._convention = _convention(library, observations)
        self._observe_as(self._convention.space(observations, env.single_action_space))

    def _convert(self, observations: Any, infos: Info) -> Any:
        joined = self._convention.join(observations, _mask_in(infos))
        if self._library == "torchrl":  # which lets the info's mask replace the observation's
            infos["action_mask"] = joined["action_mask"]
        return joined

    def _finals(self, finals: Array, infos: Info) -> Any:
        # TorchRL fails on a dict here, and takes the last masks from `final_info`.
        return finals if self._library == "torchrl" else super()._finals(finals, infos)


class VectorOneHotCards(BatchWrapper):
    """`OneHotCards` for a vector env."""

    def __init__(self, env: VectorEnv[Any, Any, Any]) -> None:
        super().__init__(env)
        self._kinds, space = _one_hot_space(env.single_observation_space)
        self._observe_as(space)

    def _convert(self, observations: Any, infos: Info) -> Any:
        return one_hot(observations, self._kinds)


class AECMaskInObservation(BaseWrapper):  # type: ignore[misc]
    """`MaskInObservation` for the PettingZoo env, whose own dict is that of `"pettingzoo"`."""

    def __init__(self, env: Any, library: str = "pettingzoo") -> None:
        _check_kind(self, env, AECEnv)
        super().__init__(env)
        self._convention = CONVENTIONS[checks.one_of("library", library, CONVENTIONS)]
        self.observation_spaces = {
            agent: self._convention.space(
                env.observation_space(agent)["observation"], env.action_space(agent)
            )
            for agent in env.possible_agents
        }

    def observation_space(self, agent: str) -> spaces.Dict:
        """The space of an agent's dicts."""
        return self.observation_spaces[agent]

    def observe(self, agent: str) -> dict[str, Any]:
        """What an agent sees, with its mask."""
        seen = self.env.observe(agent)
        return self._convention.join(seen["observation"], seen["action_mask"])


def _through_numpy(convert: Callable[[Any, Info], Any], observations: Any, infos: Info) -> Any:
    """Converts NumPy's arrays, and gives back the kind that came, as over `NumpyToTorch`."""
    mask = infos.get("action_mask")
    if mask is None or isinstance(mask, np.ndarray):
        return convert(observations, infos)
    # Gymnasium's wrappers for other arrays need this package themselves.
    from array_api_compat import array_namespace, device
    from gymnasium.wrappers.array_conversion import array_conversion

    converted = convert(*array_conversion((observations, infos), np, "cpu"))
    return array_conversion(converted, array_namespace(mask), device(mask))


def _check_kind(wrapper: object, env: object, wanted: type) -> None:
    if not isinstance(env, wanted):
        raise ValueError(
            f"{type(wrapper).__name__} wraps an instance of {wanted.__name__}, not "
            f"{type(env).__name__}; the names of the wrappers for vector envs begin with Vector, "
            "and that for the PettingZoo env with AEC"
        )


def _convention(library: str, observations: spaces.Space[Any]) -> Convention:
    if isinstance(observations, spaces.Dict):
        raise ValueError("this env's observations are dicts already")
    return CONVENTIONS[checks.one_of("library", library, CONVENTIONS)]


def _mask_in(info: Info) -> Masks:
    if "action_mask" not in info:
        raise ValueError("this env has no info['action_mask'], which all of pilegym's envs have")
    mask: Masks = info["action_mask"]
    return mask


def _one_hot_space(cards: spaces.Space[Any]) -> tuple[int, spaces.Box]:
    """The values that a card can have, and the space of the encoded cards."""
    if not isinstance(cards, spaces.MultiDiscrete):
        raise ValueError(
            f"one-hot cards need Pile-On's own observations, not a {type(cards).__name__}: "
            "wrap for them before the mask; Steal the Pile's observations need no encoding"
        )
    kinds = int(cards.nvec.max())
    return kinds, spaces.Box(0.0, 1.0, (len(cards.nvec) * kinds,), np.float32)
