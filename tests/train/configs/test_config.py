"""Settings: their defaults, their files, and what is refused."""

import dataclasses
import re

import pytest
from support import ROOT, SAMPLES

from pilegym.agents.neural.weights import unpack
from pilegym.envs.games import SUITE
from pilegym.train import TrainConfig, make_config
from pilegym.train.configs.config import CONFIGS, stored_settings

STEAL = "steal-the-pile"


def test_a_name_stands_for_its_main_id_and_an_id_gives_its_options():
    assert make_config("PileOn-v0") == make_config("pile-on") == TrainConfig()
    assert (make_config("PileOnSmall-v0").ranks, make_config("PileOnSmall-v0").track) == (9, "auto")
    assert make_config("StealThePile4p-v0", track="reward").players == (4,)
    assert dataclasses.replace(make_config(STEAL), seed=3) == make_config(STEAL, seed=3)


def test_the_suite_is_raw_with_one_set_of_hyperparameters():
    settings = [make_config(env_id).settings() for env_id in SUITE]
    shared = set.intersection(*map(set, settings)) - {"game", "ranks"}
    assert len({str({key: each[key] for key in shared}) for each in settings}) == 1
    assert (settings[0]["track"], settings[0]["policy"]) == ("raw", "relational")


@pytest.mark.parametrize(
    ("game", "settings", "cause"),
    [
        *(
            ("pile-on", {"algorithm": "imitation", name: 0.5}, "is a setting of")
            for name in ("gamma", "gae_lambda", "clip_range", "ent_coef", "vf_coef", "cut_share")
        ),
        (STEAL, {"algorithm": "selfplay", "opponents": "greedy"}, "is a setting of"),
        (STEAL, {"policy": "mlp", "network_version": 2}, "the shared policy only"),
        (STEAL, {"algorithm": "imitation"}, "ppo or selfplay, not by imitation"),
        (STEAL, {"ent_coef": 0.2, "entropy_weight": 0.2}, "twice"),
        ("PileOn9x2-v0", {"verdict_weight": 1}, "is a setting of"),
        ("PileOn9x2-v0", {"policy": "shared"}, "engineered features"),
        ("PileOn9x2-v0", {"steps": 3}, "at least num_envs"),
        ("PileOn9x2-v0", {"algorithm": "pqn", "clip_range": 0.1}, "is a setting of ppo"),
        ("PileOn9x2-v0", {"q_lambda": 0.1}, "is a setting of pqn only"),
        ("StealThePile2p-v0", {"pool_size": 4}, "pool_size would be ignored"),
        ("StealThePile2p-v0", {"cards_weight": 1}, "is a setting of"),
    ],
)
def test_a_setting_that_would_be_ignored_is_refused(game, settings, cause):
    with pytest.raises(ValueError, match=cause):
        make_config(game, **settings)


@pytest.mark.parametrize(
    "settings", [{"algorithm": "pqn"}, {"ranks": 14}, {"spaces": 5}, {"capacity": 3}], ids=str
)
def test_the_track_is_raw_where_the_game_has_no_help(settings):
    config = make_config("pile-on", **settings)
    assert (config.track, config.policy) == ("raw", "relational")


def test_the_config_for_large_batches_fits_both_games():
    for env_id in ("PileOn13x2-v0", "StealThePile4p-v0"):
        assert make_config(env_id, "large-batches").batch_size == 16_384


def test_the_fields_own_words_are_settings(command):
    config = make_config(STEAL, ent_coef=0.2, vf_coef=1)
    assert (config.entropy_weight, config.ent_coef, config.value_weight) == (0.2, 0.2, 1)
    assert "entropy_weight must be" in command("train", STEAL, "--ent-coef=-1")[2]


def test_the_help_gives_each_algorithms_defaults(command):
    text = re.sub(r"[\s│]+", " ", command("train", "--help")[1])
    for game, algorithm, name in (
        (STEAL, "selfplay", "rollout_steps"),
        (STEAL, "selfplay", "entropy_weight"),
        ("pile-on", "imitation", "max_grad_norm"),
    ):
        value = make_config(game, algorithm=algorithm).settings()[name]
        assert f"; {value} for {game} {algorithm}" in text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("lerning_rate = 0.1", "'lerning_rate'; did you mean 'learning_rate'"),
        ("steps = 'many'", "steps must be"),
        ("gamma = 2", "gamma must be"),
        ("gamma = nan", "gamma must be"),
        ("players = [4]", "players is a setting of steal-the-pile"),
        ("game = 'steal-the-pile'", "not for pile-on"),
        ("steps = ", "not valid TOML"),
        ("format = 5", "newer pilegym"),
    ],
)
def test_a_bad_config_is_named(text, cause, tmp_path):
    (tmp_path / "config.toml").write_text(text)
    with pytest.raises(ValueError, match=cause):
        make_config("pile-on", tmp_path / "config.toml")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_config_reads_however_it_was_saved(encoding, tmp_path):
    (tmp_path / "config.toml").write_bytes("steps = 1e3\r\nlearning-rate = 1\r\n".encode(encoding))
    config = make_config("pile-on", tmp_path / "config.toml", learning_rate=0.5)
    assert (config.steps, config.learning_rate) == (1000, 0.5)


def test_only_a_file_without_a_format_is_taken_for_an_old_one(tmp_path):
    old = (SAMPLES / "run-v1-pile-on" / "config.toml").read_text()
    versions = []
    for text in (old, old.replace("seed = 0\n", ""), f"format = 3\n{old}"):
        (tmp_path / "my.toml").write_text(text)
        versions.append(make_config("pile-on", tmp_path / "my.toml").network_version)
    assert versions == [1, 1, 2]


@pytest.mark.parametrize(
    ("game", "name", "weights"),
    [
        ("pile-on", "pile-on", "v1/ppo"),
        ("pile-on", "ppo-reward", "v2/ppo-reward"),
        ("pile-on", "student", "v2/student"),
        (STEAL, STEAL, "v1/ppo"),
        (STEAL, "selfplay", "v2/selfplay"),
    ],
)
def test_the_shipped_weights_come_from_the_packaged_config(game, name, weights):
    path = ROOT / "agents" / game.replace("-", "_") / f"{weights}.safetensors"
    header = unpack("weights", path)[1]
    stored = TrainConfig(**stored_settings(header["settings"], header["format"]))
    assert stored == make_config(game, CONFIGS / f"{name}.toml")


def test_the_shipped_relational_weights_come_from_the_packaged_config_and_its_flags():
    header = unpack("weights", ROOT / "agents/pile_on/relational.safetensors")[1]
    stored = TrainConfig(**stored_settings(header["settings"], header["format"]))
    flags = {"seed": 101, "steps": 5_000_000, "learning_rate": 1.5e-3, "decay_share": 1}
    assert stored == make_config("PileOn13x2-v0", "relational", **flags).replace(init="runs/long")


def test_a_setting_cannot_be_assigned_and_then_ignored():
    config = make_config("pile-on")
    with pytest.raises(AttributeError, match=r"config\.replace\(seed="):
        config.seed = 3
    assert (config.seed, config.replace(seed=3).run.seed) == (0, 3)
