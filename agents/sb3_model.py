"""A Stable-Baselines3 model as an agent: it plays as SB3 would play it, or is refused."""

import contextlib
import copy
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gymnasium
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
from .base import StatefulAgent
from .digests import digest
from .modes import LearnedAgent, new_visits, visit
from .tracks import check_track
from .uniform import sample

_MASK_KEYS = {convention.mask_key for convention in CONVENTIONS.values()}
# Each opens the models whose policy class derives from that of its own "MlpPolicy" or the like.
_ALGORITHMS = (
    sb3_contrib.RecurrentPPO,
    sb3_contrib.MaskablePPO,
    stable_baselines3.PPO,
    sb3_contrib.QRDQN,
    stable_baselines3.DQN,
)


class SB3Agent(StatefulAgent, LearnedAgent):
    """Takes a model or its bare policy. Only a maskable policy is given the mask."""

    form = None

    def __init__(
        self, game: Game, model: Any, seed: int | None, transform: Callable[[Array], Any] | None
    ) -> None:
        super().__init__(game, seed)
        self.policy = policy = getattr(model, "policy", model)
        self.digest, self._transform = getattr(model, "digest", None), transform
        self.trained_steps = getattr(model, "num_timesteps", None)
        self.track = check_track(getattr(model, "track", None))
        self.useful_only = getattr(policy, "useful_only", False)
        self._space = _without_mask(policy.observation_space)
        self.handmade_inputs = getattr(policy, "handmade_inputs", False) or _is_features(
            self._space
        )
        self._exploration = getattr(model, "exploration_rate", None)  # how a DQN samples
        self.stateless = not isinstance(policy, RecurrentActorCriticPolicy)
        self._normalization = None
        if transform is None:
            _check_inputs(game, model)
            self._normalization = _normalization(model)

    def init(self, seeds: Ints) -> Array | None:
        if self.stateless and not self._avoids_loops:
            return None
        layers, _, width = getattr(self.policy, "lstm_hidden_state_shape", (0, 1, 0))
        state = np.zeros(len(seeds), [("lstm", np.float32, (2, layers, width)), ("visits", object)])
        state["visits"] = new_visits(len(seeds))
        return state

    def step(
        self, state: Array | None, observations: Array, masks: Masks, keys: Ints
    ) -> tuple[Ints, Array | None]:
        probabilities, lstm = self._forward(state, observations, masks, self.deterministic is False)
        if state is not None:
            temperatures = visit(state["visits"], observations) * self._avoids_loops
            if len(rows := np.flatnonzero(temperatures * masks.any(1))):
                logits = self._logits(state[rows], observations[rows], masks[rows])[0]
                logits = np.where(masks[rows], logits / temperatures[rows, None], -np.inf)
                probabilities[rows] = np.exp(logits - logits.max(1, keepdims=True))
            if lstm is not None:
                state["lstm"] = np.stack(lstm).transpose(2, 0, 1, 3)
        return sample(probabilities, keys) * masks.any(1), state

    def distribution(self, state: Array | None, observations: Array, masks: Masks) -> Array:
        return self._forward(state, observations, masks, self.deterministic is False)[0]

    def _digest(self) -> str | None:
        inputs = self._transform or self._normalization or ()  # a function leaves it with none
        return digest(self.policy, inputs, self._exploration or 0)

    def _forward(
        self, state: Array | None, observations: Array, masks: Masks, samples: bool
    ) -> tuple[Array, Any]:
        """Each action's probability, and the next state of a recurrent policy."""
        if samples and hasattr(self.policy, "action_dist"):
            logits, lstm = self._logits(state, observations, masks)
            return np.exp(logits), lstm
        if samples and self._exploration is None:
            raise ValueError(f"a {type(self.policy).__name__} cannot sample: pass its whole model")
        inputs, lstm, options = self._inputs(state, observations, masks)
        best, lstm = self.policy.predict(inputs, lstm, deterministic=True, **options)
        explored = samples * (self._exploration or 0.0)
        greedy = np.arange(masks.shape[1]) == best[:, None]
        return greedy * (1 - explored) + explored / masks.shape[1], lstm

    @torch.no_grad()
    def _logits(self, state: Array | None, observations: Array, masks: Masks) -> tuple[Array, Any]:
        """Log-probabilities, or else Q-values, and the next state of a recurrent policy."""
        policy, (inputs, lstm, options) = self.policy, self._inputs(state, observations, masks)
        policy.set_training_mode(False)
        tensors = policy.obs_to_tensor(inputs)[0]
        if lstm is not None:
            lstm = tuple(torch.as_tensor(part, device=policy.device) for part in lstm)
            found, lstm = policy.get_distribution(tensors, lstm, lstm[0].new_zeros(len(masks)))
            logits, lstm = found.distribution.logits, [part.cpu().numpy() for part in lstm]
        elif hasattr(policy, "action_dist"):
            logits = policy.get_distribution(tensors, **options).distribution.logits
        else:
            logits = (
                policy.q_net(tensors)
                if hasattr(policy, "q_net")
                else policy.quantile_net(tensors).mean(1)
            )
        return logits.double().cpu().numpy(), lstm

    def _inputs(self, state: Any, observations: Array, masks: Masks) -> tuple[Any, Any, Any]:
        """What the policy takes: its observations, any recurrent state, and keyword arguments."""
        space, actions = self.policy.observation_space, self.policy.action_space
        if getattr(actions, "n", None) != masks.shape[1]:
            raise ValueError(
                f"this model chooses from {actions}, but the game has {masks.shape[1]} actions: "
                "it was trained on a table of another size, or in another form (compact=True)"
            )
        if self._transform is not None:
            inputs = self._transform(observations.copy())
        elif _is_features(self._space):
            inputs = features.encode(self.game, observations)
        elif observations.dtype.kind == "i" and self._space.shape != observations.shape[1:]:
            inputs = one_hot(observations, int(observations.max()) + 1)  # each rank is on the table
        else:
            inputs = observations
        if isinstance(space, spaces.Dict) and not isinstance(inputs, dict):
            inputs = {key: masks if key in _MASK_KEYS else inputs for key in space}
        if self._normalization is not None:
            inputs = _normalize(inputs, *self._normalization)
        lstm = None if self.stateless else tuple(state["lstm"].transpose(1, 2, 0, 3).copy())
        maskable = isinstance(self.policy, MaskableActorCriticPolicy)
        return inputs, lstm, {"action_masks": masks} if maskable else {}


def _without_mask(given: Any) -> Any:
    """The observation in a space or a batch, which may be a dict that holds the mask too."""
    if isinstance(given, spaces.Dict | dict):
        return next(given[key] for key in given if key not in _MASK_KEYS)
    return given


def _is_features(space: spaces.Space[Any]) -> bool:
    """Whether it is the space of our `Features` wrapper, which has bounds of its own."""
    return isinstance(space, spaces.Box) and bool((space.high == features.BOUND).all())


def _normalizer(model: Any) -> Any:
    return model.get_vec_normalize_env() if hasattr(model, "get_vec_normalize_env") else None


def _normalization(model: Any) -> tuple[Any, float] | None:
    """The statistics of a `VecNormalize` as arrays, which can go to a worker, and its clip."""
    if (env := _normalizer(model)) is None or not env.norm_obs:
        return None
    moments = env.obs_rms if isinstance(env.obs_rms, dict) else {None: env.obs_rms}
    scales = {key: (m.mean.copy(), np.sqrt(m.var + env.epsilon)) for key, m in moments.items()}
    return scales, env.clip_obs


def _normalize(inputs: Any, scales: Any, clip: float, key: str | None = None) -> Any:
    if isinstance(inputs, dict):
        return {key: _normalize(each, scales, clip, key) for key, each in inputs.items()}
    if key not in scales:
        return inputs
    return ((inputs - scales[key][0]) / scales[key][1]).clip(-clip, clip).astype(np.float32)


def _check_inputs(game: Game, model: Any) -> None:
    """Refuse a model unless all that it tells of its inputs shows ones that we can repeat."""
    env, normalizer = getattr(model, "env", None), _normalizer(model)
    space, shown = _without_mask(model.observation_space), getattr(model, "_last_obs", None)
    known = not isinstance(space, spaces.Box) or _is_features(space) or space.low.min() == 0
    # The workers of a closed SubprocVecEnv cannot be asked, so its last inputs must tell.
    closed = env is not None and getattr(env.unwrapped, "closed", False)
    if env is not None and not closed and any(env.env_is_wrapped(gymnasium.ObservationWrapper)):
        known &= all(env.env_is_wrapped(gymnasium.wrappers.FlattenObservation))
    if normalizer is not None:
        shown = getattr(normalizer, "old_obs", None) if shown is not None else None
    elif shown is None and vars(model).get("num_timesteps"):  # `load(env=...)` has cleared them
        # Only under VecNormalize does an on-policy model keep its original inputs.
        original = model._last_original_obs
        known &= original is None or not isinstance(model, OnPolicyAlgorithm)
        known &= env is not None or hasattr(model.policy, "handmade_inputs")
    if shown is None and env is not None:
        with contextlib.suppress(Exception):  # not every env can be copied
            shown = copy.deepcopy(normalizer.venv if normalizer else env).reset()
    if not known or not (shown is None or _shows_the_game(game, _without_mask(shown), space)):
        raise ValueError(
            f"this model was not trained on the observations of {game.name} as they are, or does "
            "not tell. Pass agents.load(game, model, transform=f), where f maps a batch of "
            "observations to the model's inputs; after VecNormalize, loading the model with "
            "env=VecNormalize.load(...) will do"
        )


def _shows_the_game(game: Game, inputs: Array, space: spaces.Space[Any]) -> bool:
    """Whether these are real observations, their one-hot codes, or our features."""
    if _is_features(space):
        return bool(np.isin(inputs[:, :5], (0, 1)).all() and (inputs[:, :5].sum(1) == 1).all())
    readings, entries = [inputs], np.count_nonzero(inputs[0])
    if np.isin(inputs, (0, 1)).all() and entries and inputs.shape[1] % entries == 0:
        readings.append(inputs.reshape(len(inputs), entries, -1).argmax(2))
    for reading in readings:
        with contextlib.suppress(ValueError):
            game.check_observations(reading)
            return True
    return False


def load_model(path: Path) -> Any:
    """Open a saved model, which runs the code that is pickled in it."""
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
