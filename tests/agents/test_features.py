"""Our networks' inputs as observations for any network."""

import importlib

import gymnasium
import numpy as np
import pytest
from support import play_on, python

from pilegym.agents.features import Features, VectorFeatures, encode, encode_parts
from pilegym.envs.games import find_game
from pilegym.envs.wrappers import OneHotCards
from pilegym.train import make_vec_env

every_table = pytest.mark.parametrize(
    ("game", "env_id", "options"),
    [
        ("pile-on", "PileOn-v0", {}),
        ("pile-on", "PileOnCompact-v0", {"ranks": 4, "spaces": 1}),
        ("steal-the-pile", "StealThePile-v0", {}),
        ("steal-the-pile", "StealThePile-v0", {"players": 12}),
        ("steal-the-pile", "StealThePileTiny-v0", {"history": True}),
    ],
)


@every_table
def test_a_single_env_shows_what_encode_gives(game, env_id, options):
    raw, wrapped = gymnasium.make(env_id, **options), Features(gymnasium.make(env_id, **options))
    plays = [play_on(env, env.reset(seed=0)[1]["action_mask"], 0) for env in (raw, wrapped)]
    for (observation, *rest), (shown, *same) in zip(*plays, strict=True):
        assert wrapped.observation_space.contains(shown)
        np.testing.assert_equal((shown, same), (encode(game, observation), rest))
    assert wrapped.shapes == {name: x.shape for name, x in encode_parts(game, observation).items()}


@every_table
@pytest.mark.parametrize("mode", [None, "sync"])
def test_batches_show_it_too_and_for_final_observations(game, env_id, options, mode):
    options = options | {"max_episode_steps": 3}
    same_step = {"autoreset_mode": gymnasium.vector.AutoresetMode.SAME_STEP}
    batch = options | ({"vector_kwargs": same_step} if mode else same_step)
    raw, inner = (gymnasium.make_vec(env_id, 3, mode, **batch) for _ in range(2))
    wrapped, sb3 = VectorFeatures(inner), make_vec_env(env_id, 3, 0, features=True, **options)
    assert sb3.observation_space == wrapped.single_observation_space
    (observations, infos), finals = raw.reset(seed=0), 0
    np.testing.assert_equal(
        [wrapped.reset(seed=0)[0], sb3.reset()], [encode(game, observations)] * 2
    )
    for step in range(7):
        actions = infos["action_mask"].argmax(1) * (np.arange(3) != step)
        observations, *_, infos = raw.step(actions)
        (shown, *_, notes), (sb3_shown, *_, sb3_notes) = wrapped.step(actions), sb3.step(actions)
        np.testing.assert_equal([shown, sb3_shown], [encode(game, observations)] * 2)
        for row in np.flatnonzero(infos.get("_final_obs", [])):
            lasts = [notes["final_obs"][row], sb3_notes[row]["terminal_observation"]]
            np.testing.assert_equal(lasts, [encode(game, infos["final_obs"][row])] * 2)
            finals += 1
    assert finals >= 6


@pytest.mark.parametrize(
    ("game", "options"), [("pile-on", {"mask": "useful"}), ("steal-the-pile", {})]
)
def test_the_parts_hold_all_of_the_networks_inputs_with_each_move_at_its_action(game, options):
    env = gymnasium.make_vec(find_game(game).env_id, 20, **options)
    env.reset(seed=0)
    for _ in range(3):
        observations, *_, infos = env.step(env.action_masks().argmax(1))
    parts = encode_parts(game, observations)
    moves = parts.pop("moves")
    moves = moves.reshape(20, -1, moves.shape[-1])
    allowed = infos["action_mask"].reshape(*moves.shape[:2], -1).any(2)
    ours = importlib.import_module(f"pilegym.agents.{game.replace('-', '_')}.v1.features").encode(
        observations
    )
    assert np.array_equal(moves[allowed], ours.moves)
    assert not moves[~allowed].any()
    for part, expected in zip(parts.values(), ours, strict=False):
        assert np.array_equal(part.ravel(), expected.ravel())


def test_other_observations_are_refused():
    for env in gymnasium.make("CartPole-v1"), OneHotCards(gymnasium.make("PileOn-v0")):
        with pytest.raises(ValueError, match="own observations"):
            Features(env)
    with pytest.raises(ValueError, match="no observation of Pile-On"):
        encode("pile-on", np.ones(60, int))


def test_features_need_no_torch():
    assert python("import sys, pilegym.agents.features; print('torch' in sys.modules)") == "False"
