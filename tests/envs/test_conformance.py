"""The libraries' own checks pass without a warning."""

import gymnasium
import pettingzoo
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import api_test, seed_test
from pettingzoo.test.state_test import test_state as check_state
from pettingzoo.test.state_test import test_state_space as check_state_space
from support import ENVS, with_dict_observations, with_registry

from pilegym.envs import simulator, steal_the_pile_v0
from pilegym.envs.core.options import BATCH_ONLY, option_names
from pilegym.envs.pile_on.options import BatchKeywords, EnvKeywords, PileOnOptions

pytestmark = [pytest.mark.filterwarnings("error"), with_dict_observations]


@pytest.mark.parametrize(("env_id", "options"), ENVS)
def test_gymnasium(env_id, options):
    check_env(gymnasium.make(env_id, **options).unwrapped)


@pytest.mark.parametrize(("env_id", "options"), ENVS)
def test_stable_baselines(env_id, options):
    from stable_baselines3.common.env_checker import check_env as sb3_check_env

    sb3_check_env(gymnasium.make(env_id, **options))


@pytest.mark.parametrize("players", range(2, 13))
def test_pettingzoo(players):
    api_test(steal_the_pile_v0.env(players=players))
    seed_test(lambda: steal_the_pile_v0.env(players=players))


def test_pettingzoo_state():
    env = steal_the_pile_v0.raw_env(players=3)
    check_state_space(env)
    check_state(env, 10)


@with_registry
def test_pettingzoo_registry():
    env = pettingzoo.make("aec", "pilegym/steal_the_pile-v0", players=4)
    assert env.possible_agents == ["player_0", "player_1", "player_2", "player_3"]


@pytest.mark.parametrize("make", [gymnasium.make, gymnasium.make_vec])
@pytest.mark.parametrize(
    ("env_id", "option", "value"),
    [
        ("PileOn-v0", "spaces", 0),
        ("PileOn-v0", "spaces", 9),
        ("PileOn-v0", "spaces", True),
        ("PileOn-v0", "ranks", 1),
        ("PileOn-v0", "ranks", 65),
        ("PileOn-v0", "capacity", 1),
        ("PileOn-v0", "capacity", 9),
        ("PileOn-v0", "ranks", "9"),
        ("PileOn-v0", "mask", "all"),
        ("PileOn-v0", "reward", "win"),
        ("PileOn-v0", "illegal", "forfeit"),
        ("PileOn-v0", "layout", "rows"),
        ("PileOn-v0", "solvable_only", "no"),
        ("PileOn-v0", "compact", "yes"),
        ("PileOn-v0", "deals", 7),
        ("StealThePile-v0", "players", 1),
        ("StealThePile-v0", "players", 13),
        ("StealThePile-v0", "decks", 3),
        ("StealThePile-v0", "reward", "sparse"),
        ("StealThePile-v0", "illegal", "ignore"),
        ("StealThePile-v0", "opponents", []),
    ],
)
def test_a_bad_option_is_named(make, env_id, option, value):
    with pytest.raises(ValueError, match=option):
        make(env_id, **{option: value})


@pytest.mark.parametrize("make", [gymnasium.make, gymnasium.make_vec, simulator])
@pytest.mark.parametrize("env_id", ["PileOn-v0", "StealThePile-v0"])
def test_an_unknown_option_gets_the_list_of_options(make, env_id):
    with pytest.raises(
        TypeError, match=r"^unknown option 'rewrad'; did you mean 'reward'.*illegal"
    ):
        make(env_id, rewrad="win")


def test_an_editor_is_shown_every_option():
    assert sorted(BatchKeywords.__annotations__) == sorted(option_names(PileOnOptions))
    assert sorted(EnvKeywords.__annotations__) == sorted(option_names(PileOnOptions, BATCH_ONLY))
