"""A Stable-Baselines3 model as an agent: it plays as SB3 would play it, or is refused.

Loading a saved one runs the code that is pickled in it.
"""

import copy
from pathlib import Path
from typing import Any

import numpy as np
import sb3_contrib
import stable_baselines3
import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from sb3_contrib.common.recurrent.policies import RecurrentActorCriticPolicy
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm
from stable_baselines3.common.save_util import load_from_zip_file

from ..envs.core.arrays import Array, Ints, Masks
from ..envs.games import Game
from ..envs.wrappers import CONVENTIONS, one_hot
from . import features
from .batching import BatchedAgent, batched
from .uniform import choose_by_chances

_MASK_KEYS = {convention.mask_key for convention in CONVENTIONS.values()}
# Each opens the models whose policy class derives from that of its own "MlpPolicy" or the like.
_ALGORITHMS = (
    sb3_contrib.RecurrentPPO,
    sb3_contrib.MaskablePPO,
    stable_baselines3.PPO,
    sb3_contrib.QRDQN,
    stable_baselines3.DQN,
)


class SB3Agent(BatchedAgent):
    """Takes a model or its bare policy. Only a maskable policy is given the mask."""

    def __init__(
        self, game: Game, model: Any, seed: int | None = None, deterministic: bool = True
    ) -> None:
        player = _Player(game, model, deterministic)
        declared = {
            name: getattr(player.policy, name, None) for name in ("useful_only", "handmade_inputs")
        }
        track = getattr(model, "track", None)
        super().__init__(game, batched(player, player.first_state, track=track, **declared), seed)


class _Player:
    def __init__(self, game: Game, model: Any, deterministic: bool) -> None:
        self.policy = policy = getattr(model, "policy", model)
        self._game, self._deterministic = game, deterministic
        self._exploration = getattr(model, "exploration_rate", None)  # how a DQN samples
        self._normalize = None
        self.first_state = None
        if isinstance(policy, RecurrentActorCriticPolicy):
            layers, _, width = policy.lstm_hidden_state_shape
            self.first_state = np.zeros((2, layers, width), np.float32)
        if not (deterministic or self._exploration is not None or hasattr(policy, "action_dist")):
            raise ValueError(f"a {type(policy).__name__} cannot sample: pass its whole model")
        if hasattr(model, "get_vec_normalize_env"):
            # A copy has the statistics without the env, so it can travel to a worker.
            self._normalize = copy.deepcopy(model.get_vec_normalize_env())
            _check_inputs(game, model)

    def __call__(self, observations: Array, masks: Masks, state: Any = None, *, keys: Ints) -> Any:
        chances, state = self.chances(observations, masks, state)
        actions = choose_by_chances(chances, keys)
        return actions if state is None else (actions, state)

    def probabilities(self, observations: Array, masks: Masks, state: Any = None) -> Array:
        return self.chances(observations, masks, state)[0]

    def chances(self, observations: Array, masks: Masks, state: Any = None) -> tuple[Array, Any]:
        """Each action's chance, and the next state of a recurrent policy."""
        policy, inputs = self.policy, self._inputs(observations, masks)
        options = {"action_masks": masks} if isinstance(policy, MaskableActorCriticPolicy) else {}
        lstm = None if state is None else tuple(state.transpose(1, 2, 0, 3).copy())
        if self._deterministic or self._exploration is not None:
            best, lstm = policy.predict(inputs, lstm, deterministic=True, **options)
            explored = 0 if self._deterministic else self._exploration or 0
            chances = (np.arange(masks.shape[1]) == best[:, None]) * (1 - explored)
            chances = chances + explored / masks.shape[1]
        else:
            chances, lstm = self._distribution(inputs, lstm, options)
        return chances, None if state is None else np.stack(lstm).transpose(2, 0, 1, 3)

    @torch.no_grad()
    def _distribution(self, inputs: Any, lstm: Any, options: dict[str, Any]) -> tuple[Array, Any]:
        policy = self.policy
        policy.set_training_mode(False)
        tensors = policy.obs_to_tensor(inputs)[0]
        if lstm is None:
            found = policy.get_distribution(tensors, **options)
        else:
            lstm = tuple(torch.as_tensor(part, device=policy.device) for part in lstm)
            found, lstm = policy.get_distribution(
                tensors, lstm, lstm[0].new_zeros(lstm[0].shape[1])
            )
            lstm = [part.cpu().numpy() for part in lstm]
        return found.distribution.probs.cpu().numpy(), lstm

    def _inputs(self, observations: Array, masks: Masks) -> Any:
        space, actions = self.policy.observation_space, self.policy.action_space
        if getattr(actions, "n", None) != masks.shape[1]:
            raise ValueError(
                f"this model chooses from {actions}, but the game has {masks.shape[1]} actions: "
                "it was trained on a table of another size, or in another form (compact=True)"
            )
        inputs: Any
        if isinstance(space, spaces.Dict):  # trained with the mask in the observation
            inputs = {
                key: masks if key in _MASK_KEYS else _as_trained(self._game, observations, part)
                for key, part in space.items()
            }
        else:
            inputs = _as_trained(self._game, observations, space)
        return inputs if self._normalize is None else self._normalize.normalize_obs(inputs)


def _holds_features(space: spaces.Space[Any]) -> bool:
    """Whether it is that of our `Features` wrapper, which has bounds of its own."""
    return isinstance(space, spaces.Box) and bool((space.high == features.BOUND).all())


def _as_trained(game: Game, observations: Array, space: spaces.Space[Any]) -> Array:
    """Our features, or Pile-On's cards as one-hot floats, if that is what `space` holds."""
    if _holds_features(space):
        return features.encode(game, observations)
    if isinstance(space, spaces.Box) and observations.dtype.kind == "i":
        kinds = int(observations.max()) + 1  # every rank is on the table
        if space.shape == (observations.shape[1] * kinds,):
            return one_hot(observations, kinds)
    return observations


def _check_inputs(game: Game, model: Any) -> None:
    """Refuse a model whose last inputs in training were changed in a way that we cannot repeat."""
    last, original, space = model._last_obs, model._last_original_obs, model.observation_space
    if isinstance(space, spaces.Dict):
        key = next(key for key in space if key not in _MASK_KEYS)
        space, last, original = (each and each[key] for each in (space, last, original))
    normalized = model.get_vec_normalize_env() is not None
    # An on-policy model keeps its original inputs only under VecNormalize.
    had_statistics = isinstance(model, OnPolicyAlgorithm) and original is not None
    lost_statistics = had_statistics and not normalized and not np.array_equal(last, original)
    shown = original if normalized else last
    known = shown is None or _holds_features(space) or _shows_the_game(game, np.asarray(shown))
    if lost_statistics or not known:
        raise ValueError(
            f"this model was not trained on the observations of {game.name} as they are. If that "
            "was VecNormalize, load the model with env=VecNormalize.load(...) and pass the model; "
            "for any other wrapper, prepare its inputs yourself in agents.batched"
        )


def _shows_the_game(game: Game, inputs: Array) -> bool:
    """Whether they are real observations, or the one-hot codes of such."""
    readings, entries = [inputs], np.count_nonzero(inputs[0])
    if np.isin(inputs, (0, 1)).all() and entries and inputs.shape[1] % entries == 0:
        readings.append(inputs.reshape(len(inputs), entries, -1).argmax(2))
    for reading in readings:
        try:
            game.check_observations(reading)
        except ValueError:
            continue
        return True
    return False


def load_model(path: Path) -> Any:
    try:
        data, _, _ = load_from_zip_file(path, device="cpu")
        assert data is not None, "it holds no model"
        for algorithm in _ALGORITHMS:
            if issubclass(data["policy_class"], tuple(algorithm.policy_aliases.values())):
                return algorithm.load(path, device="cpu")
        raise TypeError(f"its policy is a {data['policy_class'].__name__}")
    except Exception as error:
        names = ", ".join(algorithm.__name__ for algorithm in _ALGORITHMS)
        raise ValueError(f"{path} is no SB3 model that opens here ({names}): {error}") from error
