"""An SB3 model plays as SB3 would play it, or is refused."""

import copy
import functools
import pickle

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium.wrappers import FlattenObservation, RescaleObservation, TransformObservation
from sb3_contrib import MaskablePPO, RecurrentPPO
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.vec_env import SubprocVecEnv, VecNormalize

from pilegym import agents
from pilegym.agents.features import encode
from pilegym.envs.wrappers import MaskInObservation, OneHotCards
from pilegym.train import make_vec_env

STEAL, ENV_ID = "steal-the-pile", "StealThePile-v0"
SMALL = {"n_steps": 16, "batch_size": 16, "n_epochs": 1, "seed": 0}


@pytest.fixture(scope="module")
def steps():
    """Observations and masks of eight games, step by step."""
    env, seen = gymnasium.make_vec(ENV_ID, 8), []
    observations, infos = env.reset(seed=0)
    for _ in range(12):
        seen.append((observations, infos["action_mask"]))
        observations, *_, infos = env.step(infos["action_mask"].argmax(1))
    return seen


def test_a_normalized_model_gets_its_inputs_or_is_refused(steps, tmp_path):
    env = VecNormalize(make_vec_env(ENV_ID, 4))
    model = MaskablePPO("MlpPolicy", env, **SMALL).learn(64)
    observations, masks = map(np.concatenate, zip(*steps, strict=True))
    own = model.predict(env.normalize_obs(observations), action_masks=masks, deterministic=True)[0]
    assert (own != model.predict(observations, action_masks=masks, deterministic=True)[0]).any()
    model.save(path := tmp_path / "model.zip")
    for source in (model, MaskablePPO.load(path, env)):
        assert np.array_equal(agents.load(STEAL, source).act(observations, masks), own)
    for source in (path, MaskablePPO.load(path), MaskablePPO.load(path, env.venv)):
        with pytest.raises(ValueError, match="VecNormalize"):
            agents.load(STEAL, source, trust=True)


WRAPPERS = {
    "same space": lambda env: TransformObservation(env, lambda x: 1 - x, env.observation_space),
    "rescaled": lambda env: RescaleObservation(env, np.float32(-1), np.float32(1)),
}


@pytest.mark.parametrize(
    ("wrapper", "transform"), [("same space", lambda x: 1 - x), ("rescaled", lambda x: 2 * x - 1)]
)
def test_a_model_from_behind_a_wrapper_needs_its_transform(wrapper, transform, steps, tmp_path):
    env = WRAPPERS[wrapper](gymnasium.make(ENV_ID))
    model = PPO("MlpPolicy", env, **SMALL).learn(16)
    model.save(path := tmp_path / "model.zip")
    PPO.load(path, env).save(again := tmp_path / "again.zip")
    observations, masks = steps[5]
    own = model.predict(transform(observations), deterministic=True)[0]
    for source in (model, path, PPO.load(path, env), again):
        with pytest.raises(ValueError, match=r"not trained on the observations.*transform="):
            agents.load(STEAL, source, trust=True)
        agent = agents.load(STEAL, source, trust=True, transform=transform)
        assert np.array_equal(agent.act(observations, masks), own)


def test_a_dqn_on_normalized_features_is_refused_without_its_statistics(steps, tmp_path):
    env = VecNormalize(make_vec_env(ENV_ID, 2, features=True))
    model = DQN("MlpPolicy", env, buffer_size=50, seed=0).learn(20)
    model.save(path := tmp_path / "model.zip")
    with pytest.raises(ValueError, match="VecNormalize"):
        agents.load(STEAL, path, trust=True)
    observations, masks = steps[5]
    own = model.predict(env.normalize_obs(encode(STEAL, observations)), deterministic=True)[0]
    agent = copy.deepcopy(pickle.loads(pickle.dumps(agents.load(STEAL, model))))
    assert np.array_equal(agent.act(observations, masks), own)


@pytest.mark.parametrize("features", [False, True])
def test_a_model_that_normalized_only_rewards_plays(features, steps, tmp_path):
    env = VecNormalize(make_vec_env(ENV_ID, 2, features=features), norm_obs=False)
    model = MaskablePPO("MlpPolicy", env, **SMALL).learn(32)
    model.save(path := tmp_path / "model.zip")
    observations, masks = steps[5]
    inputs = encode(STEAL, observations) if features else observations
    own = model.predict(inputs, action_masks=masks, deterministic=True)[0]
    loaded = [agents.load(STEAL, each, trust=True) for each in (model, path)]
    assert loaded[0].identity() == loaded[1].identity()
    for agent in loaded:
        assert np.array_equal(agent.act(observations, masks), own)
        assert agent.handmade_inputs == features


@pytest.mark.parametrize("wrapper", [OneHotCards, FlattenObservation, MaskInObservation])
def test_a_model_behind_a_known_wrapper_plays(wrapper):
    env = wrapper(gymnasium.make("PileOn-v0", ranks=3))
    model = PPO("MultiInputPolicy" if wrapper is MaskInObservation else "MlpPolicy", env, **SMALL)
    agent = agents.load("pile-on", model.learn(16))
    for deal in range(1, 6):
        own = model.predict(env.reset(options={"deal": deal})[0], deterministic=True)[0]
        observation, info = env.unwrapped.reset(options={"deal": deal})
        assert agent.act(observation, info["action_mask"]) == own


def test_a_recurrent_model_plays_with_its_state(steps, tmp_path):
    size = {"lstm_hidden_size": 8, "n_lstm_layers": 2}
    model = RecurrentPPO("MlpLstmPolicy", ENV_ID, policy_kwargs=size, **SMALL)
    model.save(tmp_path / "model.zip")
    agent, state, forgetful = agents.load(STEAL, tmp_path / "model.zip", trust=True), None, 0
    for observations, masks in steps:
        own, state = model.predict(observations, state, deterministic=True)
        assert np.array_equal(agent.act(observations, masks), own)
        forgetful += (own != model.predict(observations, deterministic=True)[0]).sum()
    assert forgetful
    assert len(set(agents.load(STEAL, model, 0, deterministic=False).act(*steps[0]))) > 1


@pytest.mark.parametrize("algorithm", [MaskablePPO, PPO, DQN])
def test_a_model_samples_by_the_agents_seed(algorithm, steps):
    model = algorithm("MlpPolicy", ENV_ID, seed=0, **{"buffer_size": 9} if algorithm is DQN else {})
    observation, mask = (each[0] for each in steps[0])
    if algorithm is DQN:
        model.exploration_rate = 0.5
        expected = np.full(39, 0.5 / 39)
        expected[model.predict(observation, deterministic=True)[0]] += 0.5
    else:
        torch.nn.init.normal_(model.policy.action_net.bias)
        options = {"action_masks": mask} if algorithm is MaskablePPO else {}
        found = model.policy.get_distribution(torch.as_tensor(observation[None]), **options)
        expected = found.distribution.probs[0].detach().numpy()
    rows = [np.tile(each, (4000, 1)) for each in (observation, mask)]
    first, again, other = (
        agents.load(STEAL, model, seed, deterministic=False).act(*rows) for seed in (1, 1, 2)
    )
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
    assert np.bincount(first, minlength=39) / 4000 == pytest.approx(expected, abs=0.03)


def test_a_model_of_another_table_is_refused():
    observation, info = gymnasium.make(ENV_ID, players=3).reset(seed=0)
    with pytest.raises(ValueError, match="table of another size"):
        agents.load(STEAL, PPO("MlpPolicy", ENV_ID)).act(observation, info["action_mask"])


def test_a_model_plays_after_its_worker_processes_have_closed():
    make = functools.partial(gymnasium.make, "pilegym:PileOn4x1-v0")
    env = SubprocVecEnv([make], start_method="fork")
    model = MaskablePPO("MlpPolicy", env, n_steps=4, batch_size=4, n_epochs=1).learn(4)
    env.close()
    observation, info = make().reset(seed=0)
    expected, _ = model.predict(observation, action_masks=info["action_mask"], deterministic=True)
    assert agents.load("pile-on", model).act(observation, info["action_mask"]) == expected
