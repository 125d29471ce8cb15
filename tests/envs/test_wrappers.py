"""The wrappers show the same game as the env inside them, in the form that each library wants."""

import copy
import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode
from pettingzoo.test import api_test
from sb3_contrib import MaskablePPO

from pilegym import agents
from pilegym.envs import steal_the_pile_v0
from pilegym.envs.wrappers import (
    AECMaskInObservation,
    MaskInObservation,
    OneHotCards,
    VectorMaskInObservation,
    VectorOneHotCards,
    one_hot,
)

WANTED = {
    "pettingzoo": ("observation", "action_mask", np.int8),
    "rllib": ("observations", "action_mask", np.float32),
    "tianshou": ("obs", "mask", np.bool_),
    "torchrl": ("observation", "action_mask", np.bool_),
}
TINY = {"ranks": 3, "spaces": 1}


def cards_of(encoded):
    codes = encoded.reshape(*encoded.shape[:-1], -1, TINY["ranks"] + 1)
    assert (codes.sum(-1) == 1).all()
    return codes.argmax(-1)


@pytest.mark.parametrize("library", WANTED)
@pytest.mark.parametrize("env_id", ["PileOnSmall-v0", "StealThePile-v0"])
def test_the_mask_joins_the_observation_through_a_whole_game(env_id, library):
    key, mask_key, dtype = WANTED[library]
    plain, env = gymnasium.make(env_id), MaskInObservation(gymnasium.make(env_id), library)
    (observation, info), (seen, _) = plain.reset(seed=1), env.reset(seed=1)
    env.action_space.seed(0)
    ended = False
    while True:
        assert seen.keys() == {key, mask_key}
        assert seen[mask_key].dtype == dtype
        assert seen in env.observation_space
        assert np.array_equal(seen[key], observation)
        assert np.array_equal(seen[mask_key], info["action_mask"])
        assert np.array_equal(env.action_masks(), info["action_mask"])
        if ended:
            break
        action = env.action_space.sample(info["action_mask"])
        observation, *outcome, info = plain.step(action)
        seen, *same, _ = env.step(action)
        assert same == outcome
        ended = any(outcome[1:])


def test_one_hot_cards_are_gymnasiums_own_encoding_in_floats():
    plain = gymnasium.make("PileOn-v0")
    env = OneHotCards(gymnasium.make("PileOn-v0"))
    encoded, _ = env.reset(options={"deal": 1})
    cards, _ = plain.reset(options={"deal": 1})
    assert encoded.dtype == np.float32
    assert encoded in env.observation_space
    assert np.array_equal(encoded, gymnasium.spaces.flatten(plain.observation_space, cards))
    assert encoded.reshape(15, 4, 14)[0].argmax(1).tolist() == [11, 12, 10, 7]


def test_torchrl_gets_boolean_masks_and_last_observations_that_are_no_dict():
    batch = gymnasium.make_vec("PileOn-v0", 2, autoreset_mode="same-step", max_episode_steps=1)
    env = VectorMaskInObservation(batch, "torchrl")
    seen, _ = env.reset(seed=0)
    infos = env.step(np.zeros(2, int))[-1]
    assert infos["action_mask"].dtype == np.bool_
    assert np.array_equal(infos["final_obs"], seen["observation"])


@pytest.mark.parametrize("cards", [[1, -1], [4, 0], [0.5], 1])
def test_one_hot_takes_only_cards(cards):
    with pytest.raises(ValueError, match="from 0 to 3"):
        one_hot(cards, 4)


@pytest.mark.filterwarnings("ignore:.*different from the unwrapped")
@pytest.mark.parametrize("library", WANTED)
def test_stacked_wrappers_pass_the_checker_and_can_be_remade_and_copied(library):
    env = MaskInObservation(OneHotCards(gymnasium.make("PileOn-v0", **TINY)), library)
    check_env(env, skip_render_check=True)
    assert gymnasium.make(env.spec).observation_space == env.observation_space
    _, info = env.reset(seed=3)
    action, key = info["action_mask"].argmax(), WANTED[library][0]
    first, *others = (
        each.step(action)[0][key]
        for each in (copy.deepcopy(env), pickle.loads(pickle.dumps(env)), env)
    )
    assert all(np.array_equal(first, other) for other in others)


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
@pytest.mark.parametrize("native", [True, False])
def test_vector_wrappers_convert_every_observation_even_the_last(native, mode):
    def make():
        how = {"autoreset_mode": mode}
        if not native:
            how = {"vectorization_mode": "sync", "vector_kwargs": how}
        return gymnasium.make_vec("PileOn-v0", 5, **how, **TINY)

    plain, env = make(), VectorMaskInObservation(VectorOneHotCards(make()), "rllib")
    assert env.autoreset_mode is mode  # where TorchRL looks
    agent = agents.load("pile-on", "random", seed=0)
    (cards, infos), (seen, _) = plain.reset(seed=2), env.reset(seed=2)
    finals = 0
    for _ in range(40):
        assert seen in env.observation_space
        assert np.array_equal(cards_of(seen["observations"]), cards)
        assert np.array_equal(seen["action_mask"], infos["action_mask"])
        if native:
            assert np.array_equal(env.action_masks(), infos["action_mask"])
        actions = agent.act(cards, infos["action_mask"])
        cards, *_, infos = plain.step(actions)
        seen, *_, wrapped = env.step(actions)
        for row in np.flatnonzero(infos.get("_final_obs", [])):
            last = wrapped["final_obs"]
            last = {key: last[key][row] for key in last} if native else last[row]
            assert last in env.single_observation_space
            assert np.array_equal(cards_of(last["observations"]), infos["final_obs"][row])
            assert np.array_equal(last["action_mask"], infos["final_info"]["action_mask"][row])
            finals += 1
    assert (finals > 0) == (mode is AutoresetMode.SAME_STEP)


@pytest.mark.parametrize("library", WANTED)
def test_the_aec_wrapper_renames_for_every_seat(library):
    key, mask_key, dtype = WANTED[library]
    plain, env = steal_the_pile_v0.env(3), AECMaskInObservation(steal_the_pile_v0.env(3), library)
    plain.reset(seed=4)
    env.reset(seed=4)
    for agent in env.agent_iter():
        (seen, *outcome), (observation, *same) = env.last(), plain.last()
        assert outcome == same
        assert seen in env.observation_space(agent)
        assert seen[mask_key].dtype == dtype
        assert np.array_equal(seen[key], observation["observation"])
        assert np.array_equal(seen[mask_key], observation["action_mask"])
        action = None if outcome[1] else int(seen[mask_key].argmax())
        env.step(action)
        plain.step(action)
    assert not plain.agents


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_aec_wrapper_passes_pettingzoos_test():
    env = AECMaskInObservation(steal_the_pile_v0.env())
    api_test(env, num_cycles=60)
    assert env.observation_space("player_0") is env.observation_space("player_0")


@pytest.mark.parametrize(
    ("policy", "wrap"),
    [
        ("MlpPolicy", OneHotCards),
        ("MultiInputPolicy", lambda env: MaskInObservation(env, "tianshou")),
        ("MultiInputPolicy", lambda env: MaskInObservation(OneHotCards(env))),
    ],
)
def test_an_sb3_model_trained_through_wrappers_plays_as_an_agent(policy, wrap):
    plain = gymnasium.make("PileOn-v0", **TINY)
    env = wrap(gymnasium.make("PileOn-v0", illegal="raise", **TINY))
    model = MaskablePPO(policy, env, n_steps=16, batch_size=16, n_epochs=1, seed=0).learn(16)
    agent = agents.load("pile-on", model)
    for seed in range(10):
        (cards, info), (seen, _) = plain.reset(seed=seed), env.reset(seed=seed)
        action, _ = model.predict(seen, action_masks=info["action_mask"], deterministic=True)
        assert agent.act(cards, info["action_mask"]) == action


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        (lambda: MaskInObservation(gymnasium.make("PileOn-v0"), "ray"), "one of 'pettingzoo'"),
        (lambda: MaskInObservation(gymnasium.make_vec("PileOn-v0", 2)), "begin with Vector"),
        (lambda: MaskInObservation(steal_the_pile_v0.env()), "with AEC"),
        (lambda: VectorOneHotCards(gymnasium.make("PileOn-v0")), "instance of VectorEnv"),
        (lambda: AECMaskInObservation(gymnasium.make("StealThePile-v0")), "instance of AECEnv"),
        (lambda: OneHotCards(gymnasium.make("StealThePile-v0")), "need no encoding"),
        (lambda: OneHotCards(MaskInObservation(gymnasium.make("PileOn-v0"))), "before the mask"),
        (lambda: MaskInObservation(MaskInObservation(gymnasium.make("PileOn-v0"))), "already"),
        (lambda: MaskInObservation(gymnasium.make("CartPole-v1")).reset(), "no info"),
    ],
)
def test_a_wrong_use_is_named(wrong, message):
    with pytest.raises(ValueError, match=message):
        wrong()


@pytest.mark.parametrize("wrap", [VectorMaskInObservation, VectorOneHotCards])
def test_vector_wrappers_give_tensors_over_tensors(wrap):
    pytest.importorskip("array_api_compat")
    import torch
    from gymnasium.wrappers.vector import NumpyToTorch

    options = {"autoreset_mode": "same-step", "max_episode_steps": 1}
    arrays, inner = (gymnasium.make_vec("PileOnCompact-v0", 2, **options) for _ in range(2))
    arrays, tensors = wrap(arrays), wrap(NumpyToTorch(inner))
    pairs = [(tensors.reset(seed=0)[0], arrays.reset(seed=0)[0])]
    ours, theirs = tensors.step(torch.tensor([13, 13])), arrays.step([13, 13])
    pairs += [(ours[0], theirs[0]), (ours[-1]["final_obs"], theirs[-1]["final_obs"])]
    for shown, expected in pairs:
        torch.testing.assert_close(shown, torch.utils._pytree.tree_map(torch.from_numpy, expected))
